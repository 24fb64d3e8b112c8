"""Errors that name the file at fault."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def blaming(culprit: object) -> Iterator[None]:
    """Put a file's or a record's name in front of any ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{culprit}: {error}") from None


@contextlib.contextmanager
def parsing(kind: str) -> Iterator[None]:
    """Around a call into a library's parser. On damaged bytes those raise almost anything."""
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        cause = str(error).strip() or type(error).__name__
        raise ValueError(f"it is no intact {kind} ({cause})") from None
