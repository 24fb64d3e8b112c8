"""`Learner`: a model with its parameters and optimizer state. It trains, and predicts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cuda_runtime import release_memory
from workbench.backend.devices import Device, cpu
from workbench.backend.randomness import draw_seed
from workbench.backend.transfers import copy_to, to_host, write
from workbench.data.batches import row_ranges
from workbench.data.dataset import Samples, Split
from workbench.data.iterators.loaders import LOADERS
from workbench.metrics.scoreboard import Scoreboard
from workbench.ops.operator import STATISTICS
from workbench.runs.errors import RunError
from workbench.runs.model.graph import FEATURES, Model
from workbench.runs.model.initialization import starting_values
from workbench.runs.model.memory import check_memory
from workbench.runs.model.param_groups import trainable
from workbench.runs.model.parts import Parts
from workbench.runs.state.changes import PLACING
from workbench.runs.state.config import Config
from workbench.runs.state.corrections import CORRECTIONS, relabelled
from workbench.runs.state.manifest import Manifest
from workbench.runs.state.rng import NOISE, stream
from workbench.runs.step.compiled_step import CompiledStep
from workbench.runs.step.data_parallel import PiecewiseStep
from workbench.runs.step.feed import Batches, FeatureFeed, Feed, Resident, Staged, resident
from workbench.runs.step.frozen import FrozenStart
from workbench.runs.step.optimizer_step import ClippedUpdate, Update, swap_optimizer, update_for
from workbench.runs.step.parameters import Parameters
from workbench.trained.predictor import Predictor

Arrays = Mapping[str, np.ndarray]

_PARAMETER, _STATISTIC, _OPTIMIZER_STATE = "arg:", "aux:", "opt:"

_SMALLEST_PREDICTION_BATCH = 64
# The settings that plans depend on.
_PLANNED = "frozen", "groups", "clip_norm", *PLACING, *CORRECTIONS


class Outcome(NamedTuple):
    """Of training on some `batches`. `outputs` and `arrays` are on the first device."""

    batches: Batches
    outputs: Array
    staged: Staged
    arrays: Mapping[str, Array]
    split_size: int


class Learner:
    """It holds the `saved` arrays of a checkpoint, or else starts from the seed.

    Each part is made when it is first needed. A run can thus be read while a block is missing or
    the GPU is full, and predicts even where its optimizer is not registered.
    """

    def __init__(
        self, manifest: Manifest, parts: Parts, model: Callable[[], Model], saved: Arrays | None
    ) -> None:
        self.manifest, self.config, self.parts = manifest, manifest.config, parts
        self.device, self._model, self._saved = self.config.devices[0], model, dict(saved or {})
        self._first_seed = draw_seed(stream(self.config.seed, NOISE))
        self._parameters: Parameters | None = None
        self._update: Update | None = None
        self._forget_plans()

    def _forget_plans(self) -> None:
        self._steps: dict[int, CompiledStep | PiecewiseStep] = {}
        self._feed: Feed | None = None
        self._kept: list[Resident | None] = []
        self._predictors: dict[Model, Predictor] = {}
        vars(self).pop("_frozen", None)
        self._replicas: dict[Device, Parameters] = {}

    @property
    def model(self) -> Model:
        return self._model()

    @property
    def parameters(self) -> Parameters:
        if self._parameters is None:
            parameters = Parameters(self.model, self.config, self.device)
            values = values_in(self._saved) or starting_values(self.model, self.config, {})
            _copy_all(parameters.values, values)
            self._parameters = parameters
            self._saved = {n: a for n, a in self._saved.items() if n.startswith(_OPTIMIZER_STATE)}
        return self._parameters

    def arrays(self) -> Arrays:
        """Everything that a checkpoint holds. From the CPU, it is not copied."""
        if self._parameters is None and self._saved:
            return self._saved
        state = {} if self._update is None else self._update.state
        optimizer = {_OPTIMIZER_STATE + name: _plain(a) for name, a in state.items()}
        return labelled(self.parameters.values, self.model) | self._saved | optimizer

    def params(self) -> dict[str, np.ndarray]:
        """Copies of the parameters and statistics."""
        is_waiting = self._parameters is None and self._saved
        values = values_in(self._saved) if is_waiting else self.parameters.values
        return {name: copy_to(array, cpu()) for name, array in values.items()}

    def another(self, config: Config, saved: Arrays | None) -> "Learner":
        """One for the same model, with other settings and arrays."""
        return Learner(replace(self.manifest, config=config), self.parts, self._model, saved)

    def check(self, config: Config) -> None:
        """Raise if it could not learn with these settings."""
        trainable(self.model, config)
        self.parts.new_optimizer(config)

    def with_config(self, config: Config) -> "Learner":
        """What goes on from here with other settings: this learner if its plans can stay."""
        if self._parameters is None:
            return self.another(config, self._saved)
        update = self._ready_update()
        is_alike = all(getattr(config, name) == getattr(self.config, name) for name in _PLANNED)
        if is_alike and swap_optimizer(update, self.parts.new_optimizer(config), self.parameters):
            self.manifest, self.config = replace(self.manifest, config=config), config
            return self
        successor = self.another(config, labelled(self.parameters.values, self.model))
        for name, array in successor._ready_update().state.items():
            write(array, update.state.get(name, array))  # momentum may bring state, or end it
        return successor

    def rate_at(self, step: int) -> float:
        """The learning rate of that step, after any schedule."""
        return float(self._ready_update().optimizer._rate_at(step))

    def scoreboard(self) -> Scoreboard:
        return self.parts.scoreboard(self.manifest)

    def train(self, split: Split, batches: Batches) -> Outcome:
        """Take a step for each batch. On a GPU, that is only queued."""
        step = self.compiled_step(split, batches.size)
        assert self._feed is not None
        staged = self._feed.stage(batches)
        rescale, alike = self._rescale(batches.size), len(batches.rest) // batches.size
        self._ready_update().prepare(batches.step, batches.count, rescale, alike)
        (outputs,) = step.run(staged.rows, self._first_seed + batches.step)
        return Outcome(batches, outputs, staged, self._feed.arrays[self.device], len(split))

    def has_compiled_step(self, batch_size: int) -> bool:
        return batch_size in self._steps

    def compiled_step(self, split: Split, batch_size: int) -> CompiledStep | PiecewiseStep:
        if batch_size not in self._steps:
            clipping = self.config.clip_norm, self._rescale(batch_size)
            update = ClippedUpdate(self._ready_update(), self.parameters.flat_gradients, *clipping)
            self._feed = self._feed or self._new_feed(relabelled(split, self.config))
            model, arrays = self._feed.model, self._feed.arrays
            if len(pieces := self.config.pieces(batch_size)) > 1:
                replicas = {device: self._replica_on(device) for device, _ in pieces}
                self._steps[batch_size] = PiecewiseStep(model, replicas, arrays, pieces, update)
            else:
                self._steps[batch_size] = CompiledStep.of(
                    model, self.parameters, arrays[self.device], batch_size, update
                )
        return self._steps[batch_size]

    def outputs(self, samples: Mapping[str, Samples]) -> Iterator[np.ndarray]:
        """The network's, for some of the raw `samples` at a time."""
        frozen, x = self._frozen, next(iter(samples.values()))
        if frozen and frozen.keeps(x):
            for rows in row_ranges(len(x), self.predicting_size):
                yield from self._outputs(frozen.rest, {FEATURES: frozen.features(x, rows)})
        else:
            on_device = {id(kept.source): kept.array for kept in self._kept if kept}
            yield from self._outputs(
                self.model, {n: on_device.get(id(x), x) for n, x in samples.items()}
            )

    def all_outputs(self, samples: Mapping[str, Samples]) -> np.ndarray:
        none = np.zeros((0, *self.model.output_shape), np.float32)
        return np.concatenate([none, *self.outputs(samples)])

    @cached_property
    def predicting_size(self) -> int:
        """Predicting keeps few values, so it has room for more samples than training."""
        _, piece = self.config.pieces(self.config.batch_size)[0]
        return max(piece, min(8 * piece, _SMALLEST_PREDICTION_BATCH))

    def keep_on_device(self, split: Split) -> None:
        """Have samples that `outputs` will often get stay there, if they fit."""
        self._kept = [resident(x, self.device) for x in split._inputs.values()]

    def keep_features(self, split: Split) -> bool:
        """Have frozen layers see each of its samples only once, if that is possible."""
        return bool(split._is_fixed and self._frozen and self._frozen.keep(split._x))

    def release_plans(self) -> None:
        """Free the working memory of a run that has come to rest."""
        self._forget_plans()
        if self._parameters is not None:
            self._parameters.release_memory()
            for device in self.config.devices:
                if device.device_type == "gpu":
                    release_memory(device.device_id)

    @cached_property
    def _frozen(self) -> FrozenStart | None:
        return FrozenStart.of(self.model, self.config, self.parameters.place)

    def _new_feed(self, split: Split) -> Feed:
        needed = check_memory(self.model, self.config, None)  # the machine may be another by now
        if not LOADERS.build(self.config.loader).augmentation and self.keep_features(split):
            assert self._frozen is not None
            return FeatureFeed(split, self._frozen, self.manifest, needed)
        return Feed(split, self.model, self.manifest, needed)

    def _outputs(self, model: Model, samples: Mapping[str, Samples]) -> Iterator[np.ndarray]:
        if model not in self._predictors:
            place, size = self.parameters.place, self.predicting_size
            self._predictors[model] = Predictor(model.forward, place, size)
        return (output for (output,) in self._predictors[model].outputs(samples, self._first_seed))

    def _rescale(self, batch_size: int) -> float:
        return 1 / batch_size if self.config.reduction == "mean" else 1.0

    def _replica_on(self, device: Device) -> Parameters:
        if device != self.device and device not in self._replicas:
            self._replicas[device] = Parameters(self.model, self.config, device)
        return self._replicas.get(device) or self.parameters

    def _ready_update(self) -> Update:
        if self._update is None:
            update = update_for(self.parts.new_optimizer(self.config), self.parameters)
            if self._saved:
                _copy_all(update.state, _without(_OPTIMIZER_STATE, self._saved))
            self._update, self._saved = update, {}
        return self._update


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
