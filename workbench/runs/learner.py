"""A model with its parameters and optimizer state: it learns from batches, and predicts."""

from collections.abc import Iterator, Mapping

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.devices import as_device, library_for
from workbench.data.dataset import Split
from workbench.runs.config import Config
from workbench.runs.errors import RunError
from workbench.runs.model import Model
from workbench.runs.parameters import Parameters
from workbench.runs.steps import Steps, steps_that_fit
from workbench.runs.updates import Update, update_for

PARAMETER, OPTIMIZER_STATE = "arg:", "opt:"

_SMALLEST_PREDICTION_BATCH = 64
_PREDICTION_PLANS = 6


class Learner:
    def __init__(self, model: Model, config: Config, scale: float) -> None:
        self.model, self._config, self._scale = model, config, scale
        self._device = as_device(config.device)
        self.parameters = Parameters(model.parameters, config, library_for(self._device))
        # The update is made late, because a run predicts even where its optimizer is not
        # registered. Until then its state waits here.
        self._update: Update | None = None
        self._saved_state: dict[str, np.ndarray] = {}
        self._training: dict[int, Steps] = {}
        self._predicting: dict[tuple[int, np.dtype], Steps] = {}

    def arrays(self) -> dict[str, np.ndarray]:
        """Everything that a checkpoint holds, not copied."""
        state = self._saved_state if self._update is None else self._update.state
        return _prefixed(PARAMETER, self.parameters.values) | _prefixed(OPTIMIZER_STATE, state)

    def load(self, arrays: Mapping[str, np.ndarray]) -> None:
        _copy_all(self.parameters.values, _without(PARAMETER, arrays))
        self._saved_state = _without(OPTIMIZER_STATE, arrays)
        self._update = None
        self._training.clear()

    def release_plans(self) -> None:
        """Free the working memory of a run that has come to rest."""
        self._training.clear()
        self._predicting.clear()

    def has_training_plan(self, batch_size: int) -> bool:
        return batch_size in self._training

    def plan_training(self, split: Split, batch_size: int) -> Steps:
        if batch_size not in self._training:
            x, y = split.arrays()
            self._training[batch_size] = self._plan(
                x, batch_size, (y.astype(np.float32), self._ready_update())
            )
        return self._training[batch_size]

    def train(self, split: Split, rows: np.ndarray, batch_size: int, steps_done: int) -> np.ndarray:
        """Learn from `rows`, a batch at a time. Returns what was predicted on the way."""
        steps = self.plan_training(split, batch_size)
        rescale = 1 / batch_size if self._config.reduction == "mean" else 1.0
        self._ready_update().prepare(steps_done, len(rows) // batch_size, rescale)
        return steps.run(rows)

    def predict(self, x: np.ndarray) -> Iterator[np.ndarray]:
        """The probabilities of raw samples, in pieces."""
        full_batch = max(self._config.batch_size, _SMALLEST_PREDICTION_BATCH)
        while len(x):
            batch_size = min(full_batch, len(x))
            steps = self._prediction_plan(x, batch_size)
            count = (
                min(len(x) // batch_size, steps.capacity, len(steps.samples) // batch_size)
                * batch_size
            )
            steps.samples[:count] = x[:count]
            yield steps.run(np.arange(count)).copy()
            x = x[count:]

    def _ready_update(self) -> Update:
        if self._update is None:
            update = update_for(self._config.new_optimizer(), self.parameters, self._device)
            if self._saved_state:
                _copy_all(update.state, self._saved_state)
            self._update, self._saved_state = update, {}
        return self._update

    def _prediction_plan(self, x: np.ndarray, batch_size: int) -> Steps:
        key = batch_size, x.dtype
        plan = self._predicting.pop(key, None)
        if plan is None:
            rows = steps_that_fit(batch_size, x.shape[1:]) * batch_size
            plan = self._plan(np.zeros((rows, *x.shape[1:]), x.dtype), batch_size)
        self._predicting[key] = plan  # last, as the most recently used
        if len(self._predicting) > _PREDICTION_PLANS:
            del self._predicting[next(iter(self._predicting))]
        return plan

    def _plan(
        self, x: Array, batch_size: int, learning: tuple[Array, Update] | None = None
    ) -> Steps:
        return Steps(
            self.model, self.parameters, self._config, x, self._scale, batch_size, learning
        )


def _prefixed(prefix: str, arrays: Mapping[str, Array]) -> dict[str, np.ndarray]:
    return {prefix + name: np.ascontiguousarray(array) for name, array in arrays.items()}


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
