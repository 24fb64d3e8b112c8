"""Counting the scores of training batches, without making a GPU wait."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.backend.arrays import Array, is_on_gpu, library_of
from workbench.backend.devices import device_of, using, zeros_on
from workbench.backend.launching import run_once
from workbench.backend.reference import scores
from workbench.backend.transfers import copy_to, to_host
from workbench.metrics.classification import Accuracy, LogLoss
from workbench.metrics.metric import GivenMean
from workbench.metrics.regression import MAE, MSE
from workbench.metrics.scoreboard import Scoreboard
from workbench.runs.errors import Diverged
from workbench.runs.model.losses import WEIGHT, HeadLoss
from workbench.runs.state.progress import Position
from workbench.runs.state.sample_scores import SampleScores, losses_and_margins
from workbench.runs.step.learner import Learner, Outcome

_SUMMED = {"loss": GivenMean, "accuracy": Accuracy, "logloss": LogLoss, "mse": MSE, "mae": MAE}


class _Waiting(NamedTuple):
    outcome: Outcome
    sums: Array | None
    outputs: Array | None
    chances: Array | None  # for the samples' own scores, in place of the outputs


class Tally:
    """The scores of this epoch, of the batches since the last point of the curves, and of each
    sample, which go into the `position`.

    The CPU's outputs are counted at once. A GPU adds up the usual metrics of each batch, and keeps
    the outputs for any others, until `settle` fetches them. Batches are counted in order, so the
    totals do not depend on when that is.
    """

    def __init__(self, learner: Learner, position: Position) -> None:
        self._model, self._config = learner.model, learner.config
        self._epoch, self._point = learner.scoreboard(), learner.scoreboard()
        self._epoch.restore(position.totals, position.total_arrays)
        self._position, self._waiting = position, list[_Waiting]()

    @property
    def is_waiting(self) -> bool:
        return bool(self._waiting)

    def add(self, outcome: Outcome) -> None:
        if not is_on_gpu(outputs := outcome.outputs):
            self._count(outcome, None, outputs, None)
            return
        summed = self._summed(outcome)
        needs_outputs = len(summed) < len(self._epoch.kinds()) or not self._model.data.classes
        kept = copy_to(outputs, device_of(outputs)) if needs_outputs else None
        sums, chances = self._sums(outcome) if summed else None, None
        if kept is None:
            with using(device_of(outputs)):
                labels = outcome.arrays[self._model.label_name][outcome.staged.rows]
                chances = scores.own_and_rival(outputs, labels.astype("int64")).T
        self._waiting.append(_Waiting(outcome, sums, kept, chances))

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
            _, *parts = zip(*self._waiting, strict=True)
            for fetched in zip(*map(_fetched, parts), strict=True):
                self._count(self._waiting[0].outcome, *fetched)
                del self._waiting[0]

    def _read_and_reset(self, scoreboard: Scoreboard) -> dict[str, float]:
        self.settle()
        values = scoreboard.values("train_")
        scoreboard.reset()
        return values

    def _count(self, outcome: Outcome, sums: Any, outputs: Any, chances: Any) -> None:
        (_, labels, weights), size = outcome.staged, outcome.batches.size
        totals = {}
        if sums is not None:
            _check_finite(sums, outcome)
            columns = self._named(sums.astype(np.float64))
            totals = {name: columns[name] for name in self._summed(outcome)}
        if outputs is not None:
            _check_finite(outputs, outcome)
            estimates = self._model.readout.estimates(outputs)
            losses = self._model.losses(labels, outputs, estimates, size)
            _check_finite(losses, outcome)
            totals.setdefault("loss", losses if weights is None else losses * weights)
            self._epoch.update(labels, estimates, size, self._point, skip=totals)
            self._keep_sample_scores(outcome, losses, estimates)
        else:
            self._sample_scores(outcome).add(
                outcome.batches.rest[: len(labels)], *losses_and_margins(chances.T)
            )
        for scoreboard in (self._epoch, self._point):
            scoreboard.add_sums(totals, len(labels))

    def _keep_sample_scores(self, outcome: Outcome, losses: np.ndarray, estimates: Array) -> None:
        labels, margins = outcome.staged.labels, None
        if self._model.data.classes and labels.ndim == 1:
            _, margins = losses_and_margins(scores.own_and_rival(estimates, labels))
        self._sample_scores(outcome).add(outcome.batches.rest[: len(labels)], losses, margins)

    def _sample_scores(self, outcome: Outcome) -> SampleScores:
        if self._position.sample_scores is None:
            self._position.sample_scores = SampleScores.for_samples(outcome.split_size)
        return self._position.sample_scores

    def _summed(self, outcome: Outcome) -> list[str]:
        """The metrics that a GPU's kernels add up just as the run has them."""
        loss = self._model.loss
        if not (isinstance(loss, HeadLoss) and self._model.data.has_usual_task):
            return []
        own = {spec["name"] for spec in self._config.metrics}
        own |= set() if self._config.threshold is None else {"accuracy"}
        if loss.is_regression and (loss.error is None or WEIGHT in outcome.arrays):
            own.add("loss")
        kinds = self._epoch.kinds()
        return [
            name for name, kind in kinds.items() if _SUMMED.get(name) is kind and name not in own
        ]

    def _sums(self, outcome: Outcome) -> Array:
        outputs, arrays, device = outcome.outputs, outcome.arrays, device_of(outcome.outputs)
        given = outputs, outcome.staged.rows, arrays[self._model.label_name]
        if self._model.data.classes:
            sums = zeros_on(device, (outcome.batches.count, 3))
            run_once(device, scores.of_classes, sums, *given, arrays.get(WEIGHT))
        else:
            sums = zeros_on(device, (outcome.batches.count, 2))
            run_once(device, scores.of_targets, sums, *given)
        return sums

    def _named(self, sums: np.ndarray) -> dict[str, np.ndarray]:
        data, loss = self._model.data, self._model.loss
        if data.classes:
            return dict(zip(("loss", "accuracy", "logloss"), sums.T, strict=True))
        unit = data.scaling.target_std
        errors = {"mse": sums[:, 0] * unit**2, "mae": sums[:, 1] * unit}
        if not isinstance(loss, HeadLoss) or loss.error is None:
            return errors
        name, factor = loss.error
        return errors | {"loss": factor * errors[name]}


def _check_finite(values: np.ndarray, outcome: Outcome) -> None:
    if not (is_finite := np.isfinite(values)).all():
        good_steps = is_finite.reshape(outcome.batches.count, -1).all(axis=1).argmin()
        step = outcome.batches.step + good_steps + 1
        raise Diverged(f"The loss became NaN or infinite at step {step}")


def _fetched(arrays: Sequence[Array]) -> Sequence[np.ndarray | None]:
    """In one transfer."""
    if arrays[0] is None:
        return arrays
    with using(device_of(arrays[0])):
        joined = to_host(library_of(arrays[0]).concatenate(arrays))
    return np.split(joined, np.cumsum([len(array) for array in arrays[:-1]], dtype=np.int64))
