"""Memory that a plan hands out, takes back and hands out again."""

import itertools
from typing import Any, NamedTuple, Protocol

import numpy as np

from workbench.backend.arrays import Array

_CACHE_LINE = 64


def allocate(xp: Any, size: int, dtype: Any = np.float32) -> Array:
    """A flat array of zeros that starts on a cache line."""
    if xp is not np:
        return xp.zeros(size, dtype)
    nbytes = size * np.dtype(dtype).itemsize
    raw = np.zeros(nbytes + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + nbytes].view(dtype)


def for_reading(weight: np.ndarray) -> Array:
    """A float32 copy that products read with the least work: on a cache line, and if it is a
    convolution's, with its filters innermost, as they would be packed."""
    flat = allocate(np, weight.size)
    if weight.ndim == 4:
        filters, channels, *taps = weight.shape
        copy = flat.reshape(*taps, channels, filters).transpose(3, 2, 0, 1)
    else:
        copy = flat.reshape(weight.shape)
    copy[...] = weight
    return copy


class Lender(Protocol):
    """Where a program gets its scratch memory."""

    def take(self, size: int, dtype: Any) -> Array: ...

    def give_back(self, block: Array) -> None: ...


class _Extent(NamedTuple):
    chunk: int
    start: int
    end: int


class Pool:
    """Hands out pieces of large chunks. Neighbouring free pieces join again."""

    def __init__(self, xp: Any) -> None:
        self._xp = xp
        self._chunks: dict[int, Array] = {}
        self._numbers = itertools.count()
        self._free: list[_Extent] = []  # in order
        self._lent: dict[int, _Extent] = {}

    def reserve(self, nbytes: int) -> None:
        """Have so much free in one piece. On the CPU, only used pages take up memory.

        Idle chunks that are too small are let go, and so end with the plans that use them.
        """
        if not self._has_gap(nbytes):
            lent = {extent.chunk for extent in self._lent.values()}
            self._chunks = {n: chunk for n, chunk in self._chunks.items() if n in lent}
            self._free = [extent for extent in self._free if extent.chunk in lent]
            self._add_chunk(nbytes)

    def take(self, size: int, dtype: Any) -> Array:
        """A flat array with arbitrary contents, from the tightest gap that holds it."""
        nbytes = size * np.dtype(dtype).itemsize
        room = (nbytes // _CACHE_LINE + 1) * _CACHE_LINE
        if not self._has_gap(room):
            self._add_chunk(room)
        _, place = min((e - s, i) for i, (_, s, e) in enumerate(self._free) if e - s >= room)
        chunk, start, end = self._free[place]
        self._free[place : place + 1] = [_Extent(chunk, start + room, end)] * (end > start + room)
        block = self._chunks[chunk][start : start + nbytes].view(dtype)
        self._lent[id(block)] = _Extent(chunk, start, start + room)
        return block

    def give_back(self, block: Array) -> None:
        joined: list[_Extent] = []
        for extent in sorted([*self._free, self._lent.pop(id(block))]):
            if joined and (joined[-1].chunk, joined[-1].end) == (extent.chunk, extent.start):
                extent = extent._replace(start=joined.pop().start)
            joined.append(extent)
        self._free = joined

    def _has_gap(self, nbytes: int) -> bool:
        return any(end - start >= nbytes for _, start, end in self._free)

    def _add_chunk(self, nbytes: int) -> None:
        number = next(self._numbers)
        self._chunks[number] = allocate(self._xp, nbytes, np.uint8)
        self._free.append(_Extent(number, 0, nbytes))
