"""The training loop, cut into short turns so that commands never wait long."""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from workbench.data.dataset import Dataset, Split
from workbench.data.iterators.loaders import LOADERS
from workbench.runs.errors import Diverged
from workbench.runs.state.manifest import Manifest
from workbench.runs.state.progress import Position
from workbench.runs.state.rng import SHUFFLE, stream
from workbench.runs.step.learner import Learner
from workbench.runs.training.evaluation import evaluate, score
from workbench.runs.training.tally import Tally

Report = Callable[[str, Mapping[str, Any]], None]

_TURN_SECONDS = 0.05
_POINTS_PER_EPOCH, _POINT_SECONDS = 10, 0.2  # progress is reported at whichever comes first
_PROBE_SAMPLES, _FEWEST_PROBE_SAMPLES = 512, 16
_PROBE_SHARE = 0.02  # of the time


class Loop:
    """Results depend on the position alone: never on timing, or on where turns end."""

    def __init__(
        self,
        learner: Learner,
        manifest: Manifest,
        data: Dataset,
        position: Position,
        report: Report,
    ) -> None:
        self._learner, self._data, self._position, self._report = learner, data, position, report
        self._config, self._batches = manifest.config, manifest.steps_per_epoch
        self._manifest, self._samples = manifest, manifest.data.samples_per_epoch
        self._epoch_scores, self._point_scores = learner.scoreboard(), learner.scoreboard()
        self._epoch_scores.restore(position.totals, position.total_arrays)
        self._tally = Tally(learner, (self._epoch_scores, self._point_scores))
        self._order = self._epoch_order()
        self._validation: Iterator[int] | None = None
        self._val_scores = learner.scoreboard()
        self._steps_per_turn, self._speed = 1, math.inf  # in samples a second, at the last point
        self._point_samples, self._point_seconds = 0, 0.0
        self._probed_step, self._next_probe, self._probe_samples = 0, 0.0, 0

    @property
    def is_validating(self) -> bool:
        return self._position.batch == self._batches

    def turn(self, most_steps: int) -> bool:
        """Plan, train or validate a little. Returns whether that ended an epoch."""
        if not self.is_validating:
            self._train(most_steps)
            return False
        started = time.perf_counter()
        is_done = self._validate()
        self._position.seconds += time.perf_counter() - started
        return is_done

    def note_scores(self) -> None:
        """Put this epoch's metrics into the position, ready for a checkpoint."""
        position = self._position
        self._settle()
        if position.batch:
            position.scores |= self._epoch_scores.values("train_")
            position.totals, position.total_arrays = self._epoch_scores.state()

    def restart_validation(self) -> None:
        self._validation = None

    def end_point(self) -> None:
        """Report the batches since the last point, if there are any."""
        if self._point_samples:
            self._report_point()

    def _train(self, most_steps: int) -> None:
        position, train = self._position, self._data.train
        rows = self._order[position.batch * self._config.batch_size :]
        batch_size = min(self._config.batch_size, len(rows))
        if not self._learner.has_training_plan(batch_size):
            # A turn of its own: compiling is announced, and subscribers may answer with commands.
            self._learner.plan_training(train, batch_size)
            return
        point_size = math.ceil(self._batches / _POINTS_PER_EPOCH) * self._config.batch_size
        steps = min(
            most_steps,
            self._steps_per_turn,
            len(rows) // batch_size,
            max(1, math.ceil((point_size - self._point_samples) / batch_size)),
            self._learner.plan_training(train, batch_size).capacity,
        )

        started = time.perf_counter()
        outcome = self._learner.train(train, rows, steps, position.step)
        labels = outcome.labels
        self._tally.add(outcome, labels, batch_size, position.step)
        self._spend(seconds := max(time.perf_counter() - started, 1e-9))

        position.step += steps
        position.batch += steps
        position.revision, position.scores = 0, {}
        self._point_samples += len(labels)
        # Queueing takes less time than a GPU then needs, which its last point tells.
        speed = self._speed if self._tally.is_waiting else math.inf
        self._steps_per_turn = max(1, int(_TURN_SECONDS / max(seconds / steps, batch_size / speed)))
        point_seconds = max(self._point_seconds, self._point_samples / speed)
        is_full = self._point_samples >= point_size or point_seconds >= _POINT_SECONDS
        # Alone, a short last batch would draw a spike that is only noise.
        is_full &= self._samples - position.batch * self._config.batch_size >= batch_size
        if is_full or self.is_validating or position.step == 1:
            self._report_point()

    def _spend(self, seconds: float) -> None:
        self._position.seconds += seconds
        self._position.epoch_seconds += seconds
        self._point_seconds += seconds

    def _settle(self) -> None:
        if self._tally.is_waiting:
            started = time.perf_counter()
            self._tally.settle()
            self._spend(time.perf_counter() - started)

    def _report_point(self) -> None:
        self._settle()
        self._speed = self._point_samples / self._point_seconds
        speed = {"samples_per_sec": self._speed}
        rate = {"lr": self._learner.rate_at(self._position.step)}
        values = self._point_scores.values("train_") | speed | rate
        self._point_scores.reset()
        self._point_samples, self._point_seconds = 0, 0.0
        self._report("progress", values)
        if self._data.val and not self.is_validating and self._probe_is_due():
            self._probe(self._data.val, self._speed)

    def _probe_is_due(self) -> bool:
        position = self._position
        moves_fast = not position.history and position.step >= 2 * self._probed_step
        return moves_fast or position.seconds >= self._next_probe

    def _probe(self, val: Split, speed: float) -> None:
        """Score evenly spaced validation samples, so that their curve moves within an epoch."""
        started = time.perf_counter()
        # A slow network gets no more of them than it trains on in a second.
        affordable = min(_PROBE_SAMPLES, max(_FEWEST_PROBE_SAMPLES, int(speed)), len(val))
        self._probe_samples = self._probe_samples or affordable
        values = evaluate(self._learner, val._some(self._probe_samples), "val_")
        seconds = time.perf_counter() - started
        if not self._probed_step:
            seconds = min(seconds, _POINT_SECONDS)  # planning is not typical
        self._position.seconds += seconds
        self._probed_step = self._position.step
        self._next_probe = self._position.seconds + seconds / _PROBE_SHARE
        self._report("probe", values)

    def _validate(self) -> bool:
        position, val_metrics = self._position, {}
        if self._data.val:
            if self._validation is None:
                self._val_scores.reset()
                self._learner.keep(self._data.val._x)
                self._validation = score(self._learner, self._data.val, self._val_scores)
            if next(self._validation):
                return False
            val_metrics = self._val_scores.values("val_")
            if not math.isfinite(val_metrics["val_loss"]):
                raise Diverged(
                    f"The validation loss became NaN or infinite at step {position.step}"
                )
        speed = self._samples / position.epoch_seconds
        row = {"epoch": len(position.history) + 1, "samples_per_sec": speed}
        position.history.append(row | self._epoch_scores.values("train_") | val_metrics)
        position.batch, position.epoch_seconds, position.scores = 0, 0.0, dict(position.history[-1])
        position.totals, position.total_arrays = {}, {}
        self._epoch_scores.reset()
        self._order, self._validation = self._epoch_order(), None
        return True

    def _epoch_order(self) -> np.ndarray:
        return epoch_order(self._manifest, len(self._data.train), len(self._position.history))


def epoch_order(manifest: Manifest, count: int, epochs_done: int) -> np.ndarray:
    """The rows that an epoch trains on, of `count`."""
    config = manifest.config
    order = LOADERS.build(config.loader).order(count, stream(config.seed, SHUFFLE, epochs_done))
    return order[: manifest.data.samples_per_epoch]
