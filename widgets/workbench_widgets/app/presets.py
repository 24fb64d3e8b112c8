"""From the arguments that a lesson gives `Workbench`, to the form's first values."""

import os
from collections.abc import Mapping
from typing import Any

import workbench as wb
from workbench_widgets.core import notebook, settings
from workbench_widgets.core.settings import LOAD_ARGUMENTS, REGISTRIES, SHORTCUTS, Values

_NO_PRESETS = "dir", "source", *settings.CORRECTIONS


def preset_values(recipe: str | None, presets: Mapping[str, Any]) -> Values:
    """Raises for whatever a form would pass over in silence."""
    of_run = wb.Run.settings()
    known = [name for name in dict.fromkeys([*of_run, *LOAD_ARGUMENTS]) if name not in _NO_PRESETS]
    for name in presets.keys() - known:
        raise TypeError(f"Workbench has no argument {name!r}; it can preset {', '.join(known)}")
    given = wb.zoo.recipe(recipe) if recipe else {}
    if "optimizer" in presets:
        given.pop("momentum", None)
    given |= {name: of_run[name].parse(value) for name, value in presets.items() if name in of_run}
    reading = {name: value for name, value in presets.items() if name not in of_run}
    values = _run_values(given) | data_values(given.get("data", "fashion-sample"), reading)
    return values | ({"recipe": recipe} if recipe else {})


def data_values(data: Any, reading: Mapping[str, Any]) -> Values:
    """`reading` has further arguments of `datasets.load`."""
    is_named = isinstance(data, str | os.PathLike) and not notebook.is_text(data)
    source = data if is_named else notebook.held(data, "the given data")
    return settings.from_load_arguments({**reading, "source": source})


def _run_values(given: dict[str, Any]) -> Values:
    if isinstance(model := given.get("model"), wb.sym.Symbol | wb.gluon.Block):
        given["model"] = notebook.held(model, "the given network")
    if not isinstance(given.get("params") or "", str | os.PathLike):
        raise TypeError("Give params as the path of a trained model")
    if isinstance(given.get("loader"), Mapping):
        given["loader"] = {"name": "NDArrayIter"} | given["loader"]
    if not callable(loss := given.get("loss")) and loss is not None and "graph" not in _spec(loss):
        _check("loss", loss.get("name") if isinstance(loss, Mapping) else loss)
    for name, kind in REGISTRIES.items():
        if given.get(name) is not None and not (name == "model" and _is_no_entry(given[name])):
            _check(kind, given[name])
    for metric in settings.listed(given.get("metrics")):
        _check("metric", metric)
    stated = {
        theirs: given[ours] for theirs, ours in SHORTCUTS.items() if given.get(ours) is not None
    }
    _check(
        "optimizer",
        _spec(given.get("optimizer", "adam")) | stated | dict(given.get("optimizer_params") or {}),
    )
    return settings.from_arguments(given)


def _is_no_entry(model: Any) -> bool:
    return isinstance(model, settings.Held) or settings.is_file(model) or model == settings.AUTO


def _spec(choice: Any) -> dict[str, Any]:
    return dict(choice) if isinstance(choice, Mapping) else {"name": choice}


def _check(kind: str, choice: Any) -> None:
    if not isinstance(choice, str | Mapping):
        raise TypeError(f"Give the {kind} as a name, or as a dict with 'name', not {choice!r}")
    spec, entries = _spec(choice), wb.catalog(kind)
    if (entry := entries.get(spec.get("name", ""))) is None:
        raise ValueError(f"Unknown {kind} {spec.get('name')!r}; choose from: {', '.join(entries)}")
    if unknown := spec.keys() - {"name", *entry.settings}:
        raise ValueError(f"The {kind} {entry.name} has no setting {min(unknown)!r}")
