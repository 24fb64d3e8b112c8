"""The lock that admits one writer to a run's folder."""

import os
from pathlib import Path

from workbench.runs.errors import RunError

LOCK = "writer.lock"

_PATIENCE_SECONDS = 0.5  # outlasts another process that only looks at the lock


class Locked(RunError):
    """Another writer has the run."""


class WriterLock:
    """The system frees it if the process dies."""

    def __init__(self, folder: Path) -> None:
        from filelock import FileLock  # late, because it imports asyncio

        self._path = folder / LOCK
        self._lock = FileLock(self._path, thread_local=False)
        self._locked_file: os.stat_result | None = None

    @property
    def is_held(self) -> bool:
        """A lock on a file that has been removed or replaced keeps nobody out."""
        locked = self._locked_file
        try:
            return locked is not None and os.path.samestat(locked, self._path.stat())
        except OSError:
            return False

    @property
    def is_held_elsewhere(self) -> bool:
        if self.is_held:
            return False
        try:
            with WriterLock(self._path.parent)._lock.acquire(blocking=False):
                return False
        except TimeoutError:
            return True
        except OSError:  # a read-only folder
            return False

    def acquire(self) -> None:
        self.release()
        try:
            self._lock.acquire(timeout=_PATIENCE_SECONDS)
        except TimeoutError:
            raise Locked(
                f"{self._path.parent} is locked: another writer, in this process or another, has "
                "this run running or paused. Stop it there first, or fork it."
            ) from None
        self._locked_file = self._path.stat()

    def release(self) -> None:
        self._locked_file = None
        self._lock.release(force=True)
