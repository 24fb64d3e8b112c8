"""Hiding controls, so that a lesson shows only what it is about.

Names with a capital are those of sections, tabs and buttons. A field goes by its label, in either
case, and by its name in Python.
"""

import difflib
import re
from collections.abc import Iterable

import workbench as wb
from workbench_widgets.core import settings
from workbench_widgets.markup import labels
from workbench_widgets.markup.nodes import Node

TABS = "Curves", "Runs", "Sweep", "Mistakes", "Predict", "Inside", "Code"

_SECTIONS = {
    "Model": ("model", "recipe", "frozen", "start", "new_head", "params"),
    "Data": ("data", "loader"),
    "Scoring": ("loss", "reduction", "metrics", "class_weights", "positive", "threshold"),
}
_OTHER_NAMES = {
    "model": ["network"],
    "data": ["source"],
    "data.task": ["regression"],
    "data.group_by": ["split"],
    "data.order_by": ["split"],
    "start": ["params"],
}
_KINDS = {"metrics.any": "metric", **settings.REGISTRIES}
_CONTROLS = (
    *("Start", "Pause", "Resume", "Step", "Stop", "Run", "Steer", "Apply", "Undo", "Find"),
    *("Recover", "Recalibrate", "Save", "Load", "Download", "Format", "Unfinished", "Continue"),
    *("Dismiss", "Add layer", "freeze loaded layers", "Rename", "Show", "Delete", "CSV"),
    *("Halt", "Open best", "Download script", "curve", "by", "smoothing", "log axis", "name"),
    *("search", "trials", "prune", "also vary", "on", "file", "numbers", "show", "layer", "sample"),
)
# Names that lessons may use for what is now called otherwise, or is no longer there.
_RENAMED = {"Compare": "Runs", "as": "Format", "Find lr": "Find", "Use": "Find"}
_RENAMED |= {
    "Save now": "Save",
    "lr ÷ 2": "",
    "lr × 2": "",
}
_LAYER = re.compile(r"layer \d+( settings)?")


class Lesson:
    """`hide` names sections, tabs and controls. With `only`, the form keeps just those fields."""

    def __init__(
        self, hide: Iterable[str] | str = (), only: Iterable[str] | str | None = None
    ) -> None:
        self.hidden = _names(hide)
        self.only = None if only is None else _names(only)
        if named := self.hidden | (self.only or set()):
            _check(named)

    def hides(self, key: str, *other_names: str) -> bool:
        """Whether the field for a setting is left out."""
        names = {*_names_of(key), *_sections_of(key), *other_names}
        return bool(names & self.hidden) or (self.only is not None and not names & self.only)

    def picks(self, key: str, *other_names: str) -> bool:
        """Whether `only` names this very field, which then needs no unfolding."""
        return bool({*_names_of(key), *other_names} & (self.only or set()))

    def hides_node(self, node: Node) -> bool:
        return not self.hidden.isdisjoint(node.names)


def _names(given: Iterable[str] | str) -> set[str]:
    names = (str(name).replace("_", " ") for name in settings.listed(given))
    return {_RENAMED.get(name, name) for name in names} - {""}


def _names_of(key: str) -> set[str]:
    label = labels.label(key)
    names = {label, label.lower(), key.rpartition(".")[2].replace("_", " ")}
    return (names - _SECTIONS.keys()) | set(_OTHER_NAMES.get(key, ()))


def _sections_of(key: str) -> list[str]:
    head = key.partition(".")[0]
    section = next((name for name, heads in _SECTIONS.items() if head in heads), "Hyperparameters")
    return [section] if section in ("Data", "Model") else [section, "Training"]


def _check(named: set[str]) -> None:
    keys = [key for key in labels.all_keys() if key[0] != "."]
    for prefix, kind in _KINDS.items():
        keys += (f"{prefix}.{name}" for e in wb.catalog(kind).values() for name in e.settings)
    keys += (name for entry in wb.catalog("loss").values() for name in entry.settings)
    known = {name for key in keys for name in (*_names_of(key), *_sections_of(key))}
    known |= {*TABS, *_CONTROLS, *_names(wb.catalog("metric").keys())}
    if unknown := {name for name in named - known if not _LAYER.fullmatch(name)}:
        close = difflib.get_close_matches(name := min(unknown), known)
        parts = f"Its sections and tabs: Data, Model, Training, {', '.join(TABS)}"
        advice = f"; did you mean {close[0]!r}?" if close else f". {parts}"
        raise ValueError(f"The workbench has no tab or control {name!r}{advice}")
