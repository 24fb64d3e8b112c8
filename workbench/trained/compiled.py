"""A graph compiled for one batch size, so that one call takes many batches through it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.devices import Device, using, zeros_on
from workbench.backend.memory import Pool
from workbench.backend.program import Precision, Program
from workbench.backend.reference import movement
from workbench.backend.transfers import to_device, write
from workbench.data.preprocess.scaling import Scaling
from workbench.graph.node import Value, variable_roles
from workbench.graph.passes import ForwardPass
from workbench.graph.trace import Trace
from workbench.ops.plan import Mode

MOST_STEPS = 256
"""The most batches that one call takes."""

_TABLE_VALUES = 1 << 20


@dataclass(frozen=True)
class Workplace:
    """A network's `values` on a device. Plans that take turns may share a `pool` of memory."""

    device: Device
    values: Mapping[str, Array]
    pool: Pool | None = None
    threads: int | None = None
    precision: Precision = "float32"

    def new_trace(self, mode: Mode) -> Trace:
        return Trace(self.device, np.float32, mode)

    def build(self, trace: Trace) -> Program:
        (program,) = trace.build(self.threads, self.pool, self.precision)
        program.run(0)  # loads the last kernels now, so that no step is timed with that
        return program


class Variable(NamedTuple):
    """How a graph gets the rows of an array: as samples of `shape`, and scaled or as indices."""

    shape: Shape
    scaling: Scaling = Scaling()
    indexes: int | None = None  # how many rows, if it holds indices

    def dtype_for(self, raw: np.dtype) -> np.dtype:
        """That of the array to gather from. Bytes are converted on the way."""
        return np.dtype(np.int64 if self.indexes else raw if raw == np.uint8 else np.float32)


def steps_that_fit(batch_values: int) -> int:
    """How many batches of so many values a table of modest size holds."""
    return max(1, min(MOST_STEPS, _TABLE_VALUES // max(batch_values, 1)))


class CompiledPass:
    """For each batch, it gathers the `variables` from their `arrays`, computes `heads`, and puts
    those into tables. A cursor tells its kernels which batch it is at. Without `arrays` there is
    one batch, which lies among the values of its `place`."""

    def __init__(
        self,
        place: Workplace,
        heads: Sequence[Value],
        variables: Mapping[str, Variable],
        arrays: Mapping[str, Array],
        batch_size: int,
        mode: Mode,
    ) -> None:
        self.arrays, self._place, trace = arrays, place, place.new_trace(mode)
        most = min(MOST_STEPS, min(map(len, arrays.values()), default=batch_size) // batch_size)
        self._cursor = zeros_on(place.device, 1, np.int64)
        self._rows = zeros_on(place.device, (most, batch_size), np.int64)
        with using(place.device):
            trace.launch(movement.read_row, rows := self._rows[0].copy(), self._rows, self._cursor)
            batch = {n: self._gather(trace, variables[n], a, rows) for n, a in arrays.items()}
            known, used = {**place.values, **batch}, variable_roles(heads)
            forward = ForwardPass(trace, heads, {n: a for n, a in known.items() if n in used})
            kept = self._kept(forward)
            self.capacity = min(most, steps_that_fit(sum(math.prod(a.shape) for a in kept)))
            self._tables = [
                zeros_on(place.device, (self.capacity, *a.shape), a.dtype) for a in kept
            ]
            for table, output in zip(self._tables, kept, strict=True):
                trace.launch(movement.write_row, table, output, self._cursor)
            self._finish(trace, forward)
        trace.launch(movement.advance, self._cursor)
        if trace.seed is not None:
            trace.launch(movement.advance, trace.seed)
        self._seed, self._program = trace.seed, place.build(trace)

    def run(self, rows: Array, seed: int) -> list[Array]:
        """Take each batch in `rows`, at most `capacity`, with noise from `seed` upwards. The
        outputs that come back are on the device, and valid until the next call."""
        steps = len(rows) // self._rows.shape[1]
        write(self._rows[:steps], rows.reshape(steps, -1))
        write(self._cursor, 0)
        if self._seed is not None:
            write(self._seed, seed)
        self._program.run(steps)
        return [table[:steps].reshape(-1, *table.shape[2:]) for table in self._tables]

    def _kept(self, forward: ForwardPass) -> list[Array]:
        """The outputs that `run` returns."""
        return forward.outputs

    def _finish(self, trace: Trace, forward: ForwardPass) -> None:
        """Launch whatever follows the forward pass of each batch."""

    def _gather(self, trace: Trace, variable: Variable, array: Array, rows: Array) -> Array:
        shape, scaling = (len(rows), *variable.shape), variable.scaling
        if variable.indexes:
            trace.launch(movement.take, batch := trace.empty(shape, np.int64), array, rows)
        elif scaling.is_one_factor:
            trace.launch(movement.gather, batch := trace.empty(shape), array, rows, scaling.scale)
        else:
            terms = (to_device(t, self._place.device) for t in scaling.terms(array.shape[1:]))
            trace.launch(movement.gather_centred, batch := trace.empty(shape), array, rows, *terms)
        return batch
