"""How often the panels redraw."""

import os
import time

FASTEST_SECONDS = 0.2

# With no page open the server buffers every message, but it culls a kernel that sends none.
_UNWATCHED_AFTER_SECONDS, _UNWATCHED_SECONDS = 30, 10
# If the browser draws on the run's cores, frames slow down once the curves are under way.
_SHARE_OF_CORES, _SHARE_OF_AGE, _SLOWEST_SECONDS = 0.015, 0.25, 3.0
_SHARE_OF_KERNEL = 0.02  # drawing there holds Python's lock, however many cores there are


class Pace:
    def __init__(self) -> None:
        self._seen_at = self._changed_at = time.monotonic()
        self._frame_cost = self._drawing_cost = 0.0

    @property
    def is_watched(self) -> bool:
        return time.monotonic() - self._seen_at <= _UNWATCHED_AFTER_SECONDS

    def seen(self, frame_cost: float = 0.0) -> None:
        self._seen_at = time.monotonic()
        self._frame_cost = frame_cost or self._frame_cost

    def drawn(self, seconds: float) -> None:
        """A frame took so much of the kernel's time."""
        self._drawing_cost = 0.8 * self._drawing_cost + 0.2 * seconds

    def changed(self) -> None:
        """The run has started or been steered, so someone is looking closely."""
        self._changed_at = time.monotonic()

    def frame_seconds(self) -> float:
        """The time between two frames of a running run."""
        if not self.is_watched:
            return _UNWATCHED_SECONDS
        affordable = self._frame_cost / _SHARE_OF_CORES / (os.cpu_count() or 1)
        affordable += self._drawing_cost / _SHARE_OF_KERNEL
        age = time.monotonic() - self._changed_at
        return max(FASTEST_SECONDS, min(age * _SHARE_OF_AGE, affordable, _SLOWEST_SECONDS))
