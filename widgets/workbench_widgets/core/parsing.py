"""From what people type into a field to a setting's value."""

import json
import re
from collections.abc import Mapping
from typing import Any

import workbench as wb
from workbench_widgets.core import settings

_THOUSANDS = re.compile(r"\d{1,3}([, ]\d{3})+")
_DECIMAL_COMMA = re.compile(r"-?(0,\d+|\d+,\d{1,2})(e-?\d+)?", re.IGNORECASE)
_WHOLE_NUMBERS = "data.seed", "data.context", "data.horizon", "data.resize", "start.resize"


def parsed(key: str, text: str, values: Mapping[str, Any]) -> Any:
    """Raises ValueError, in the engine's words, if `text` is no value for that key."""
    text = text.strip().strip('"')  # Windows' "Copy as path" adds quotes
    if key == "frozen":
        return text.replace(",", " ").split()
    if key in ("data.val", "data.test"):
        share = number_in(text)
        return text or None if share is None else share
    if key == "data.shape" and text:
        return [_whole(side, "shape") for side in re.split(r"[,×x\s]+", text.strip("()[]")) if side]
    if key in _WHOLE_NUMBERS and text:
        return _whole(text, key.partition(".")[2])
    if (setting := (known := settings.described(values)).get(key)) is None:
        return text or None
    if not text and not setting.required:
        return settings.default_of(key, known)
    if setting.type is object:
        return _guessed(text, is_list=isinstance(setting.default, tuple | list))
    if setting.type is tuple and re.fullmatch(r"\d,\d{3}", text):
        one, two = text.replace(",", ""), text.replace(",", ", ")
        raise ValueError(f"Write {one} for one number, or {two} with a space for two")
    if setting.type is int and _THOUSANDS.fullmatch(text):
        text = re.sub("[, ]", "", text)
    number = number_in(text) if issubclass(setting.type, float) else None
    return settings.plain(setting.parse(text if number is None else f"{number:.17g}"))


def number_in(text: str) -> float | None:
    digits = text.removesuffix("%").strip()
    digits = digits.replace(",", ".") if _DECIMAL_COMMA.fullmatch(digits) else digits
    try:
        return float(digits) / (100 if text.endswith("%") else 1)
    except ValueError:
        return None


def _whole(text: str, name: str) -> Any:
    try:
        return wb.Run.settings()["seed"].parse(text)
    except ValueError:
        raise ValueError(f"{name} needs whole numbers, not {text!r}") from None


def _guessed(text: str, is_list: bool) -> Any:
    """The setting's type is unknown, so numbers are taken for numbers and the rest as text."""
    try:
        parts = json.loads(f"[{text}]")
    except ValueError:
        return text
    return parts if len(parts) != 1 or is_list else parts[0]
