"""The clock beside the loop: how long its turns are, and when the curves get a point."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any

from workbench.data.dataset import Split
from workbench.runs.state.manifest import Manifest
from workbench.runs.state.progress import Position
from workbench.runs.step.learner import Learner
from workbench.runs.step.tally import Tally
from workbench.runs.training.evaluation import evaluate

Report = Callable[[str, Mapping[str, Any]], None]

_TURN_SECONDS = 0.05  # the longest that a command should wait
_POINTS_PER_EPOCH, _POINT_SECONDS = 10, 0.2  # progress is reported at whichever comes first
_PROBE_SAMPLES, _FEWEST_PROBE_SAMPLES = 512, 16
_PROBE_SHARE = 0.02  # of the time


class Pacer:
    def __init__(
        self,
        manifest: Manifest,
        position: Position,
        tally: Tally,
        val: Split | None,
        report: Report,
    ) -> None:
        self.tally, self._position, self._val, self._report = tally, position, val, report
        self._batch_size, self._samples = (
            manifest.config.batch_size,
            manifest.data.samples_per_epoch,
        )
        self._point_size = (
            math.ceil(manifest.steps_per_epoch / _POINTS_PER_EPOCH) * self._batch_size
        )
        self._steps_per_turn, self._speed = 1, math.inf  # in samples a second, at the last point
        self._point_samples, self._point_seconds = 0, 0.0
        self._probed_step, self._next_probe, self._probe_samples = 0, 0.0, 0

    @property
    def samples_left(self) -> int:
        """Of this epoch's training. There are none while it validates."""
        return max(0, self._samples - self._position.batch * self._batch_size)

    def steps_allowed(self) -> int:
        """A turn ends at the next point, or when its time is up."""
        to_point = math.ceil((self._point_size - self._point_samples) / self._batch_size)
        return min(self._steps_per_turn, max(1, to_point))

    def trained(self, learner: Learner, steps: int, size: int, seconds: float) -> None:
        """Take note of a turn of `steps` batches of that `size`."""
        self._spend(seconds)
        self._point_samples += steps * size
        # Queueing takes less time than a GPU then needs, which its last point tells.
        speed = self._speed if self.tally.is_waiting else math.inf
        self._steps_per_turn = max(1, int(_TURN_SECONDS / max(seconds / steps, size / speed)))
        point_seconds = max(self._point_seconds, self._point_samples / speed)
        is_full = self._point_samples >= self._point_size or point_seconds >= _POINT_SECONDS
        # Alone, a short last batch would draw a spike that is only noise.
        is_full &= self.samples_left >= size
        if is_full or not self.samples_left or self._position.step == 1:
            self.end_point(learner)

    def end_point(self, learner: Learner) -> None:
        """Report the batches since the last point, if there are any."""
        if not self._point_samples:
            return
        self.settle()
        self._speed = self._point_samples / self._point_seconds
        rates = {"samples_per_sec": self._speed, "lr": learner.rate_at(self._position.step)}
        self._point_samples, self._point_seconds = 0, 0.0
        self._report("progress", self.tally.end_point() | rates)
        if self._val and self.samples_left and self._probe_is_due():
            self._probe(learner, self._val)

    def settle(self) -> None:
        """Wait for a GPU's queued steps, which counts as time spent on them."""
        if self.tally.is_waiting:
            started = time.perf_counter()
            self.tally.settle()
            self._spend(time.perf_counter() - started)

    def _spend(self, seconds: float) -> None:
        self._position.seconds += seconds
        self._position.epoch_seconds += seconds
        self._point_seconds += seconds

    def _probe_is_due(self) -> bool:
        position = self._position
        moves_fast = not position.history and position.step >= 2 * self._probed_step
        return moves_fast or position.seconds >= self._next_probe

    def _probe(self, learner: Learner, val: Split) -> None:
        """Score evenly spaced validation samples, so that their curve moves within an epoch."""
        started = time.perf_counter()
        # A slow network gets no more of them than it trains on in a second.
        affordable = min(_PROBE_SAMPLES, max(_FEWEST_PROBE_SAMPLES, int(self._speed)), len(val))
        self._probe_samples = self._probe_samples or affordable
        values = evaluate(learner, val._some(self._probe_samples), "val_")
        seconds = time.perf_counter() - started
        if not self._probed_step:
            seconds = min(seconds, _POINT_SECONDS)  # planning is not typical
        self._position.seconds += seconds
        self._probed_step = self._position.step
        self._next_probe = self._position.seconds + seconds / _PROBE_SHARE
        self._report("probe", values)
