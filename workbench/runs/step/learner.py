"""A model with its parameters and optimizer state: it learns from batches, and predicts."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cuda_runtime import release_memory
from workbench.backend.devices import Device, new_pool, zeros_on
from workbench.backend.randomness import draw_seed
from workbench.backend.transfers import to_host, write
from workbench.base.recent import Recent
from workbench.data.dataset import Samples, Split, in_batches
from workbench.metrics.scoreboard import Scoreboard
from workbench.ops.operator import STATISTICS
from workbench.ops.plan import Mode
from workbench.runs.errors import RunError
from workbench.runs.model.graph import Model
from workbench.runs.model.memory import check_memory
from workbench.runs.model.parts import Parts
from workbench.runs.state.config import Config
from workbench.runs.state.manifest import Manifest
from workbench.runs.state.rng import NOISE, stream
from workbench.runs.step.compiled_step import Lesson, Steps, Stock, Workplace, steps_that_fit
from workbench.runs.step.data_parallel import PiecewiseSteps
from workbench.runs.step.feed import Batches, Feed
from workbench.runs.step.optimizer_step import Update, swap_optimizer, update_for
from workbench.runs.step.parameters import Parameters
from workbench.runs.step.residents import Resident, resident

_PARAMETER, _STATISTIC, _OPTIMIZER_STATE = "arg:", "aux:", "opt:"

_SMALLEST_PREDICTION_BATCH = 64
_PREDICTION_PLANS = 6
_PLANNED = "frozen", "groups", "device", "sub_batches", "tf32"  # the settings that plans depend on


class Outcome(NamedTuple):
    """Of some training steps, on the first device: `outputs` for those `rows` of `stock`. The
    `labels` are on the host, as the data has them."""

    outputs: Array
    rows: Array
    stock: Stock
    labels: np.ndarray
    batches: Batches


class Learner:
    def __init__(self, model: Model, manifest: Manifest, parts: Parts) -> None:
        self.model, self._manifest, self._parts = model, manifest, parts
        self.config, self.device = manifest.config, manifest.config.devices[0]
        self.parameters = Parameters(model, self.config, self.device)
        self._first_seed = draw_seed(stream(self.config.seed, NOISE))
        # The update is made late, because a run predicts even where its optimizer is not
        # registered. Until then its state waits here.
        self._update: Update | None = None
        self._saved_state: dict[str, np.ndarray] = {}
        self._forget_plans()

    def _forget_plans(self) -> None:
        self._training: dict[int, Steps | PiecewiseSteps] = {}
        self._feed: Feed | None = None
        self._kept: Resident | None = None
        self._predicting: Recent[Steps] = Recent(_PREDICTION_PLANS)
        self.workplace = Workplace(self.model, self.parameters, self.config, new_pool(self.device))
        self._places = {self.device: self.workplace}

    def arrays(self) -> dict[str, np.ndarray]:
        """Everything that a checkpoint holds. From the CPU, it is not copied."""
        state = self._saved_state if self._update is None else self._update.state
        optimizer = {_OPTIMIZER_STATE + name: _plain(a) for name, a in state.items()}
        return labelled(self.parameters.values, self.model) | optimizer

    def load(self, arrays: Mapping[str, np.ndarray]) -> None:
        _copy_all(self.parameters.values, values_in(arrays))
        self._saved_state = _without(_OPTIMIZER_STATE, arrays)
        self._update = None
        self._training.clear()

    def with_config(self, config: Config) -> "Learner":
        """What goes on from here with other settings: this learner if its plans can stay, and
        else a new one."""
        update = self._ready_update()
        is_alike = all(getattr(config, name) == getattr(self.config, name) for name in _PLANNED)
        if is_alike and swap_optimizer(update, self._parts.new_optimizer(config), self.parameters):
            self.config = config
            return self
        successor = Learner(self.model, replace(self._manifest, config=config), self._parts)
        _copy_all(successor.parameters.values, self.parameters.values)
        for name, array in successor._ready_update().state.items():
            write(array, update.state.get(name, array))  # momentum may bring state, or end it
        return successor

    def rate_at(self, step: int) -> float:
        """The learning rate of that step, after any schedule."""
        return float(self._ready_update().optimizer._rate_at(step))

    def release_plans(self) -> None:
        """Free the working memory of a run that has come to rest."""
        self._forget_plans()
        for device in self.config.devices:
            if device.device_type == "gpu":
                release_memory(device.device_id)

    def scoreboard(self) -> Scoreboard:
        return self._parts.scoreboard(self._manifest)

    def has_training_plan(self, batch_size: int) -> bool:
        return batch_size in self._training

    def plan_training(self, split: Split, batch_size: int) -> Steps | PiecewiseSteps:
        if batch_size not in self._training:
            if self._feed is None:  # the machine may be another than when the run was made
                needed = check_memory(self.model, self.config, None)
                self._feed = Feed(split, self._manifest, reserved=needed)
            stocks, update = self._feed.stocks, self._ready_update()
            if len(pieces := self.config.pieces(batch_size)) > 1:
                places = {device: self._place_on(device) for device, _ in pieces}
                self._training[batch_size] = PiecewiseSteps(places, stocks, pieces, update)
            else:
                how = batch_size, self.parameters.training_mode, Lesson(update)
                self._training[batch_size] = Steps(self.workplace, stocks[self.device], *how)
        return self._training[batch_size]

    def train(self, split: Split, batches: Batches) -> Outcome:
        """Take a step for each batch. On a GPU, that is only queued."""
        rest, size, count, step = batches
        plan = self.plan_training(split, size)
        assert self._feed is not None
        rows, labels = self._feed.stage(rest, count * size, step)
        rescale = 1 / size if self.config.reduction == "mean" else 1.0
        self._ready_update().prepare(step, count, rescale, len(rest) // size)
        outputs = plan.run(rows, self._first_seed + step)
        return Outcome(outputs, rows, self._feed.stocks[self.device], labels, batches)

    def keep_on_device(self, split: Split) -> None:
        """Have samples that `predict` will often get stay on the device, if they fit."""
        self._kept = resident(split._x, self.device)

    def predict(self, x: Samples) -> Iterator[np.ndarray]:
        """The predictions for raw samples, in pieces."""
        _, piece = self.config.pieces(self.config.batch_size)[0]
        # Predicting keeps few values, so it has room for more samples than training.
        full_batch = max(piece, min(8 * piece, _SMALLEST_PREDICTION_BATCH))
        whole: Array = self._kept.array if self._kept and self._kept.source is x else x
        for rest in [whole] if isinstance(x, np.ndarray) else in_batches(x, full_batch):
            while len(rest):
                batch_size = min(full_batch, len(rest))
                steps = self._prediction_plan(rest, batch_size)
                count = min(steps.capacity, len(rest) // batch_size) * batch_size
                write(steps.samples[:count], rest[:count])
                yield self.predictions(steps.run(np.arange(count), self._first_seed)).copy()
                rest = rest[count:]

    def predict_all(self, x: Samples) -> np.ndarray:
        none = self.predictions(np.zeros((0, self.model.outputs), np.float32))
        return np.concatenate([none, *self.predict(x)])

    def predictions(self, outputs: Array) -> np.ndarray:
        data, objective = self.model.data, self.model.objective
        return objective.predictions(data.scaling.to_targets(to_host(outputs)), data.target_shape)

    def _place_on(self, device: Device) -> Workplace:
        if device not in self._places:
            parameters = Parameters(self.model, self.config, device)
            self._places[device] = Workplace(self.model, parameters, self.config, new_pool(device))
        return self._places[device]

    def _ready_update(self) -> Update:
        if self._update is None:
            optimizer = self._parts.new_optimizer(self.config)
            update = update_for(optimizer, self.parameters)
            if self._saved_state:
                _copy_all(update.state, self._saved_state)
            self._update, self._saved_state = update, {}
        return self._update

    def _prediction_plan(self, x: Array, batch_size: int) -> Steps:
        def plan() -> Steps:
            rows = steps_that_fit(batch_size, x.shape[1:]) * batch_size
            samples = zeros_on(self.device, (rows, *x.shape[1:]), x.dtype)
            return Steps(self.workplace, Stock(samples), batch_size, Mode())

        return self._predicting.get((batch_size, x.dtype), plan)


def labelled(values: Mapping[str, Array], model: Model) -> dict[str, np.ndarray]:
    """Parameters and statistics under their names in a checkpoint."""
    prefixes = dict.fromkeys(STATISTICS, _STATISTIC)
    return {
        prefixes.get(model.parameters[name].role, _PARAMETER) + name: _plain(array)
        for name, array in values.items()
    }


def values_in(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """The inverse of `labelled`."""
    return _without(_PARAMETER, arrays) | _without(_STATISTIC, arrays)


def _plain(array: Array) -> np.ndarray:
    return np.ascontiguousarray(to_host(array))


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
        write(target, sources[name])
