"""Records kernel calls, then gives their buffers memory and turns them into programs."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, ParamSpec

import numpy as np

from workbench.backend.arrays import Array, Shape, lay_out
from workbench.backend.devices import Device, library_for, new_pool, new_program
from workbench.backend.memory import Pool
from workbench.backend.program import Kernel, Program
from workbench.ops.plan import Mode

P = ParamSpec("P")

_Call = tuple[Kernel, tuple[Any, ...]]

_SCRATCH_COPIES = 3  # of the largest buffer: what a kernel may need for padding and temporaries


@dataclass(frozen=True, eq=False)
class Buffer:
    """Stands for an array until the trace knows how long each one is needed."""

    shape: Shape


class _Claim(NamedTuple):
    """A block that is only counted."""

    size: int
    dtype: Any


class Trace:
    """A `Plan` that records."""

    def __init__(self, device: Device, dtype: Any, mode: Mode) -> None:
        self.mode = mode
        self.seed: Array = None
        """Made for the first operator that needs noise. Give it a new number before each pass."""
        self._device, self._dtype = device, np.dtype(dtype)
        self._phases: list[list[_Call]] = [[]]
        self._noisy_layers = itertools.count()

    def empty(self, shape: Shape) -> Array:
        return Buffer(shape)

    def launch(self, kernel: Callable[P, None], *args: P.args, **kwargs: P.kwargs) -> None:
        self._phases[-1].append((partial(kernel, **kwargs) if kwargs else kernel, args))

    def noise(self) -> tuple[Array, int]:
        if self.seed is None:
            self.seed = library_for(self._device).zeros(1, np.int64)
        return self.seed, next(self._noisy_layers)

    def next_phase(self) -> None:
        """Later calls form another program, which may be run repeatedly after this one."""
        self._phases.append([])

    def build(self, threads: int | None = None, pool: Pool | None = None) -> list[Program]:
        """One program per phase. Traces of one phase that never run at once may share a `pool`."""
        pool = pool or new_pool(self._device)
        programs = [new_program(self._device, pool, threads) for _ in self._phases]
        for phase, (kernel, args), blocks in self._with_memory(pool):
            arrays = (lay_out(blocks[a], a.shape) if isinstance(a, Buffer) else a for a in args)
            programs[phase].add(kernel, *arrays)
        return programs

    def nbytes(self) -> int:
        """About how much memory `build` would take."""
        sizes = [0]

        def claim(size: int, dtype: Any) -> _Claim:
            sizes.append(size)
            return _Claim(size, dtype)

        for _ in self._with_memory(Pool(claim)):
            pass
        return (sum(sizes) + _SCRATCH_COPIES * max(sizes)) * int(self._dtype.itemsize)

    def _with_memory(self, pool: Pool) -> Iterator[tuple[int, _Call, dict[Buffer, Array]]]:
        """Each call, with a block for each of its buffers. A block is reused after its last."""
        blocks: dict[Buffer, Array] = {}
        releases = self._releases()
        for phase, calls in enumerate(self._phases):
            for position, call in enumerate(calls):
                for buffer in call[1]:
                    if isinstance(buffer, Buffer) and buffer not in blocks:
                        blocks[buffer] = pool.take(math.prod(buffer.shape), self._dtype)
                yield phase, call, blocks
                for buffer in releases.get((phase, position), ()):
                    pool.give_back(blocks[buffer])

    def _releases(self) -> dict[tuple[int, int], list[Buffer]]:
        """The buffers that each call is the last to use. Those that cross phases stay."""
        first_phase: dict[Buffer, int] = {}
        last_use: dict[Buffer, tuple[int, int]] = {}
        for phase, calls in enumerate(self._phases):
            for position, (_, args) in enumerate(calls):
                for buffer in (arg for arg in args if isinstance(arg, Buffer)):
                    first_phase.setdefault(buffer, phase)
                    last_use[buffer] = phase, position
        releases: dict[tuple[int, int], list[Buffer]] = {}
        for buffer, call in last_use.items():
            if call[0] == first_phase[buffer]:
                releases.setdefault(call, []).append(buffer)
        return releases
