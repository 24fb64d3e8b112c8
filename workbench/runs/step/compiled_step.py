"""Planned steps over batches of one size, many of which run in one replay."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.devices import Device, library_for, using
from workbench.backend.memory import Pool
from workbench.backend.program import Program
from workbench.backend.reference import movement
from workbench.backend.transfers import to_device, write
from workbench.graph.passes import ForwardPass
from workbench.graph.trace import Trace
from workbench.ops.plan import Mode
from workbench.runs.model.graph import SAMPLE_WEIGHTS, Model
from workbench.runs.state.config import Config
from workbench.runs.step.optimizer_step import MOST_STEPS, Update
from workbench.runs.step.parameters import Parameters

_TABLE_VALUES = 1 << 20


@dataclass(frozen=True)
class Workplace:
    """What a learner's plans on one device share. They take turns, so that includes memory."""

    model: Model
    parameters: Parameters
    config: Config
    pool: Pool

    @property
    def device(self) -> Device:
        return self.parameters.device

    def new_trace(self, mode: Mode) -> Trace:
        return Trace(self.device, np.float32, mode)

    def build(self, trace: Trace) -> Program:
        (program,) = trace.build(self.config.threads, self.pool, self.config.tf32)
        program.run(0)  # loads the last kernels now, so that no step is timed with that
        return program


class Stock(NamedTuple):
    """What a plan gathers from. `weights` are those of the samples' classes."""

    samples: Array
    labels: Array = None
    weights: Array = None


@dataclass(frozen=True)
class Lesson:
    """Without an `update`, steps only add to the gradients."""

    update: Update | None
    share: float = 1.0  # of the whole batch


def steps_that_fit(batch_size: int, sample_shape: tuple[int, ...]) -> int:
    """How many steps' worth of such samples a table of modest size holds."""
    return max(1, min(MOST_STEPS, _TABLE_VALUES // (batch_size * math.prod(sample_shape))))


class Steps:
    """Gathers a batch from `stock` and predicts; given a lesson, also learns."""

    def __init__(
        self,
        place: Workplace,
        stock: Stock,
        batch_size: int,
        mode: Mode,
        lesson: Lesson | None = None,
    ) -> None:
        outputs, xp = place.model.outputs, library_for(place.device)
        self.samples = stock.samples
        self.capacity = min(steps_that_fit(batch_size, (outputs,)), len(self.samples) // batch_size)
        with using(place.device):
            self._cursor = xp.zeros(1, np.int64)
            self._rows = xp.zeros((self.capacity, batch_size), np.int64)
            self._outputs = xp.zeros((self.capacity, batch_size, outputs), np.float32)
            self._launch(trace := place.new_trace(mode), place, stock, lesson)
        self._seed, self._program = trace.seed, place.build(trace)

    def run(self, rows: Array, seed: int) -> Array:
        """Take one step for each batch in `rows`, at most `capacity`, with noise from `seed`
        upwards. The outputs that come back are on the device, and valid until the next call."""
        steps = len(rows) // self._rows.shape[1]
        write(self._rows[:steps], rows.reshape(steps, -1))
        write(self._cursor, 0)
        if self._seed is not None:
            write(self._seed, seed)
        self._program.run(steps)
        return self._outputs[:steps].reshape(len(rows), -1)

    def _launch(self, trace: Trace, place: Workplace, stock: Stock, lesson: Lesson | None) -> None:
        model, rows = place.model, self._rows[0].copy()
        inputs = {name: trace.empty(shape) for name, shape in model.batch_shapes(len(rows)).items()}
        trace.launch(movement.read_row, rows, self._rows, self._cursor)
        batch, scaling = (inputs[model.input_name], stock.samples, rows), model.data.scaling
        if scaling.is_one_factor:
            trace.launch(movement.gather, *batch, scaling.scale)
        else:
            terms = (to_device(t, place.device) for t in scaling.terms(stock.samples.shape[1:]))
            trace.launch(movement.gather_centred, *batch, *terms)
        heads = list(model.heads)
        if lesson is not None:
            trace.launch(movement.gather, inputs[model.label_name], stock.labels, rows, 1.0)
            heads = model.training_heads(stock.weights is not None, lesson.share)
            if stock.weights is not None:
                inputs[SAMPLE_WEIGHTS] = trace.empty((len(rows), 1))
                trace.launch(movement.gather, inputs[SAMPLE_WEIGHTS], stock.weights, rows, 1.0)
        forward = ForwardPass(trace, heads, place.parameters.values | inputs)
        trace.launch(movement.write_row, self._outputs, forward.outputs[0], self._cursor)
        if lesson is not None:
            gradients = place.parameters.gradients
            forward.backward(gradients, [None], accumulate=() if lesson.update else gradients)
            if lesson.update:
                lesson.update.launch(trace, self._cursor)
        trace.launch(movement.advance, self._cursor)
        if trace.seed is not None:
            trace.launch(movement.advance, trace.seed)
