"""Scoring a split, and the batches of training. Every sample counts exactly once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array, is_on_gpu, library_of
from workbench.backend.devices import device_of, using, zeros_on
from workbench.backend.launching import run_once
from workbench.backend.reference import scores
from workbench.backend.transfers import copy_to, to_host
from workbench.data.dataset import Split
from workbench.data.iterators.live import LiveSplit
from workbench.metrics.classification import Accuracy, LogLoss
from workbench.metrics.regression import MAE, MSE
from workbench.metrics.scoreboard import Scoreboard
from workbench.runs.errors import Diverged
from workbench.runs.model.losses import MeanLoss
from workbench.runs.state.progress import Position
from workbench.runs.step.learner import Learner, Outcome

_SUMMED = {"loss": MeanLoss, "accuracy": Accuracy, "logloss": LogLoss, "mse": MSE, "mae": MAE}


def score(learner: Learner, split: Split, scores: Scoreboard) -> Iterator[int]:
    """Add `split` to `scores` in pieces; after each, yield how many samples remain."""
    remaining = len(split)
    for part in split._batches(learner.config.seed) if isinstance(split, LiveSplit) else [split]:
        labels = part.labels
        for predictions in learner.predict(part._x):
            scores.update(labels[: len(predictions)], predictions, len(predictions))
            labels, remaining = labels[len(predictions) :], remaining - len(predictions)
            yield remaining


def evaluate(learner: Learner, split: Split, prefix: str = "") -> dict[str, float]:
    scores = learner.scoreboard()
    for _ in score(learner, split, scores):
        pass
    return scores.values(prefix)


class _Batches(NamedTuple):
    steps_before: int
    size: int
    labels: np.ndarray
    sums: Array | None
    outputs: Array | None


class Tally:
    """The CPU's outputs are counted at once. A GPU adds up the usual metrics of each batch, and
    keeps the outputs for any others, until `settle` fetches them. Batches are counted in order, so
    the totals do not depend on when that is."""

    def __init__(self, learner: Learner, position: Position) -> None:
        self._learner = learner
        self._boards = boards = self._epoch, self._point = (
            learner.scoreboard(),
            learner.scoreboard(),
        )
        self._epoch.restore(position.totals, position.total_arrays)
        self._waiting: list[_Batches] = []
        own = {spec["name"] for spec in learner.config.metrics}
        own |= set() if learner.config.threshold is None else {"accuracy"}
        objective = learner.model.objective
        own |= {"loss"} if objective.is_regression and objective.error is None else set()
        kinds = boards[0].kinds()
        self._summed = [n for n, kind in kinds.items() if _SUMMED.get(n) is kind and n not in own]
        self._needs_outputs = len(self._summed) < len(kinds)

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def add(self, outcome: Outcome) -> None:
        labels, size, steps_before = outcome.labels, outcome.batches.size, outcome.batches.step
        if not is_on_gpu(outputs := outcome.outputs):
            self._count(_Batches(steps_before, size, labels, None, outputs))
        else:
            kept = copy_to(outputs, device_of(outputs)) if self._needs_outputs else None
            sums = self._sums(outcome, len(labels) // size)
            self._waiting.append(_Batches(steps_before, size, labels, sums, kept))

    def end_point(self) -> dict[str, float]:
        """The scores since the last point."""
        return self._read_and_reset(self._point)

    def end_epoch(self) -> dict[str, float]:
        return self._read_and_reset(self._epoch)

    def save_to(self, position: Position) -> None:
        """Put this epoch's scores so far where a checkpoint finds them."""
        self.settle()
        if position.batch:
            position.scores |= self._epoch.values("train_")
            position.totals, position.total_arrays = self._epoch.state()

    def settle(self) -> None:
        """Raises `Diverged`, and again if asked again."""
        if self._waiting:
            sums = _fetched([batches.sums for batches in self._waiting])
            outputs = _fetched([batches.outputs for batches in self._waiting])
            for own_sums, own_outputs in zip(sums, outputs, strict=True):
                self._count(self._waiting[0]._replace(sums=own_sums, outputs=own_outputs))
                del self._waiting[0]

    def _read_and_reset(self, board: Scoreboard) -> dict[str, float]:
        self.settle()
        values = board.values("train_")
        board.reset()
        return values

    def _sums(self, outcome: Outcome, steps: int) -> Array:
        outputs, rows, (_, labels, weights), *_ = outcome
        has_classes, device = bool(self._learner.model.data.classes), device_of(outputs)
        sums = zeros_on(device, (steps, 3 if has_classes else 2))
        if has_classes:
            run_once(device, scores.of_classes, sums, outputs, rows, labels, weights)
        else:
            run_once(device, scores.of_targets, sums, outputs, rows, labels)
        return sums

    def _count(self, batches: _Batches) -> None:
        steps_before, size, labels, sums, outputs = batches
        predictions = None if outputs is None else self._learner.predictions(outputs)
        telling = predictions if sums is None else sums
        assert telling is not None
        if not (is_finite := np.isfinite(telling)).all():
            good_steps = is_finite.reshape(len(labels) // size, -1).all(axis=1).argmin()
            step = steps_before + good_steps + 1
            raise Diverged(f"The loss became NaN or infinite at step {step}")
        columns = {} if sums is None else self._named(sums.astype(np.float64))
        summed = {name: column for name, column in columns.items() if name in self._summed}
        for board in self._boards:
            board.add_sums(summed, len(labels))
        if predictions is not None:
            self._boards[0].update(labels, predictions, size, *self._boards[1:], skip=summed)

    def _named(self, sums: np.ndarray) -> dict[str, np.ndarray]:
        model = self._learner.model
        if model.data.classes:
            return dict(zip(("loss", "accuracy", "logloss"), sums.T, strict=True))
        unit = model.data.scaling.target_std
        errors = {"mse": sums[:, 0] * unit**2, "mae": sums[:, 1] * unit}
        if model.objective.error is None:
            return errors
        name, factor = model.objective.error
        return errors | {"loss": factor * errors[name]}


def _fetched(arrays: list[Array]) -> Sequence[np.ndarray | None]:
    """In one transfer."""
    if arrays[0] is None:
        return arrays
    with using(device_of(arrays[0])):
        joined = to_host(library_of(arrays[0]).concatenate(arrays))
    return np.split(joined, np.cumsum([len(array) for array in arrays[:-1]], dtype=np.int64))
