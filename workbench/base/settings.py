"""Settings read from a signature, so that forms, files and errors need no second list."""

import functools
import inspect
import math
import numbers
import re
import types
import typing
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

T = TypeVar("T")

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}

Unbounded = Annotated[float, "may be infinite"]
Positions = tuple[int | None, ...]
Levels = tuple[float, ...]


@dataclass(frozen=True)
class Setting:
    """One keyword argument of a registered class or function.

    `type` is bool, int, float, str, tuple (of whole numbers), or object for anything else.
    """

    name: str
    type: type
    default: Any = None
    required: bool = False
    allows_none: bool = False
    choices: tuple[Any, ...] = ()

    @property
    def _expected(self) -> str:
        """What it takes, in words."""
        if self.choices:
            return f"one of {', '.join(map(repr, self.choices))}"
        return _CONVERTERS[self.type][1] if self.type in _CONVERTERS else "any value"

    def parse(self, value: Any) -> Any:
        """Return `value` as this setting's type. Text such as "(3, 3)" or "1e-3" is read."""
        blank = value is None or (isinstance(value, str) and value.strip() in ("", "None"))
        if blank and self.allows_none:
            return None
        if self.type is object:
            return value
        convert, expected = _CONVERTERS[self.type]
        try:
            parsed = convert(value)
        except (TypeError, ValueError, KeyError, OverflowError):
            raise ValueError(f"{self.name} must be {expected}, not {value!r}") from None
        if self.choices and parsed not in self.choices:
            supported = ", ".join(map(repr, self.choices))
            raise ValueError(f"{self.name}={value!r} is not supported; use {supported}")
        return parsed


def settings_of(target: Callable[..., Any]) -> Mapping[str, Setting]:
    """The keyword arguments of `target`, with those that a class hands on to its bases."""
    return _settings_of(target)


@functools.lru_cache(maxsize=256)
def _settings_of(target: Callable[..., Any]) -> Mapping[str, Setting]:
    found: dict[str, Setting] = {}
    for parameter in _parameters(target):
        found.setdefault(parameter.name, _describe(parameter))
    return types.MappingProxyType(found)


def parse_settings(
    owner: str, settings: Mapping[str, Setting], values: Mapping[str, Any]
) -> dict[str, Any]:
    """Check `values` against `settings`; errors name `owner` and the setting at fault."""
    for name in values:
        if name not in settings:
            known = ", ".join(settings) or "none"
            raise ValueError(f"{owner} has no setting {name!r}; its settings are: {known}")
    for setting in settings.values():
        if setting.required and setting.name not in values:
            raise ValueError(f"{owner} needs the setting {setting.name!r}")
    try:
        return {name: settings[name].parse(value) for name, value in values.items()}
    except ValueError as error:
        raise ValueError(f"{owner}: {error}") from None


def from_json(kind: type[T], values: Mapping[str, Any]) -> T:
    """The inverse of `dataclasses.asdict`, for a class whose fields are checked as settings."""
    return kind(**parse_settings(kind.__name__, settings_of(kind), values))


def check_range(
    name: str,
    value: float | None,
    *,
    at_least: float = -math.inf,
    above: float = -math.inf,
    below: float = math.inf,
    at_most: float = math.inf,
) -> None:
    """Raise unless `value` is unset, or finite and within the bounds."""
    if value is None or (at_least <= value <= at_most and above < value < below):
        return
    bounds = {"at least": at_least, "above": above, "below": below, "at most": at_most}
    wanted = [f"{words} {bound:g}" for words, bound in bounds.items() if math.isfinite(bound)]
    raise ValueError(f"{name} must be {' and '.join(wanted) or 'finite'}, not {value!r}")


