"""Arguments and results that hold arrays in lists, as the states of recurrent layers do."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

_NESTS = frozenset({list, tuple})


def leaves(nested: Any) -> list[Any]:
    """All that is within lists and tuples, in order."""
    if type(nested) not in _NESTS:
        return [nested]
    if _is_flat(nested):
        return list(nested)
    return [leaf for part in nested for leaf in leaves(part)]


def nested_like(example: Any, values: Iterable[Any]) -> Any:
    """The lists and tuples of `example`, with `values` in place of its leaves."""
    remaining: Iterator[Any] = iter(values)
    if type(example) not in _NESTS:
        return next(remaining)
    if _is_flat(example):
        return type(example)(islice(remaining, len(example)))
    return type(example)([nested_like(part, remaining) for part in example])


def _is_flat(nest: Iterable[Any]) -> bool:
    return _NESTS.isdisjoint(map(type, nest))
