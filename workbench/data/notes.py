"""Telling the user what became of their data."""

import warnings
from collections.abc import Iterable, Sequence

LEFT_OUT, CHECK = "Left out", "Check"

_LISTED = 10


def some(names: Sequence[str]) -> str:
    """A count, and the first few."""
    return f"{len(names):,} ({'; '.join(names[:_LISTED])}{'; …' * (len(names) > _LISTED)})"


def left_out(what: str, names: Sequence[str]) -> str:
    return f"{LEFT_OUT} {what}: {some(names)}."


def warn_of_grave(notes: Iterable[str], stacklevel: int = 4) -> None:
    """Not everyone looks at a dataset's notes, so the grave ones are also a warning."""
    warn_of([note for note in notes if LEFT_OUT in note or note.startswith(CHECK)], stacklevel)


def warn_of(notes: Sequence[str], stacklevel: int = 3) -> None:
    if notes:
        warnings.warn("\n".join(notes), stacklevel=stacklevel)
