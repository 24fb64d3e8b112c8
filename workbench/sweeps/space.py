"""The settings that a sweep varies, and how their values reach a run."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.base.settings import Setting, check_range
from workbench.formats.damage import blaming
from workbench.runs.run import Run
from workbench.runs.setup.auto import is_auto
from workbench.sweeps.arguments import storable

_FIXED = "data", "dir", "params", "keep_best", "exclude", "relabel"
_HAVE_SETTINGS = "model", "optimizer", "schedule", "initializer", "loader"
_SPELLINGS = 'a list of values, (low, high) or (low, high, "log")'


@dataclass(frozen=True)
class Dimension:
    """Either `choices`, or a range. One between whole numbers has only whole numbers."""

    choices: list[Any] | None = None
    low: Any = None
    high: Any = None
    log: bool = False

    def __post_init__(self) -> None:
        if self.choices is None:
            if not all(isinstance(end, int | float) for end in (self.low, self.high)):
                raise ValueError(f"a range needs two numbers, not {self.low!r} and {self.high!r}")
            check_range("its high end", self.high, above=self.low)
            if self.log:
                check_range("the low end of a log range", self.low, above=0)
        elif not (isinstance(self.choices, list) and self.choices):
            raise ValueError("it needs a list of at least one value")
        elif repeated := [c for i, c in enumerate(self.choices) if c in self.choices[:i]]:
            raise ValueError(f"it lists {repeated[0]!r} twice")

    @property
    def extremes(self) -> list[Any]:
        return self.choices or [self.low, self.high]

    def holds(self, value: Any) -> bool:
        return bool(value in self.choices if self.choices else self.low <= value <= self.high)

    def spelled(self) -> Any:
        return list(self.choices) if self.choices else (self.low, self.high, *["log"] * self.log)


def read_space(space: Mapping[str, Any]) -> dict[str, Dimension]:
    if not (isinstance(space, Mapping) and space):
        raise ValueError(f"space must be a dict that gives each setting {_SPELLINGS}")
    dimensions = {}
    for name, values in space.items():
        with blaming(f"space[{name!r}]"):
            dimensions[name] = _dimension(values, _setting(str(name)))
    return dimensions


def with_settings(arguments: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of one trial. A name such as "model.hidden" sets a part of an argument."""
    result = dict(arguments) | {name: value for name, value in settings.items() if "." not in name}
    for name, value in settings.items():
        argument, _, part = name.partition(".")
        if part:
            whole = result.get(argument, Run.settings()[argument].default)
            if argument == "model" and is_auto(whole):
                raise ValueError(
                    f'"auto" has no settings. To vary {name}, sweep the data and the arguments '
                    "that wb.suggest gives"
                )
            if not (isinstance(whole, str | Mapping) or argument == "loader"):
                raise ValueError(f"{name} needs the {argument} to be given by its name")
            result[argument] = ({"name": whole} if isinstance(whole, str) else whole or {}) | {
                part: value
            }
    return result


def _setting(name: str) -> Setting | None:
    argument, _, part = name.partition(".")
    known = [own for own in Run.settings() if own not in _FIXED]
    if argument not in (_HAVE_SETTINGS if part else known):
        raise ValueError(
            f"a sweep cannot vary it. It can vary {', '.join(known)}; and the settings of the "
            f"{', '.join(_HAVE_SETTINGS)}, as in 'model.hidden'"
        )
    return Run.settings().get(name)


def _dimension(values: Any, setting: Setting | None) -> Dimension:
    match values:
        case list() | range() | np.ndarray():
            return Dimension(storable(list(values)))
        case tuple((numbers.Real() as low, numbers.Real() as high, *scale)) if scale in (
            [],
            ["log"],
        ):
            are_whole = all(isinstance(end, numbers.Integral) for end in (low, high))
            kind = setting.type if setting and setting.type in (int, float) else None
            number = Setting("an end", kind or (int if are_whole else float))
            return Dimension(None, number.parse(low), number.parse(high), bool(scale))
    raise ValueError(f"give {_SPELLINGS}, not {values!r}")