def _parameters(target: Callable[..., Any]) -> Iterator[inspect.Parameter]:
    functions = [target]
    if isinstance(target, type):
        functions = [vars(base)["__init__"] for base in target.__mro__ if "__init__" in vars(base)]
        functions.pop()  # object's own
    for function in functions:
        try:
            signature = inspect.signature(function, eval_str=True)
        except NameError:
            signature = inspect.signature(function)
        parameters = list(signature.parameters.values())[isinstance(target, type) :]
        yield from (p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY))
        if all(p.kind != p.VAR_KEYWORD for p in parameters):
            return


def _describe(parameter: inspect.Parameter) -> Setting:
    required = parameter.default is parameter.empty
    default = None if required else parameter.default
    hint = parameter.annotation
    if hint is parameter.empty:
        hint = _guess_type(default)
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    options = typing.get_args(hint) if is_union else (hint,)
    others = [option for option in options if option is not types.NoneType]
    hint = others[0] if len(others) == 1 else object
    choices = typing.get_args(hint) if typing.get_origin(hint) is typing.Literal else ()
    if choices:
        hint = type(choices[0])
    elif hint in _STAND_INS:
        hint = _STAND_INS[hint]
    elif hint is tuple or hint not in _CONVERTERS:
        hint = object
    allows_none = types.NoneType in options or (default is None and not required)
    return Setting(parameter.name, hint, default, required, allows_none, choices)


def _guess_type(default: Any) -> Any:
    # `strength=1` may well take 0.5, so a bare whole number is not held to whole numbers.
    return _Number if type(default) is int else type(default)


class _Number(float):
    """The type of a setting that takes whole numbers and fractions alike, and keeps which."""


class _Unbounded(float):
    """The type of an `Unbounded` setting."""


class _Positions(tuple[int | None, ...]):
    """The type of a `Positions` setting."""


class _Levels(tuple[float, ...]):
    """The type of a `Levels` setting."""


def _to_bool(value: Any) -> bool:
    return _BOOLEANS[str(value).strip().lower()]


def _to_int(value: Any) -> int:
    if isinstance(value, str):
        return int(value.strip().removesuffix("L"))
    if isinstance(value, bool) or value != int(value):
        raise ValueError
    return int(value)


def _to_float(value: Any) -> float:
    if isinstance(value, bool) or not math.isfinite(number := float(value)):
        raise ValueError
    return number


def to_ratio(value: Any) -> float:
    """A number, or text such as "1/255"."""
    numerator, _, denominator = str(value).partition("/")
    try:
        return _to_float(float(numerator) / float(denominator or 1))
    except (ValueError, ZeroDivisionError):
        raise ValueError(f"{value!r} is no number, and no fraction such as 1/255") from None


def _to_number(value: Any) -> float:
    try:
        return _to_int(value)
    except ValueError:
        return _to_float(value)


def _to_str(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value


def _to_tuple(value: Any) -> tuple[int, ...]:
    return tuple(map(_to_int, _items(value)))


def _to_positions(value: Any) -> Positions:
    return tuple(None if item in (None, "None") else _to_int(item) for item in _items(value))


def _to_levels(value: Any) -> Levels:
    return tuple(map(_to_float, _items(value)))


def _items(value: Any) -> Any:
    if isinstance(value, str):
        return [part for part in re.split(r"[,\s]+", value.strip().strip("()[]")) if part]
    return [value] if isinstance(value, numbers.Real) else value


_STAND_INS: dict[Any, type] = {
    tuple[int, ...]: tuple,
    Unbounded: _Unbounded,
    Positions: _Positions,
    Levels: _Levels,
}

_CONVERTERS: dict[type, tuple[Callable[[Any], Any], str]] = {
    bool: (_to_bool, "true or false"),
    int: (_to_int, "a whole number"),
    float: (_to_float, "a finite number such as 0.01"),
    _Number: (_to_number, "a finite number"),
    _Unbounded: (float, "a number"),
    _Positions: (_to_positions, "whole numbers or None, separated by commas"),
    _Levels: (_to_levels, "finite numbers separated by commas"),
    str: (_to_str, "text"),
    tuple: (_to_tuple, "whole numbers separated by commas"),
}
