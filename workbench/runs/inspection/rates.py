"""The range test: a short training in which the learning rate keeps rising."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from workbench.base.settings import check_range
from workbench.runs.errors import Diverged
from workbench.runs.inspection.snapshot import Snapshot
from workbench.runs.state.changes import checked, steered
from workbench.runs.state.progress import Position
from workbench.runs.state.rng import RANGE_TEST, stream
from workbench.runs.step.feed import Batches
from workbench.runs.step.tally import Tally

_WINDOW = 7  # steps whose losses are averaged
_BLOWN_UP = 4  # times the first loss
_NEAR_LOWEST, _SAFETY = 0.05, 5


@dataclass(frozen=True)
class RangeTest:
    """Each step's rate and loss, and the mean loss around it. `suggestion` is a fifth of the
    highest rate at which that mean was still near its lowest."""

    rates: np.ndarray
    losses: np.ndarray
    smoothed: np.ndarray
    suggestion: float

    def __repr__(self) -> str:
        return f"<RangeTest of {len(self.rates)} steps: it suggests lr={self.suggestion:g}>"


def range_test(snapshot: Snapshot, start: float, end: float, steps: int) -> RangeTest:
    check_range("start", start, above=0)
    check_range("end", end, above=start)
    check_range("steps", steps, at_least=2 * _WINDOW)
    rates, losses = np.geomspace(start, end, steps), list[float]()
    for loss in _losses(snapshot, rates):
        if not np.isfinite(loss):
            break
        losses.append(loss)
        if len(losses) > _WINDOW and min(losses[-2:]) > _BLOWN_UP * max(map(abs, losses[:_WINDOW])):
            break
    if len(losses) < _WINDOW:
        raise ValueError(f"The loss is not finite even near start={start:g}; start lower")
    rates, window = rates[: len(losses)], np.ones(_WINDOW)
    smoothed = np.convolve(losses, window, "same") / np.convolve(
        np.ones(len(losses)), window, "same"
    )
    lowest = smoothed.min()
    highest = rates[np.flatnonzero(smoothed <= lowest + _NEAR_LOWEST * abs(lowest))[-1]]
    return RangeTest(rates, np.array(losses), smoothed, float(f"{highest / _SAFETY:.2g}"))


def _losses(snapshot: Snapshot, rates: np.ndarray) -> Iterator[float]:
    train, done = snapshot.data.train, snapshot.position.step
    config = snapshot.manifest.config.changed({"schedule": None}, 0)
    kept = np.delete(np.arange(len(train)), config.exclude)
    size, generator = min(config.batch_size, len(kept)), stream(config.seed, RANGE_TEST)
    learner = snapshot.new_learner(config)
    for step, rate in enumerate(rates.tolist(), done):
        learner = learner.with_config(steered(config, [checked(config, {"lr": rate}, 0)]))
        rows = generator.choice(kept, size, replace=False)
        tally = Tally(learner, Position())
        try:
            with np.errstate(all="ignore"):
                tally.add(learner.train(train, Batches(rows, size, 1, step)))
                loss = tally.end_point()["train_loss"]
        except Diverged:
            return
        yield loss
