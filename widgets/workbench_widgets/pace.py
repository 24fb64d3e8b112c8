"""How often the panels redraw."""

import os
import time

FASTEST_SECONDS = 0.2

# With no page open the server buffers every message, but it culls a kernel that sends none.
_UNWATCHED_AFTER_SECONDS, _UNWATCHED_SECONDS = 30, 10
# A browser takes up to 60 ms of a core for each frame. If that core is one of the run's, frames
# slow down once the curves are under way, until they take about 2% of all cores.
_SLOWEST_SECONDS_ON_ONE_CORE, _SHARE_OF_AGE = 3.0, 0.25


class Pace:
    def __init__(self) -> None:
        self._seen_at = self._changed_at = time.monotonic()
        self._shares_cores = False

    @property
    def is_watched(self) -> bool:
        return time.monotonic() - self._seen_at <= _UNWATCHED_AFTER_SECONDS

    def seen(self, on_this_machine: bool = False) -> None:
        self._seen_at = time.monotonic()
        self._shares_cores |= on_this_machine

    def changed(self) -> None:
        """The run has started or been steered, so someone is looking closely."""
        self._changed_at = time.monotonic()

    def frame_seconds(self) -> float:
        """The time between two frames of a running run."""
        if not self.is_watched:
            return _UNWATCHED_SECONDS
        slowest = _SLOWEST_SECONDS_ON_ONE_CORE / (os.cpu_count() or 1) if self._shares_cores else 0
        age = time.monotonic() - self._changed_at
        return max(FASTEST_SECONDS, min(age * _SHARE_OF_AGE, slowest))
