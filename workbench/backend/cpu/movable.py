"""Programs that are planned once, on stand-ins, and then run on any arrays of the same layouts."""

import functools
import math
import mmap
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.cpu.native.team import Replay
from workbench.backend.cpu.program import CpuProgram
from workbench.backend.limits import require_room, usable_cpus
from workbench.backend.memory import allocate

_CACHE_LINE = 64
_SCRATCH = -1  # in place of the number of an array

# glibc hands freed memory back to the system, and so takes a page fault for most new arrays, until
# it has seen a large block freed. See M_MMAP_THRESHOLD in mallopt(3).
np.empty(1 << 24, np.uint8)

Run = Callable[..., None]
"""Takes an array for each stand-in that had been made, in their order."""


class _Region(NamedTuple):
    """The addresses of a stand-in, and where they move: into which array, and how far."""

    start: int
    end: int
    array: int
    offset: int


class _Scratch:
    """All these programs share it, as the threads run only one at a time."""

    memory = allocate(np, 0, np.uint8)

    @classmethod
    def at_least(cls, nbytes: int) -> Array:
        if len(memory := cls.memory) < nbytes:  # another thread may replace it at any time
            require_room([nbytes], np.uint8)
            cls.memory = memory = allocate(np, nbytes, np.uint8)
        return memory


class Movable:
    """Add kernels on stand-ins to `program`, and `finish` it. It is that program's pool, too."""

    def __init__(self) -> None:
        self._regions: list[_Region] = []
        self._arrays, self._tops = 0, [0]
        self.nbytes = 0
        """Of the tables that its finished programs hold."""
        self._begin()

    def stand_in(self, shape: Shape, dtype: Any, strides: Shape | None = None) -> Array:
        self._arrays += 1
        return self._placed(self._arrays - 1, 0, shape, np.dtype(dtype), strides)

    def take(self, size: int, dtype: Any) -> Array:
        require_room([size], dtype)
        block = self._placed(_SCRATCH, self._tops[-1], (size,), np.dtype(dtype), None)
        self._tops.append(self._tops[-1] + math.ceil(block.nbytes / _CACHE_LINE) * _CACHE_LINE)
        self._scratch_bytes = max(self._scratch_bytes, self._tops[-1])
        return block

    def give_back(self, block: Array) -> None:
        self._tops.pop()

    def finish(self) -> Run | None:
        """None if some kernel is not native. Another program then begins, on the same stand-ins."""
        calls, threads = self.program.native_calls(), self.program.threads
        scratch_bytes = self._scratch_bytes
        self._begin()
        if not calls:
            return None
        self.nbytes += sum({id(t): t.nbytes for call, _ in calls for t in call.tables()}.values())
        starts, ends, arrays, offsets = np.array(sorted(self._regions), np.int64).T
        arrays[arrays == _SCRATCH] = self._arrays
        moves = [np.empty((0, 3), np.int64)]
        for words in (call.memory for call, _ in calls):
            regions = np.searchsorted(starts, words, side="right") - 1
            (places,) = np.nonzero((regions >= 0) & (words < ends[regions]))
            own = regions[places]
            distances = words[places] - starts[own] + offsets[own]
            moves.append(np.stack([words.ctypes.data + 8 * places, arrays[own], distances], 1))
        replay = Replay(calls, threads, np.concatenate(moves)).__call__

        def run(*arrays: Array) -> None:
            arrays += (_Scratch.at_least(scratch_bytes),)
            replay(id(arrays))

        return run

    def _begin(self) -> None:
        self.program, self._scratch_bytes = CpuProgram(usable_cpus(), self), 0

    def _placed(self, array: int, offset: int, shape: Shape, dtype: Any, strides: Any) -> Array:
        nbytes = math.prod(shape) * dtype.itemsize
        if strides is not None:
            nbytes = sum((n - 1) * s for n, s in zip(shape, strides, strict=True)) + dtype.itemsize
        memory = _untouched(len(self._regions), max(nbytes, mmap.PAGESIZE).bit_length())
        result = np.ndarray(shape, dtype, memory, 0, strides)
        self._regions.append(_Region(start := result.ctypes.data, start + nbytes, array, offset))
        return result


@functools.cache
def _untouched(number: int, bits: int) -> mmap.mmap:
    """Addresses that nothing else has. They take no memory, as nothing is ever written there."""
    return mmap.mmap(-1, 1 << bits)
