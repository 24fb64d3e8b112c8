"""Records kernel calls, then gives their buffers memory and turns them into programs."""

import itertools
from collections.abc import Callable
from functools import partial
from typing import Any, ParamSpec

import numpy as np

from workbench.backend.arrays import Array, Shape, lay_out
from workbench.backend.devices import Device, new_pool, using, zeros_on
from workbench.backend.launching import new_program
from workbench.backend.memory import Pool
from workbench.backend.program import Precision, Program
from workbench.graph.calls import Buffer, Call
from workbench.graph.fusion import fused
from workbench.graph.lifetimes import Lifetime, lifetimes
from workbench.ops.plan import Mode

P = ParamSpec("P")

_SCRATCH_COPIES = 3  # of the largest buffer: what a kernel may need for padding and temporaries


class Trace:
    """A `Plan` that records. `dtype` is that of the buffers for which no other is asked."""

    def __init__(self, device: Device, dtype: Any, mode: Mode) -> None:
        self.mode = mode
        self.seed: Array = None
        """Made for the first operator that needs noise. Give it a new number before each pass."""
        self._device, self._dtype = device, np.dtype(dtype)
        self._calls: list[Call] = []
        self._phase = 0
        self._noisy_layers = itertools.count()

    def empty(self, shape: Shape, dtype: Any = None) -> Array:
        return Buffer(shape, self._dtype if dtype is None else np.dtype(dtype))

    def launch(self, kernel: Callable[P, None], *args: P.args, **kwargs: P.kwargs) -> None:
        self._calls.append(Call(partial(kernel, **kwargs) if kwargs else kernel, args, self._phase))

    def noise(self) -> tuple[Array, int]:
        if self.seed is None:
            self.seed = zeros_on(self._device, 1, np.int64)
        return self.seed, next(self._noisy_layers)

    def next_phase(self) -> None:
        """Later calls form another program, which may be run repeatedly after this one."""
        self._phase += 1

    def build(
        self, threads: int | None = None, pool: Pool | None = None, precision: Precision = "float32"
    ) -> list[Program]:
        """One program per phase. Traces of one phase that never run at once may share a `pool`."""
        pool, schedule = pool or new_pool(self._device), lifetimes(fused(self._calls))
        programs = [
            new_program(self._device, pool, threads, precision) for _ in range(self._phase + 1)
        ]
        blocks: dict[Buffer, Array] = {}
        with using(self._device):
            pool.reserve(self._nbytes(schedule))
            for call, born, dying in schedule:
                blocks |= {buffer: pool.take(buffer.size, buffer.dtype) for buffer in born}
                arrays = (
                    lay_out(blocks[a], a.shape) if isinstance(a, Buffer) else a for a in call.args
                )
                programs[call.phase].add(call.kernel, *arrays)
                for buffer in dying:
                    pool.give_back(blocks[buffer])
        return programs

    def nbytes(self) -> int:
        """About how much memory `build` would take."""
        return self._nbytes(lifetimes(fused(self._calls)))

    def _nbytes(self, schedule: list[Lifetime]) -> int:
        alive = peak = largest = 0
        for _, born, dying in schedule:
            alive += sum(buffer.nbytes for buffer in born)
            peak, largest = max(peak, alive), max([largest, *(buffer.nbytes for buffer in born)])
            alive -= sum(buffer.nbytes for buffer in dying)
        return peak + _SCRATCH_COPIES * largest
