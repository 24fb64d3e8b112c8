"""Arguments and results that hold arrays in lists, as the states of recurrent layers do."""

from collections.abc import Iterable, Iterator
from typing import Any


def leaves(nested: Any) -> list[Any]:
    """All that is within lists and tuples, in order."""
    if type(nested) not in (list, tuple):
        return [nested]
    return [leaf for part in nested for leaf in leaves(part)]


def nested_like(example: Any, values: Iterable[Any]) -> Any:
    """The lists and tuples of `example`, with `values` in place of its leaves."""
    remaining: Iterator[Any] = iter(values)
    if type(example) not in (list, tuple):
        return next(remaining)
    return type(example)([nested_like(part, remaining) for part in example])
