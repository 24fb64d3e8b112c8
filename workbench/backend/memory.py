"""Memory that a plan hands out, takes back and hands out again."""

from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.backend.arrays import Array

_CACHE_LINE = 64
_MOST_WASTE = 4  # or a small, long-lived buffer could tie up a large block


def allocate(xp: Any, size: int, dtype: Any = np.float32) -> Array:
    """A flat array of zeros that starts on a cache line."""
    if xp is not np:
        return xp.zeros(size, dtype)
    nbytes = size * np.dtype(dtype).itemsize
    raw = np.zeros(nbytes + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + nbytes].view(dtype)


class Pool:
    """Flat blocks of memory, reused by best fit."""

    def __init__(self, new_block: Callable[[int, Any], Array]) -> None:
        self._new_block = new_block
        self._free: list[Array] = []

    def take(self, size: int, dtype: Any) -> Array:
        """A block of at least `size` elements, with arbitrary contents."""
        fits = [
            i
            for i, free in enumerate(self._free)
            if size <= free.size <= _MOST_WASTE * size and free.dtype == dtype
        ]
        if not fits:
            return self._new_block(size, dtype)
        return self._free.pop(min(fits, key=lambda i: self._free[i].size))

    def give_back(self, block: Array) -> None:
        self._free.append(block)
