"""Keeping things for another use: only so many, and safely among threads."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Recent(Generic[T]):
    """Keeps the values of the `size` keys that were used last. A copy starts empty.

    It has no lock, so threads may share it and a forked child cannot find it locked.
    """

    def __init__(self, size: int) -> None:
        self._size = size
        self._slot_of = lru_cache(size)(lambda key: list[T]())

    def get(self, key: Hashable, make: Callable[[], T]) -> T:
        """The value kept for `key`, or else a new one from `make`."""
        slot = self._slot_of(key)
        if not slot:
            slot.append(make())
        return slot[0]

    def __reduce__(self) -> tuple[Any, ...]:
        return Recent, (self._size,)


def take_one(idle: list[T]) -> T | None:
    """Remove an item, if there is any. Looking first would let another thread come between."""
    try:
        return idle.pop()
    except IndexError:
        return None
