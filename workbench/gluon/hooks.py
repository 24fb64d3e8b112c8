"""Functions that are called whenever a block is."""

from collections.abc import Callable
from typing import Any, Self


class HookHandle:
    """A hook on a block. It stays there until `detach`, or to the end of a `with` statement."""

    def __init__(self, _hooks: list["HookHandle"], _function: Callable[..., Any]) -> None:
        self._hooks, self._function = _hooks, _function
        _hooks.append(self)

    def detach(self) -> None:
        """Take the hook off its block."""
        if self in self._hooks:
            self._hooks.remove(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.detach()


def call_hooks(hooks: list[HookHandle], *args: Any) -> None:
    for hook in list(hooks):  # one may detach itself
        hook._function(*args)
