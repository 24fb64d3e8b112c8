"""Planned steps over batches of one size, many of which run in one replay."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.devices import library_for
from workbench.backend.memory import Pool
from workbench.backend.program import Program
from workbench.backend.reference import movement
from workbench.graph.passes import ForwardPass
from workbench.graph.trace import Trace
from workbench.ops.plan import Mode
from workbench.runs.config import Config
from workbench.runs.model import SAMPLE_WEIGHTS, Model
from workbench.runs.parameters import Parameters
from workbench.runs.updates import MOST_STEPS, Update

_TABLE_VALUES = 1 << 20


@dataclass(frozen=True)
class Workplace:
    """What all plans of one learner share. They take turns, so that includes their memory."""

    model: Model
    parameters: Parameters
    config: Config
    pool: Pool

    def new_trace(self, mode: Mode) -> Trace:
        return Trace(self.config.first_device, np.float32, mode)

    def build(self, trace: Trace) -> Program:
        (program,) = trace.build(self.config.threads, self.pool)
        program.run(0)  # loads the last kernels now, so that no step is timed with that
        return program


@dataclass(frozen=True)
class Lesson:
    """Each sample's label and weight. Without an `update`, steps only add to the gradients."""

    labels: Array
    weights: Array | None
    update: Update | None
    share: float = 1.0  # of the whole batch


def steps_that_fit(batch_size: int, sample_shape: tuple[int, ...]) -> int:
    """How many steps' worth of such samples a table of modest size holds."""
    return max(1, min(MOST_STEPS, _TABLE_VALUES // (batch_size * math.prod(sample_shape))))


class Steps:
    """Gathers a batch from `samples` and predicts; given a lesson, also learns."""

    def __init__(
        self,
        place: Workplace,
        samples: Array,
        batch_size: int,
        mode: Mode,
        lesson: Lesson | None = None,
    ) -> None:
        model, trace = place.model, place.new_trace(mode)
        xp = library_for(place.config.first_device)
        self.samples = samples
        self.capacity = min(
            steps_that_fit(batch_size, (model.outputs,)), len(samples) // batch_size
        )
        self._cursor = xp.zeros(1, np.int64)
        self._rows = xp.zeros((self.capacity, batch_size), np.int64)
        self._outputs = xp.zeros((self.capacity, batch_size, model.outputs), np.float32)

        rows = xp.zeros(batch_size, np.int64)
        inputs = {
            name: trace.empty(shape) for name, shape in model.batch_shapes(batch_size).items()
        }
        trace.launch(movement.read_row, rows, self._rows, self._cursor)
        batch, scaling = (inputs[model.input_name], samples, rows), model.data.scaling
        if scaling.is_one_factor:
            trace.launch(movement.gather, *batch, scaling.scale)
        else:
            trace.launch(movement.gather_centred, *batch, *scaling.terms(samples.shape[1:]))
        heads = list(model.heads)
        if lesson is not None:
            trace.launch(movement.gather, inputs[model.label_name], lesson.labels, rows, 1.0)
            heads = model.training_heads(lesson.weights is not None, lesson.share)
            if lesson.weights is not None:
                inputs[SAMPLE_WEIGHTS] = trace.empty((batch_size, 1))
                trace.launch(movement.gather, inputs[SAMPLE_WEIGHTS], lesson.weights, rows, 1.0)
        forward = ForwardPass(trace, heads, place.parameters.values | inputs)
        trace.launch(movement.write_row, self._outputs, forward.outputs[0], self._cursor)
        if lesson is not None:
            gradients = place.parameters.gradients
            forward.backward(gradients, [None], accumulate=() if lesson.update else gradients)
            if lesson.update:
                lesson.update.launch(trace, self._cursor)
        trace.launch(movement.advance, self._cursor)
        self._seed = trace.seed
        if self._seed is not None:
            trace.launch(movement.advance, self._seed)
        self._program = place.build(trace)

    def run(self, rows: np.ndarray, seed: int) -> np.ndarray:
        """Take one step for each batch in `rows`, at most `capacity`, with noise from `seed`
        upwards. The outputs that come back are valid until the next call."""
        steps = len(rows) // self._rows.shape[1]
        self._rows[:steps] = rows.reshape(steps, -1)
        self._cursor[0] = 0
        if self._seed is not None:
            self._seed[0] = seed
        self._program.run(steps)
        return np.asarray(self._outputs[:steps].reshape(len(rows), -1))


class PiecewiseSteps:
    """Adds up the gradients of a batch's pieces, and then updates once."""

    capacity = 1

    def __init__(self, place: Workplace, samples: Array, sizes: list[int], lesson: Lesson) -> None:
        mode, self._sizes = place.parameters.training_mode, sizes
        self._gradients = place.parameters.flat_gradients
        self._pieces = {
            size: Steps(
                place, samples, size, mode, replace(lesson, update=None, share=size / sum(sizes))
            )
            for size in dict.fromkeys(sizes)
        }
        trace = place.new_trace(mode)
        if lesson.update:
            lesson.update.launch(trace, library_for(place.config.first_device).zeros(1, np.int64))
        self._update = place.build(trace)

    def run(self, rows: np.ndarray, seed: int) -> np.ndarray:
        self._gradients[...] = 0
        pieces = np.split(rows, list(accumulate(self._sizes[:-1])))
        outputs = [
            self._pieces[len(piece)].run(piece, piece_seed).copy()
            for piece_seed, piece in enumerate(pieces, seed * len(pieces))
        ]
        self._update.run()
        return np.concatenate(outputs)
