"""What to try next and what to give up, as Optuna decides it."""

import contextlib
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from workbench.sweeps.plan import Plan
from workbench.sweeps.space import Dimension
from workbench.sweeps.trial import UNDONE, Record, is_scored

_FIRST_TRIALS = 5  # these are drawn at random, and until they have finished none is pruned


class Search:
    """The study lives in memory and follows from the records, so no stored file is Optuna's."""

    def __init__(self, plan: Plan, records: Sequence[Record]) -> None:
        import optuna  # late, because it is slow to import

        self._optuna, self._plan = optuna, plan
        self._distributions = {name: self._distribution(d) for name, d in plan.space.items()}
        self._open: dict[int, tuple[Any, set[int]]] = {}  # with the epochs that it knows of
        self._points: list[dict[str, Any]] = []
        with self._quietly():
            self._study = self._optuna.create_study(
                direction=f"{plan.goal}imize",
                pruner=self._optuna.pruners.MedianPruner(_FIRST_TRIALS),
            )
        for record in records:
            self._ask(self._point(record.settings))
            self.report(record)
            if record.state not in UNDONE:
                self.end(record)

    def propose(self) -> Record:
        """Each trial has a seed of its own, so an interruption changes no draw."""
        number = len(self._points)
        generator = np.random.default_rng([int(self._plan.arguments.get("seed", 0)), number])
        samplers, seed = self._optuna.samplers, int(generator.integers(1 << 31))
        with self._quietly():
            self._study.sampler = (
                samplers.TPESampler(n_startup_trials=_FIRST_TRIALS, constant_liar=True, seed=seed)
                if self._plan.search == "tpe"
                else samplers.RandomSampler(seed)
            )
        point = self._ask(self._unvisited(generator) if self._plan.search == "grid" else None)
        space = self._plan.space.items()
        return Record(number, {n: d.choices[point[n]] if d.choices else point[n] for n, d in space})

    def report(self, record: Record) -> bool:
        """Whether it should be pruned: its best so far is worse than the finished ones' median."""
        trial, reported = self._open[record.number]
        for epoch, score in enumerate(record.scores, 1):
            if epoch not in reported and not math.isnan(score):
                trial.report(score, epoch)
                reported.add(epoch)
        return self._plan.prune and bool(trial.should_prune())

    def end(self, record: Record) -> None:
        """A diverged trial counts as pruned: TPE steers clear of those, but ignores failed ones."""
        (trial, _), states = self._open.pop(record.number), self._optuna.trial.TrialState
        with self._quietly():
            if record.state == "finished" and is_scored(record):
                self._study.tell(trial, record.score)
            else:
                tells_nothing = record.state in ("failed", "changed", "deleted")
                self._study.tell(trial, state=states.FAIL if tells_nothing else states.PRUNED)

    def awaits(self, number: int) -> bool:
        """Whether it has yet to hear of that trial's end."""
        return number in self._open

    def _ask(self, point: dict[str, Any] | None) -> dict[str, Any]:
        with self._quietly():
            if point is not None:
                self._study.enqueue_trial(point)
            trial = self._study.ask(self._distributions)
        self._open[len(self._points)] = trial, set()
        self._points.append(trial.params)
        return self._points[-1]

    def _unvisited(self, generator: np.random.Generator) -> dict[str, Any]:
        # Optuna's own GridSampler raises at its last point, unless Optuna runs the loop.
        sizes = {name: len(d.extremes) for name, d in self._plan.space.items()}
        while True:
            point = {name: int(generator.integers(size)) for name, size in sizes.items()}
            if point not in self._points:
                return point

    def _point(self, settings: Mapping[str, Any]) -> dict[str, Any]:
        """Optuna takes only plain choices, so it gets their positions."""
        space = self._plan.space.items()
        return {n: d.choices.index(settings[n]) if d.choices else settings[n] for n, d in space}

    def _distribution(self, dimension: Dimension) -> Any:
        kinds = self._optuna.distributions
        if dimension.choices:
            return kinds.CategoricalDistribution(range(len(dimension.choices)))
        kind = kinds.IntDistribution if isinstance(dimension.low, int) else kinds.FloatDistribution
        return kind(dimension.low, dimension.high, log=dimension.log)

    @contextlib.contextmanager
    def _quietly(self) -> Iterator[None]:
        logging, experimental = self._optuna.logging, self._optuna.exceptions.ExperimentalWarning
        before = logging.get_verbosity()
        logging.set_verbosity(logging.WARNING)
        try:
            with warnings.catch_warnings(action="ignore", category=experimental):
                yield
        finally:
            logging.set_verbosity(before)
