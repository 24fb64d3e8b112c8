"""A run's settings as one flat dict, with a key for each field, and back to `Run`'s arguments.

The keys are those of `markup/labels.py`. A value of None is left for the engine to derive.
"""

import contextlib
import functools
import inspect
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import workbench as wb
from workbench_widgets.core import losses
from workbench_widgets.markup.labels import COLUMN

Values = dict[str, Any]

AUTO, OWN_FILE, FROM_FILE, LEFT_OUT = "auto", "a file or folder", "as in the file", "left out"
CORRECTIONS = "exclude", "relabel"
"""They name positions in one run's data, so the form never hands them on to another."""
REGISTRIES = {
    "model": "network",
    "optimizer": "optimizer",
    "schedule": "schedule",
    "initializer": "initializer",
    "loader": "iterator",
}
SHORTCUTS = {"learning_rate": "lr"} | {name: name for name in ("momentum", "wd", "clip_gradient")}
"""An optimizer's settings that `Run` takes by names of its own."""
LOAD_ARGUMENTS = [
    name for name in inspect.signature(wb.datasets.load).parameters if name != "progress"
]

KINDS_OF_LABEL = {"classes": False, "a quantity": True}
"""Values of "data.task" that stand for the `regression` of `datasets.load`."""

_SET_BY_THE_RUN = (
    *("name", "base_lr", "rescale_grad"),
    *("lr_scheduler", "param_idx2name", "begin_num_update"),
)
_ROLES = "label", "weight"
_SPELLED_OTHERWISE = "data", "dir", "optimizer_params", *CORRECTIONS


class SettingError(ValueError):
    """An error that belongs beside the field for `key`."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


@dataclass(frozen=True, eq=False)
class Held:
    """Data or a network that lives in memory. `value` is None if it has gone with its kernel."""

    name: str
    value: Any

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Held) and self.value is other.value

    def __hash__(self) -> int:
        return id(self.value)

    def __str__(self) -> str:
        return self.name


@functools.cache
def defaults() -> Mapping[str, Any]:
    own = {n: plain(s.default) for n, s in wb.Run.settings().items() if n not in _SPELLED_OTHERWISE}
    return own | {
        "data": "fashion-sample",
        "model": "lenet",
        "loader": "NDArrayIter",
        "keep_best": False,
    }


def is_about_data(key: str) -> bool:
    return key.partition(".")[0] == "data"


def under(prefix: str, values: Mapping[str, Any]) -> Values:
    """The settings that belong to `prefix`, by their own names."""
    start = f"{prefix}."
    return {key.removeprefix(start): v for key, v in values.items() if key.startswith(start)}


def entries(values: Mapping[str, Any]) -> dict[str, Any]:
    """The chosen entries of the registries, by the prefix of their settings' keys."""
    chosen: dict[str, tuple[str, Any]] = {
        head: (kind, values.get(head)) for head, kind in REGISTRIES.items()
    }
    chosen |= {f"metrics.{name}": ("metric", name.rstrip("'")) for name in values["metrics"]}
    found = {prefix: wb.catalog(kind).get(name) for prefix, (kind, name) in chosen.items()}
    return {prefix: entry for prefix, entry in found.items() if entry}


def described(values: Mapping[str, Any]) -> dict[str, Any]:
    """The engine's `Setting` for each key that has one, given what `values` chooses."""
    known = {n: s for n, s in wb.Run.settings().items() if n not in SHORTCUTS.values()}
    for prefix, entry in entries(values).items():
        for name, setting in entry.settings.items():
            if prefix == "optimizer" and name in SHORTCUTS:
                known[SHORTCUTS[name]] = setting
            elif name not in _SET_BY_THE_RUN:
                known[f"{prefix}.{name}"] = setting
    return known


def default_of(key: str, known: Mapping[str, Any]) -> Any:
    """`known` is what `described` gives."""
    return plain(known[key].default) if "." in key and key in known else defaults().get(key)


def unusual(values: Mapping[str, Any]) -> Values:
    """Those that are not at their defaults."""
    known = described(values)
    return {key: value for key, value in values.items() if value != default_of(key, known)}


def derived(key: str, values: Mapping[str, Any]) -> Any:
    """What the optimizer takes for a rate, a momentum or the like that is left open."""
    if key not in SHORTCUTS.values() or (setting := described(values).get(key)) is None:
        return None
    if key == "lr" and setting.default is None:
        with contextlib.suppress(ValueError, TypeError):  # Start will tell what is wrong
            return wb.optimizer.create(values["optimizer"], **under("optimizer", values)).lr
    return setting.default


def in_effect(key: str, values: Mapping[str, Any]) -> Any:
    return derived(key, values) if values.get(key) is None else values[key]


def completed(values: Mapping[str, Any]) -> Values:
    """With a default for every setting of what is chosen, and without those that it lacks."""
    values = {**defaults(), **values}
    known, chosen = described(values), entries(values)
    usual = {key: plain(setting.default) for key, setting in known.items() if "." in key}
    lacking = [key for key in values if key.rpartition(".")[0] in chosen and key not in known]
    lacking += [key for key in values if key.startswith("metrics.") and key not in known]
    lacking += [key for key in SHORTCUTS.values() if "optimizer" in chosen and key not in known]
    return {key: value for key, value in (usual | values).items() if key not in lacking}


