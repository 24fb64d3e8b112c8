"""A model with its parameters and optimizer state: it learns from batches, and predicts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.devices import library_for, new_pool
from workbench.backend.randomness import draw_seed
from workbench.data.dataset import Samples, Split, in_batches
from workbench.metrics.scoreboard import Scoreboard
from workbench.ops.operator import STATISTICS
from workbench.ops.plan import Mode
from workbench.runs.config import Config
from workbench.runs.errors import RunError
from workbench.runs.feed import Feed
from workbench.runs.manifest import Manifest
from workbench.runs.model import Model
from workbench.runs.parameters import Parameters
from workbench.runs.parts import Parts
from workbench.runs.sizing import check_memory
from workbench.runs.steps import Lesson, PiecewiseSteps, Steps, Workplace, steps_that_fit
from workbench.runs.streams import NOISE, stream
from workbench.runs.updates import Update, swap_optimizer, update_for

_PARAMETER, _STATISTIC, _OPTIMIZER_STATE = "arg:", "aux:", "opt:"

_SMALLEST_PREDICTION_BATCH = 64
_PREDICTION_PLANS = 6


class Learner:
    def __init__(self, model: Model, manifest: Manifest, parts: Parts) -> None:
        self.model, self._manifest, self._parts = model, manifest, parts
        self.config, self._device = manifest.config, manifest.config.first_device
        self.parameters = Parameters(model, self.config, library_for(self._device))
        self._first_seed = draw_seed(stream(self.config.seed, NOISE))
        # The update is made late, because a run predicts even where its optimizer is not
        # registered. Until then its state waits here.
        self._update: Update | None = None
        self._saved_state: dict[str, np.ndarray] = {}
        self.release_plans()

    def arrays(self) -> dict[str, np.ndarray]:
        """Everything that a checkpoint holds, not copied."""
        state = self._saved_state if self._update is None else self._update.state
        optimizer = {_OPTIMIZER_STATE + name: np.ascontiguousarray(a) for name, a in state.items()}
        return labelled(self.parameters.values, self.model) | optimizer

    def load(self, arrays: Mapping[str, np.ndarray]) -> None:
        _copy_all(self.parameters.values, values_in(arrays))
        self._saved_state = _without(_OPTIMIZER_STATE, arrays)
        self._update = None
        self._training.clear()

    def with_config(self, config: Config) -> "Learner":
        """What goes on from here with other settings: this learner if its plans can stay, and
        else a new one."""
        update, same = self._ready_update(), (self.config.frozen, self.config.groups)
        if (config.frozen, config.groups) == same and swap_optimizer(
            update, self._parts.new_optimizer(config), self.parameters
        ):
            self.config = config
            return self
        successor = Learner(self.model, replace(self._manifest, config=config), self._parts)
        _copy_all(successor.parameters.values, self.parameters.values)
        for name, array in successor._ready_update().state.items():
            array[...] = update.state.get(name, array)  # momentum may bring state, or end it
        return successor

    def rate_at(self, step: int) -> float:
        """The learning rate of that step, after any schedule."""
        return float(self._ready_update().optimizer._rate_at(step))

    def release_plans(self) -> None:
        """Free the working memory of a run that has come to rest."""
        self._training: dict[int, Steps | PiecewiseSteps] = {}
        self._feed: Feed | None = None
        self._predicting: dict[tuple[int, np.dtype], Steps] = {}
        self.workplace = Workplace(self.model, self.parameters, self.config, new_pool(self._device))

    def scoreboard(self) -> Scoreboard:
        return self._parts.scoreboard(self._manifest)

    def has_training_plan(self, batch_size: int) -> bool:
        return batch_size in self._training

    def plan_training(self, split: Split, batch_size: int) -> Steps | PiecewiseSteps:
        if batch_size not in self._training:
            if not self._training:  # the machine may be another than when the run was made
                check_memory(self.model, self.config, None)
            feed = self._feed = self._feed or Feed(split, self._manifest)
            x, lesson = feed.samples, Lesson(feed.labels, feed.weights, self._ready_update())
            pieces = self.config.pieces(batch_size)
            self._training[batch_size] = (
                PiecewiseSteps(self.workplace, x, pieces, lesson)
                if len(pieces) > 1
                else Steps(self.workplace, x, batch_size, self.parameters.training_mode, lesson)
            )
        return self._training[batch_size]

    def train(self, split: Split, rest: np.ndarray, steps: int, steps_done: int) -> np.ndarray:
        """Learn from the first batches of `rest`, the rows that remain of the epoch. Returns what
        was predicted on the way."""
        batch_size = min(self.config.batch_size, len(rest))
        plan = self.plan_training(split, batch_size)
        assert self._feed is not None
        rows = self._feed.stage(rest, steps * batch_size, steps_done)
        rescale = 1 / batch_size if self.config.reduction == "mean" else 1.0
        self._ready_update().prepare(steps_done, steps, rescale)
        return self._predictions(plan.run(rows, self._first_seed + steps_done))

    def predict(self, x: Samples) -> Iterator[np.ndarray]:
        """The predictions for raw samples, in pieces."""
        piece = self.config.pieces(self.config.batch_size)[0]
        # Predicting keeps few values, so it has room for more samples than training.
        full_batch = max(piece, min(8 * piece, _SMALLEST_PREDICTION_BATCH))
        for rest in [x] if isinstance(x, np.ndarray) else in_batches(x, full_batch):
            while len(rest):
                batch_size = min(full_batch, len(rest))
                steps = self._prediction_plan(rest, batch_size)
                count = min(steps.capacity, len(rest) // batch_size) * batch_size
                steps.samples[:count] = rest[:count]
                yield self._predictions(steps.run(np.arange(count), self._first_seed).copy())
                rest = rest[count:]

    def predict_all(self, x: Samples) -> np.ndarray:
        none = self._predictions(np.zeros((0, self.model.outputs), np.float32))
        return np.concatenate([none, *self.predict(x)])

    def _predictions(self, outputs: np.ndarray) -> np.ndarray:
        data = self.model.data
        return self.model.objective.predictions(data.scaling.to_targets(outputs), data.target_shape)

    def _ready_update(self) -> Update:
        if self._update is None:
            optimizer = self._parts.new_optimizer(self.config)
            update = update_for(optimizer, self.parameters, self._device)
            if self._saved_state:
                _copy_all(update.state, self._saved_state)
            self._update, self._saved_state = update, {}
        return self._update

    def _prediction_plan(self, x: np.ndarray, batch_size: int) -> Steps:
        key = batch_size, x.dtype
        plan = self._predicting.pop(key, None)
        if plan is None:
            rows = steps_that_fit(batch_size, x.shape[1:]) * batch_size
            samples = np.zeros((rows, *x.shape[1:]), x.dtype)
            plan = Steps(self.workplace, samples, batch_size, Mode())
        self._predicting[key] = plan  # last, as the most recently used
        if len(self._predicting) > _PREDICTION_PLANS:
            del self._predicting[next(iter(self._predicting))]
        return plan


def labelled(values: Mapping[str, Array], model: Model) -> dict[str, np.ndarray]:
    """Parameters and statistics under their names in a checkpoint."""
    prefixes = dict.fromkeys(STATISTICS, _STATISTIC)
    return {
        prefixes.get(model.parameters[name].role, _PARAMETER) + name: np.ascontiguousarray(array)
        for name, array in values.items()
    }


def values_in(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The inverse of `labelled`."""
    return _without(_PARAMETER, arrays) | _without(_STATISTIC, arrays)


def _without(prefix: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {key.removeprefix(prefix): a for key, a in arrays.items() if key.startswith(prefix)}


def _copy_all(targets: Mapping[str, Array], sources: Mapping[str, np.ndarray]) -> None:
    for name in sorted({*targets, *sources}):
        needed, saved = (a[name].shape if name in a else "nothing" for a in (targets, sources))
        if needed != saved:
            raise RunError(
                f"The checkpoint does not fit: {name} needs {needed}, but it has {saved}"
            )
    for name, target in targets.items():
        target[...] = sources[name]
