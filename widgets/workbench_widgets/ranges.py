"""The form that says what a sweep varies."""

import re
from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets as widgets

from workbench_widgets import text
from workbench_widgets.fields import Menu, form

_AT_FIRST = {"lr": "1e-4 to 0.03 log", "batch_size": "32, 64, 128"}
_OTHERS = (
    *("wd", "optimizer", "momentum", "clip_gradient", "model", "model.hidden"),
    *("initializer", "schedule", "epochs", "seed"),
)
_RANGE = re.compile(r"(\S+)\s+to\s+([^\s,]+),?(\s+log)?", re.IGNORECASE)
_HINT = "Such as “32, 64, 128”, “0 to 0.9” or “1e-4 to 0.1 log”"


class Ranges:
    """A field for each setting. One that is left empty does not vary."""

    def __init__(self, as_callback: Callable[[Callable[[], None]], Callable[[], None]]) -> None:
        self._fields: dict[str, Any] = {}
        self._known: dict[str, tuple[str, Any]] = {}  # the words for values that were not typed
        self._another = Menu(widgets.Dropdown(description="also vary"), as_callback(self._add))
        self.widget = form()
        self._show(_AT_FIRST)

    def get(self) -> dict[str, Any]:
        """As `wb.sweep` takes its space."""
        space = {}
        for name, field in self._fields.items():
            words, values = self._known.get(name, ("", None))
            if typed := field.value.strip():
                space[name] = values if typed == words else _read(name, typed)
        if not space:
            raise ValueError(f"Give at least one setting some values. {_HINT}.")
        return space

    def set(self, space: Mapping[str, Any]) -> None:
        self._known = {name: (_spelled(values), values) for name, values in space.items()}
        self._show(dict.fromkeys(self._fields, "") | {n: w for n, (w, _) in self._known.items()})

    def _add(self) -> None:
        if name := self._another.value:
            self._show({name: ""})

    def _show(self, typed: Mapping[str, str]) -> None:
        for name, words in typed.items():
            if name not in self._fields:
                label = name.replace("_", " ")
                self._fields[name] = widgets.Text(
                    description=label, placeholder="fixed", tooltip=_HINT
                )
            self._fields[name].value = words
        others = {name: name.replace("_", " ") for name in _OTHERS if name not in self._fields}
        self._another.offer({"": "…"} | others, keep=False)
        self.widget.children = [*self._fields.values(), self._another.widget]


def _read(name: str, typed: str) -> Any:
    if match := _RANGE.fullmatch(typed):
        ends = [_value(end) for end in match.group(1, 2)]
        if not all(type(end) in (int, float) for end in ends):
            raise ValueError(f"{name} needs a range between two numbers. {_HINT}.")
        return *ends, *["log"] * bool(match[3])
    return [_value(part.strip()) for part in typed.split(",") if part.strip()]


def _value(word: str) -> Any:
    """Sizes with spaces between them, as in "128 64", are one value."""
    if all(part.isdecimal() for part in word.split()):
        return int(word) if word.isdecimal() else list(map(int, word.split()))
    try:
        return float(word)
    except ValueError:
        return {"none": None, "true": True, "false": False}.get(word.lower(), word)


def _spelled(values: Any) -> str:
    if isinstance(values, tuple):
        return " ".join([f"{values[0]:g} to {values[1]:g}", *values[2:]])
    return ", ".join(map(text.value, values))