def from_arguments(arguments: Mapping[str, Any]) -> Values:
    """From arguments of `Run`, but for its data."""
    values: Values = {}
    for name, given in arguments.items():
        if name == "metrics":
            values |= _metric_values(listed(given))
        elif name == "loss":
            values[name] = losses.as_value(given)
        elif name == "optimizer_params":
            values |= _entry_values("optimizer", given or {})
        elif name in REGISTRIES and isinstance(given, Mapping):
            values |= _entry_values(name, given)
        elif name in ("model", "params") and is_file(given):
            values |= {"start": _nearby(given)} | ({"model": FROM_FILE} if name == "model" else {})
        elif name == "model" and not isinstance(given, str | Held):
            values[name] = Held("its own network", given)
        elif given is None and (name in values or name in ("loader", "batch_size")):
            continue
        elif name == "initializer_for":
            values[name] = dict(given) if given else None
        elif name not in _SPELLED_OTHERWISE:
            values[name] = plain(listed(given) if name == "frozen" else given)
    return values


def from_load_arguments(arguments: Mapping[str, Any]) -> Values:
    """From arguments of `datasets.load`, whose source is a name, a path or `Held`."""
    source, dropped = arguments["source"], listed(arguments.get("drop"))
    uses = dict(arguments.get("types") or {}) | dict.fromkeys(dropped, LEFT_OUT)
    values = {f"{COLUMN}{name}": use for name, use in uses.items()}
    others = arguments.keys() - {"source", "types", "drop", "regression"}
    values |= {f"data.{name}": plain(arguments[name]) for name in sorted(others)}
    for kind, is_quantity in KINDS_OF_LABEL.items():
        if arguments.get("regression") == is_quantity and not values.get("data.task"):
            values["data.task"] = kind
    if isinstance(source, Held) or source in wb.catalog("dataset"):
        return {"data": source} | values
    return {"data": OWN_FILE, "data.path": _nearby(source)} | values


def load_arguments(values: Mapping[str, Any]) -> Values:
    """Those of `datasets.load`, but for the source."""
    own = {k: v for k, v in under("data", values).items() if k in LOAD_ARGUMENTS and v is not None}
    if own.get("task") in KINDS_OF_LABEL:
        own["regression"] = KINDS_OF_LABEL[own.pop("task")]
    uses = {name: use for name, use in under(COLUMN[:-1], values).items() if use}
    uses = {name: use for name, use in uses.items() if name not in map(own.get, _ROLES)}
    types = {name: use for name, use in uses.items() if use != LEFT_OUT}
    dropped = [name for name in uses if name not in types]
    return own | ({"types": types} if types else {}) | ({"drop": dropped} if dropped else {})


def run_arguments(values: Mapping[str, Any]) -> Values:
    """Those of `Run`, but for the data and any trained model to start from."""
    arguments = {key: values.get(key) for key in defaults() if key != "data"}
    arguments["loss"] = losses.as_argument(values["loss"])
    for head in REGISTRIES.keys() - {"optimizer"}:
        if isinstance(choice := values[head], Held):
            arguments[head] = choice.value
        elif choice is not None:
            arguments[head] = {"name": choice} | under(head, values)
    metrics = [{"name": n.rstrip("'")} | under(f"metrics.{n}", values) for n in values["metrics"]]
    return arguments | {"metrics": metrics, "optimizer_params": under("optimizer", values)}


def listed(value: Any) -> list[Any]:
    return [] if value is None else [value] if isinstance(value, str | Mapping) else list(value)


def plain(value: Any) -> Any:
    """As a run's folder gives it back, so that equal settings compare equal."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [plain(item) for item in value] if isinstance(value, list | tuple) else value


def _nearby(path: Any) -> str:
    """A run stores a whole path, which would hide the file's name in a narrow field."""
    is_below = Path(path).is_relative_to(Path.cwd())
    return str(Path(path).relative_to(Path.cwd()) if is_below else path)


def _entry_values(prefix: str, spec: Mapping[str, Any]) -> Values:
    own = {"name": prefix, "base_lr": "lr"} | (SHORTCUTS if prefix == "optimizer" else {})
    return {own.get(name, f"{prefix}.{name}"): plain(value) for name, value in spec.items()}


def _metric_values(metrics: list[Any]) -> Values:
    values: Values = {"metrics": []}
    for spec in ({"name": m} if isinstance(m, str) else m for m in metrics):
        name = spec["name"]
        while name in values["metrics"]:  # the same metric again, with other settings
            name += "'"
        values["metrics"].append(name)
        values |= {f"metrics.{name}.{k}": plain(v) for k, v in spec.items() if k != "name"}
    return values


def is_file(given: Any) -> bool:
    if not isinstance(given, str):
        return isinstance(given, os.PathLike)
    return given not in wb.catalog("network") and bool({"/", "\\", "."} & set(given))
