"""What is fixed when a sweep is made. Every check comes before any trial."""

import contextlib
import hashlib
import math
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from workbench.base.settings import from_json
from workbench.data.dataset import Dataset
from workbench.data.options import Loading
from workbench.formats.damage import blaming
from workbench.runs.errors import RunError
from workbench.runs.model.parts import Parts
from workbench.runs.setup.create import prepare
from workbench.runs.setup.data import given_again, is_iterator
from workbench.runs.setup.matching import Setup
from workbench.runs.state.manifest import DataFacts, Manifest
from workbench.sweeps.arguments import IN_MEMORY, in_full, loaded, sources_of, stored
from workbench.sweeps.space import Dimension, read_space, with_settings

_HIGH_IS_GOOD = "accuracy", "f1", "roc_auc", "iou", "r2"
_LOW_IS_GOOD = "loss", "mse", "mae", "perplexity"


@dataclass(frozen=True)
class Plan:
    """`network` is a digest of the first point's layers, and of any values that they are given.
    `sources` has the paths of those `arguments` that were read from files."""

    space: dict[str, Dimension]
    search: Literal["tpe", "random", "grid"]
    prune: bool
    metric: str
    goal: Literal["max", "min"]
    arguments: dict[str, Any]
    data: DataFacts
    network: str
    sources: dict[str, str] = field(default_factory=dict)
    keeps_best: bool = False

    def __post_init__(self) -> None:
        ranges = [name for name, dimension in self.space.items() if dimension.choices is None]
        if self.search == "grid" and ranges:
            raise ValueError(f"A grid needs lists of values, but {ranges[0]} is a range")
        if not self.space or "model" not in self.arguments:
            raise ValueError("A sweep needs a space and a model")

    @property
    def size(self) -> float:
        """The most trials that it can have."""
        lengths = (len(dimension.extremes) for dimension in self.space.values())
        return math.prod(lengths) if self.search == "grid" else math.inf

    def difference(self, other: "Plan") -> str | None:
        """Of the first thing that would change the results, its name."""
        ours, theirs = (
            asdict(plan)
            | {"data": plan.data.fingerprint, "arguments": None, "sources": None}
            | plan.arguments
            for plan in (self, other)
        )
        return next((name for name in ours | theirs if ours.get(name) != theirs.get(name)), None)

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Plan":
        space = {name: from_json(Dimension, one) for name, one in values["space"].items()}
        return from_json(
            cls, {**values, "space": space, "data": DataFacts.from_dict(values["data"])}
        )


def make_plan(
    given: Mapping[str, Any], space: Mapping[str, Any], how: Mapping[str, Any]
) -> tuple[Plan, dict[str, Any]]:
    """The plan, and the trials' arguments with everything loaded. `how` has the plan's search,
    prune, metric and goal."""
    loading = {name: value for name, value in given.items() if name in Loading.__optional_keys__}
    given = {name: value for name, value in given.items() if name not in loading}
    arguments, dimensions = loaded(given), read_space(space)
    first, *others = _corners(dimensions)
    setup, manifest = _try_out(arguments, first, loading)
    if not is_iterator(arguments["data"]):
        arguments["data"] = setup.dataset
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the first has warned
        for settings in others:
            _try_out(arguments, settings)
    metric = _checked_metric(how["metric"], manifest, setup.dataset)
    facts = {"space": dimensions, "arguments": stored(arguments), "data": setup.facts}
    chosen = {"metric": metric, "goal": how["goal"] or _goal_of(metric), "network": _digest(setup)}
    facts |= {"keeps_best": manifest.config.keep_best}
    return from_json(Plan, {**how, **facts, **chosen, "sources": sources_of(given)}), arguments


def arguments_again(plan: Plan, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those that `make_plan` gave, provided that nothing differs. `given` has any of the data, the
    model and the params."""
    arguments = plan.arguments | {"data": plan.data.origin.get("source", IN_MEMORY)}
    arguments |= {**plan.sources, **given}
    if missing := [n for n, v in arguments.items() if isinstance(v, str) and v == IN_MEMORY]:
        raise RunError(
            f"This sweep's {' and '.join(missing)} {'were' if missing[1:] else 'was'} given in "
            f"memory. To go on: Sweep.open(dir, {', '.join(f'{name}=...' for name in missing)})"
        )
    with _loading("data"):
        try:
            data = given_again(arguments["data"], plan.data)
        except RunError:
            raise _differs("data") from None
    if not is_iterator(arguments["data"]):
        arguments["data"] = data
    if outside := [name for name in ("model", "params") if name in {**plan.sources, **given}]:
        with _loading(outside[-1]), warnings.catch_warnings(action="ignore", category=UserWarning):
            arguments = loaded(arguments)
            setup, _ = _try_out(arguments, next(_corners(plan.space)))
        if stored(arguments) != plan.arguments or _digest(setup) != plan.network:
            raise _differs(" or ".join(outside))
    return arguments


@contextlib.contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise RunError(
            f"This sweep's {name} cannot be loaded: {error}\n"
            f"If it has moved, use Sweep.open(dir, {name}=...)"
        ) from None


def _differs(name: str) -> RunError:
    return RunError(
        f"The {name} differs from what this sweep began with. Pass the original to Sweep.open, "
        "or start a new sweep."
    )


def _corners(space: Mapping[str, Dimension]) -> Iterator[dict[str, Any]]:
    """The first value of each setting, and then each other value with the rest as they are."""
    yield (first := {name: dimension.extremes[0] for name, dimension in space.items()})
    for name, dimension in space.items():
        yield from (first | {name: value} for value in dimension.extremes[1:])


def _try_out(
    arguments: Mapping[str, Any],
    settings: Mapping[str, Any],
    loading: Mapping[str, Any] | None = None,
) -> tuple[Setup, Manifest]:
    """Devices and memory are left to the machine that trains."""
    with blaming(f"With {', '.join(f'{name}={value!r}' for name, value in settings.items())}"):
        own = in_full(with_settings(arguments, settings))
        return prepare(own | {"device": "cpu", "loading": loading})


def _checked_metric(metric: str | None, manifest: Manifest, data: Dataset) -> str:
    splits = ["val"] * bool(data.val) + ["train"]
    counted = Parts().scoreboard(manifest).kinds()
    names = [f"{split}_{name}" for split in splits for name in counted]
    if metric is None:
        task = data._bound_task
        return f"{splits[0]}_{task.main_metric if task.decides else 'loss'}"
    if metric not in names:
        raise ValueError(f"The trials have no metric {metric!r}; they have: {', '.join(names)}")
    return metric


def _goal_of(metric: str) -> str:
    for goal, words in (("max", _HIGH_IS_GOOD), ("min", _LOW_IS_GOOD)):
        if any(word in metric for word in words):
            return goal
    raise ValueError(f'Say whether a high or a low {metric} is good: goal="max" or goal="min"')


def _digest(setup: Setup) -> str:
    layers = [(n.operator.op_name, shape) for n, shape in setup.model.shapes.items() if n.operator]
    digest = hashlib.sha256(repr(layers).encode())
    for _, values in sorted(setup.values.items()):
        digest.update(values.tobytes())
    return digest.hexdigest()
