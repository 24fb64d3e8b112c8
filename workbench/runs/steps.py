"""Planned steps over batches of one size, many of which run in one replay."""

import math

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.devices import as_device, library_for
from workbench.backend.reference import movement
from workbench.graph.passes import ForwardPass
from workbench.graph.trace import Trace
from workbench.runs.config import Config
from workbench.runs.model import Model
from workbench.runs.parameters import Parameters
from workbench.runs.updates import MOST_STEPS, Update

_TABLE_VALUES = 1 << 20


def steps_that_fit(batch_size: int, sample_shape: tuple[int, ...]) -> int:
    """How many steps' worth of such samples a table of modest size holds."""
    return max(1, min(MOST_STEPS, _TABLE_VALUES // (batch_size * math.prod(sample_shape))))


class Steps:
    """Gathers a batch from `samples` and predicts; given labels and an update, also learns."""

    def __init__(
        self,
        model: Model,
        parameters: Parameters,
        config: Config,
        samples: Array,
        scale: float,
        batch_size: int,
        learning: tuple[Array, Update] | None = None,
    ) -> None:
        device = as_device(config.device)
        xp, trace = library_for(device), Trace(device, np.float32)
        self.samples = samples
        self.capacity = steps_that_fit(batch_size, (model.outputs,))
        self._cursor = xp.zeros(1, np.int64)
        self._rows = xp.zeros((self.capacity, batch_size), np.int64)
        self._probabilities = xp.zeros((self.capacity, batch_size, model.outputs), np.float32)

        rows = xp.zeros(batch_size, np.int64)
        batch, labels = trace.empty((batch_size, *model.input_shape)), trace.empty((batch_size,))
        trace.launch(movement.read_row, rows, self._rows, self._cursor)
        trace.launch(movement.gather, batch, samples, rows, scale)
        inputs = {model.input_name: batch, model.label_name: labels}
        forward = ForwardPass(trace, model.heads, parameters.values | inputs)
        trace.launch(movement.write_row, self._probabilities, forward.outputs[0], self._cursor)
        if learning is not None:
            all_labels, update = learning
            trace.launch(movement.gather, labels, all_labels, rows, 1.0)
            forward.backward(parameters.gradients, [None])
            update.launch(trace, self._cursor)
        trace.launch(movement.advance, self._cursor)
        (self._program,) = trace.build(config.threads)
        self._program.run(0)  # loads the last kernels now, so that no step is timed with that

    def run(self, rows: np.ndarray) -> np.ndarray:
        """Take one step for each batch in `rows`, at most `capacity`. The probabilities that
        come back are valid until the next call."""
        steps = len(rows) // self._rows.shape[1]
        self._rows[:steps] = rows.reshape(steps, -1)
        self._cursor[0] = 0
        self._program.run(steps)
        return np.asarray(self._probabilities[:steps].reshape(len(rows), -1))
