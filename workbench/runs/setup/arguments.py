"""From the arguments of `Run`, in any of their spellings, to its complete configuration."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from workbench.backend.limits import usable_cpus
from workbench.base.registry import Spec
from workbench.base.settings import Setting, check_range, settings_of
from workbench.data.iterators.loaders import LOADERS
from workbench.metrics.metric import METRICS
from workbench.optim.initializers import INITIALIZERS
from workbench.optim.optimizer import OPTIMIZERS
from workbench.runs.state.changes import schedule_spec, spanning, spelled
from workbench.runs.state.config import SHORTCUTS, Config
from workbench.runs.state.manifest import DataFacts

# An optimizer's settings that a run decides, with the argument that it decides them by.
_TAKEN_OVER = {"rescale_grad": "reduction", "param_idx2name": "wd_on", "begin_num_update": "fork"}


def resolve(arguments: Mapping[str, Any], data: DataFacts) -> Config:
    """Check the arguments, and fill in what they leave open."""
    given = dict(arguments)
    given |= _optimizer_settings(given) | _class_settings(given, data)
    given |= {
        "groups": [_group(group) for group in listed(given["groups"])],
        "frozen": listed(given["frozen"]),
        "initializer": INITIALIZERS.spec(given["initializer"]),
        "initializer_for": {
            key: INITIALIZERS.spec(choice)
            for key, choice in (given["initializer_for"] or {}).items()
        },
        "metrics": [METRICS.spec(metric) for metric in listed(given["metrics"])],
        "threads": usable_cpus() if given["threads"] is None else given["threads"],
    }
    try:
        # Going through JSON now makes a new run and a reopened one exactly alike.
        config = Config.from_dict(json.loads(json.dumps(asdict(Config.from_dict(given)))))
    except TypeError as error:
        raise ValueError(f"A run's settings must be numbers, text or lists: {error}") from None
    steps = config.epochs * math.ceil(data.samples_per_epoch / config.batch_size)
    return replace(config, schedule=spanning(config.schedule, steps))


def chosen_schedule(given: Mapping[str, Any]) -> Any:
    """The run's, or else its optimizer's."""
    if given["schedule"] is not None:
        return given["schedule"]
    own = spelled(given["optimizer"], "lr_scheduler")
    return (given["optimizer_params"] or {}).get("lr_scheduler", own)


def unstated_shortcuts(given: Mapping[str, Any]) -> list[str]:
    """Those of lr, momentum and so on that the arguments give in no spelling."""

    def spellings(ours: str, theirs: str) -> list[Any]:
        found = [spelled(given[name], theirs) for name in ("optimizer", "optimizer_params")]
        of_schedule = spelled(chosen_schedule(given), "base_lr") if ours == "lr" else None
        return [given[ours], *found, of_schedule]

    return [n for n, theirs in SHORTCUTS.items() if all(v is None for v in spellings(n, theirs))]


def loader_spec(choice: Any, of_iterator: Spec) -> Spec:
    """A loader's name is optional: `{"shuffle": False}` adjusts the usual one, or an iterator's.
    A named one takes from the iterator only what changes the samples."""
    settings = {"name": choice} if isinstance(choice, str) else dict(choice or {})
    if "name" in settings:
        plain = ("shuffle", "last_batch", *["divide_by"] * (of_iterator.get("divide_by") == 1))
        of_iterator = {key: value for key, value in of_iterator.items() if key not in plain}
    return LOADERS.spec({"name": "NDArrayIter"} | of_iterator | settings)


def listed(value: Any) -> list[Any]:
    if isinstance(value, list | tuple | set):
        return list(value)
    return [] if value is None else [value]


def _group(group: Any) -> dict[str, Any]:
    if not (isinstance(group, Mapping) and {"params"} <= group.keys() <= {"params", "lr", "wd"}):
        raise ValueError(f"A group is a dict with 'params', and 'lr' or 'wd', not {group!r}")
    rates = {
        key: Setting(key, float, allows_none=True).parse(group.get(key)) for key in ("lr", "wd")
    }
    for key, value in rates.items():
        check_range(f"A group's {key}", value, at_least=0)
    return {"params": listed(group["params"])} | rates


def _class_settings(given: Mapping[str, Any], data: DataFacts) -> dict[str, Any]:
    classes, tags = data.classes, data.intake.tags
    for name in ("class_weights", "positive", *("threshold", "min_score") * (not tags)):
        if given[name] is not None and not classes:
            kind = "tags" if tags else "numeric targets"
            raise ValueError(f"{name} is for classes, but this data has {kind}")
    if given["class_weights"] is not None and data.target_shape:
        raise ValueError(
            f"class_weights needs one class for each sample, which {data.task} lacks. Weigh the "
            "classes in a loss of your own"
        )
    if given["threshold"] is not None and len(classes) != 2 and not tags:
        raise ValueError(f"A threshold needs two classes, but the data has {len(classes)}")
    weights, positive = given["class_weights"], given["positive"]
    if isinstance(weights, str):
        Setting("class_weights", str, choices=("balanced",)).parse(weights)
    elif weights is not None:
        if not isinstance(weights, Mapping):
            if len(weights) != len(classes):
                raise ValueError(
                    f"class_weights has {len(weights)} numbers for {len(classes)} classes"
                )
            weights = dict(zip(classes, weights, strict=True))
        weights = {
            class_named(k, classes): Setting("A class's weight", float).parse(w)
            for k, w in weights.items()
        }
        check_range("A class's weight", min(weights.values(), default=0), at_least=0)
    return {
        "class_weights": weights,
        "positive": None if positive is None else class_named(positive, classes),
    }


def class_named(label: Any, classes: Sequence[str]) -> str:
    if str(label) not in classes:
        raise ValueError(f"There is no class {str(label)!r}; there are: {list(classes)}")
    return str(label)


def _optimizer_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    params = dict(given["optimizer_params"] or {})
    for ours, theirs in SHORTCUTS.items():
        if given[ours] is not None:
            if theirs in params:
                raise ValueError(f"Give {ours} or optimizer_params[{theirs!r}], not both")
            params[theirs] = given[ours]
    settings = OPTIMIZERS.spec(OPTIMIZERS.spec(given["optimizer"]) | params)
    name, schedule = settings.pop("name"), chosen_schedule(given)
    settings.pop("lr_scheduler", None)
    for key, argument in _TAKEN_OVER.items():
        if key in settings and settings.pop(key) != settings_of(OPTIMIZERS[name])[key].default:
            raise ValueError(f"A run sets {key} itself; see {argument}")
    if any(getattr(given["optimizer"], key, None) for key in ("lr_mult", "wd_mult", "_groups")):
        raise ValueError("A run cannot store an optimizer's multipliers or groups; pass it groups=")
    shortcuts = {ours: settings.pop(theirs, None) for ours, theirs in SHORTCUTS.items()}
    if "learning_rate" in settings_of(OPTIMIZERS[name]):
        # The first rate that the user has spelled out counts, and then the optimizer's usual one.
        rates = (
            params.get("learning_rate"),
            spelled(given["optimizer"], "learning_rate"),
            spelled(schedule, "base_lr"),
        )
        stated = next((rate for rate in rates if rate is not None), None)
        shortcuts["lr"] = OPTIMIZERS.create(name, **settings).lr if stated is None else stated
    spec = schedule_spec(schedule)
    return shortcuts | {"optimizer": name, "optimizer_params": settings, "schedule": spec}
