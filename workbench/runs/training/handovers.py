"""Lets a background run have the GIL back soon, even while a cell keeps Python busy."""

import contextlib
import sys
import threading
from collections.abc import Iterator

# Every NumPy call and file access between two replays gives the GIL away. At Python's usual 5 ms
# for getting it back, a quick network would spend nearly all its time waiting.
_SECONDS = 20e-6

_lock = threading.Lock()
_users = 0
_usual = _ours = 0.0


@contextlib.contextmanager
def prompt_handovers() -> Iterator[None]:
    """The setting is the whole process's. The last run to end puts it back, unless someone else
    has changed it meanwhile."""
    global _users, _usual, _ours
    with _lock:
        if not _users:
            _usual = sys.getswitchinterval()
            sys.setswitchinterval(min(_usual, _SECONDS))
            _ours = sys.getswitchinterval()
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users and sys.getswitchinterval() == _ours:
                sys.setswitchinterval(_usual)
