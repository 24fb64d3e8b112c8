"""Telling the user what became of their data."""

import warnings
from collections.abc import Iterable, Sequence

LEFT_OUT = "Left out"

_LISTED = 10


def some(names: Sequence[str]) -> str:
    """A count, and the first few."""
    return f"{len(names):,} ({'; '.join(names[:_LISTED])}{'; …' * (len(names) > _LISTED)})"


def left_out(what: str, names: Sequence[str]) -> str:
    return f"{LEFT_OUT} {what}: {some(names)}."


def warn_of_losses(notes: Iterable[str]) -> None:
    """Not everyone looks at a dataset's notes, so those on what is left out are also a warning."""
    warn_of([note for note in notes if LEFT_OUT in note], stacklevel=4)


def warn_of(notes: Sequence[str], stacklevel: int = 3) -> None:
    if notes:
        warnings.warn("\n".join(notes), stacklevel=stacklevel)
