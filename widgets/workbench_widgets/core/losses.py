"""A loss that is more than a name: a function, or a Gluon loss with settings."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from workbench_widgets.markup import words


@dataclass(frozen=True)
class OwnLoss:
    """The form shows its name, and hands `argument` back to `Run` untouched."""

    argument: Any

    @property
    def is_gone(self) -> bool:
        """Whether it is a function that could not be traced, and went with its kernel."""
        return isinstance(self.argument, Mapping) and self.argument.get("graph", "") is None

    def __str__(self) -> str:
        own = self.argument
        if not isinstance(own, Mapping):
            return f"{getattr(own, '__name__', type(own).__name__)} (your own)"
        if "graph" in own:
            return f"{own['name']} (your own)"
        return f"{own['name']} ({words.value({k: v for k, v in own.items() if k != 'name'})})"


def as_value(argument: Any) -> OwnLoss | str | None:
    """From `Run`'s argument to the form's value."""
    if isinstance(argument, Mapping) and argument.keys() == {"name"}:
        return str(argument["name"])
    return argument if isinstance(argument, str | None) else OwnLoss(argument)


def as_argument(value: OwnLoss | str | None) -> Any:
    return value.argument if isinstance(value, OwnLoss) else value
