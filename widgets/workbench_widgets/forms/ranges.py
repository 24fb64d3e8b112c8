"""The fields that say what a sweep varies."""

import re
from collections.abc import Mapping
from functools import partial
from typing import Any

from workbench_widgets.core.settings import SettingError
from workbench_widgets.markup import labels, words
from workbench_widgets.markup.elements import alert, labelled, menu, text_box
from workbench_widgets.markup.nodes import Child, h

_AT_FIRST = {"lr": "0.0001 to 0.03 log", "batch_size": "32, 64, 128"}
_OTHERS = (
    *("wd", "optimizer", "momentum", "clip_gradient", "clip_norm", "model", "model.hidden"),
    *("initializer", "schedule", "epochs", "seed"),
)
_RANGE = re.compile(r"(\S+)\s+to\s+([^\s,]+),?(\s+log)?", re.IGNORECASE)
_HINT = "Such as “32, 64, 128”, “0 to 0.9” or “0.0001 to 0.1 log”"


class Ranges:
    """A field for each setting. One that is left empty does not vary."""

    def __init__(self) -> None:
        self._typed = dict(_AT_FIRST)
        self._known: dict[str, tuple[str, Any]] = {}  # the words for values that were not typed

    @property
    def keys(self) -> list[str]:
        """Those under which its errors come."""
        return [f"range.{name}" for name in self._typed]

    def get(self) -> dict[str, Any]:
        """As `wb.sweep` takes its space."""
        space = {}
        for name, text in self._typed.items():
            spelled, values = self._known.get(name, ("", None))
            if typed := text.strip():
                space[name] = values if typed == spelled else _read(name, typed)
        if not space:
            raise ValueError(f"Give at least one setting some values. {_HINT}.")
        return space

    def set(self, space: Mapping[str, Any]) -> None:
        self._known = {name: (_spelled(values), values) for name, values in space.items()}
        self._typed = {name: spelled for name, (spelled, _) in self._known.items()}

    def draw(self, errors: Mapping[str | None, str]) -> Child:
        def field(name: str, text: str) -> Child:
            label = f"{labels.label(name)} to try"
            box = text_box(label, text, partial(self._type, name), placeholder="fixed", title=_HINT)
            return h("div", labelled(label, box), alert(errors.get(f"range.{name}", "")), key=name)

        others = {name: labels.label(name) for name in _OTHERS if name not in self._typed}
        another = menu("Also vary", {"": "…"} | others, "", self._add)
        return [field(*pair) for pair in self._typed.items()], labelled("Also vary", another)

    def _add(self, name: str) -> None:
        if name:
            self._type(name, "")

    def _type(self, name: str, text: str) -> None:
        self._typed = self._typed | {name: text}


def _read(name: str, typed: str) -> Any:
    if match := _RANGE.fullmatch(typed):
        ends = [_value(end) for end in match.group(1, 2)]
        if not all(type(end) in (int, float) for end in ends):
            raise SettingError(f"range.{name}", f"A range lies between two numbers. {_HINT}.")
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
        return " ".join([" to ".join(map(words.exact, values[:2])), *values[2:]])
    texts = (words.value(v) if isinstance(v, Mapping) else words.exact(v) for v in values)
    return ", ".join(text.replace(", ", " ") or "none" for text in texts)
