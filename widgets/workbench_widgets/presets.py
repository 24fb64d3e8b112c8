"""From arguments of `wb.Run` that a lesson gives, to those that the forms can show."""

import os
from collections.abc import Mapping
from typing import Any

import workbench as wb
from workbench_widgets.choices import as_spec

_REGISTRIES = {
    "optimizer": "optimizer",
    "schedule": "schedule",
    "initializer": "initializer",
    "loss": "loss",
    "loader": "iterator",
}
_OF_THE_OPTIMIZER = {"lr": "learning_rate"} | {n: n for n in ("momentum", "wd", "clip_gradient")}
_NOT_PRESET = "dir", "new_head"


def spelled_for_forms(recipe: str | None, presets: Mapping[str, Any]) -> dict[str, Any]:
    """Raises for whatever a form would pass over in silence."""
    known = [name for name in wb.Run.settings() if name not in _NOT_PRESET]
    for name, value in presets.items():
        if name not in known:
            raise TypeError(f"Workbench has no argument {name!r}; it can preset {', '.join(known)}")
        if name not in ("model", "data"):
            wb.Run.settings()[name].parse(value)
    given = (wb.zoo.recipe(recipe) if recipe else {}) | dict(presets)
    if "optimizer" in presets and "momentum" not in presets:
        given.pop("momentum", None)
    if isinstance(given.get("loader"), Mapping):
        given["loader"] = {"name": "NDArrayIter"} | given["loader"]
    for name, kind in _REGISTRIES.items():
        if given.get(name) is not None:
            given[name] = _spec(kind, given[name])
    if isinstance(given.get("model"), str | Mapping):
        _spec("network", given["model"])
    given["metrics"] = [_spec("metric", metric) for metric in _listed(given.get("metrics", ()))]
    given["frozen"] = _listed(given.get("frozen", ()))
    if not isinstance(start := given.pop("params", None) or "", str | os.PathLike):
        raise TypeError("Give params as the path of a trained model")
    return given | _optimizer_settings(given) | ({"params": str(start)} if start else {})


def _optimizer_settings(given: Mapping[str, Any]) -> dict[str, Any]:
    own = {theirs: given[n] for n, theirs in _OF_THE_OPTIMIZER.items() if given.get(n) is not None}
    chosen = given.get("optimizer", {"name": "adam"}) | (given.get("optimizer_params") or {}) | own
    settings = _spec("optimizer", chosen)
    return {"optimizer": settings.pop("name"), "optimizer_params": settings}


def _spec(kind: str, choice: Any) -> dict[str, Any]:
    if not isinstance(choice, str | Mapping):
        raise TypeError(f"Give the {kind} as a name, or as a dict with 'name', not {choice!r}")
    spec, entries = as_spec(choice), wb.catalog(kind)
    if (entry := entries.get(spec.get("name", ""))) is None:
        raise ValueError(f"Unknown {kind} {spec.get('name')!r}; choose from: {', '.join(entries)}")
    if unknown := spec.keys() - {"name", *entry.settings}:
        raise ValueError(f"The {kind} {entry.name} has no setting {min(unknown)!r}")
    return spec


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | Mapping) else list(value)
