"""Warnings, and the notes that tell the user what became of their data."""

import contextlib
import contextvars
import inspect
import warnings
from collections.abc import Iterable, Iterator, Sequence

_LISTED, _WARNED_OF = 10, 20

_collected: contextvars.ContextVar[list[str]] = contextvars.ContextVar("cautions")


class Caution(str):
    """A note that is also a warning, because not everyone looks at a dataset's notes."""


def some(names: Sequence[str]) -> str:
    """A count, and the first few."""
    return f"{len(names):,} ({'; '.join(names[:_LISTED])}{'; …' * (len(names) > _LISTED)})"


def left_out(what: str, names: Sequence[str], remedy: str = "") -> Caution:
    return Caution(f"Left out {what}: {some(names)}. {remedy}".rstrip())


def about(subject: str, notes: Iterable[str]) -> list[str]:
    """The notes with their subject in front. Cautions stay cautions."""
    return [type(note)(f"{subject}: {note}") for note in notes]


def warn_of(notes: Iterable[str]) -> None:
    """One warning with all the cautions among `notes`."""
    if serious := [note for note in notes if isinstance(note, Caution)]:
        rest = len(serious) - _WARNED_OF
        warn("\n".join(serious[:_WARNED_OF]) + f"\nAnd {rest:,} more notes." * (rest > 0))


@contextlib.contextmanager
def cautions() -> Iterator[list[str]]:
    """A list that gets the lines of the workbench's warnings within the block, which are then not
    shown. Unlike `warnings.catch_warnings`, it leaves other threads alone."""
    token = _collected.set(lines := list[str]())
    try:
        yield lines
    finally:
        _collected.reset(token)


def warn(message: str) -> None:
    """Points at the user's own line, however deep within the workbench it is called."""
    if (lines := _collected.get(None)) is not None:
        lines += message.splitlines()
        return
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith(("workbench.", "contextlib")):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
