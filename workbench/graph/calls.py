"""Kernel calls as a trace records them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.program import Kernel

_FLOAT32 = np.dtype(np.float32)


@dataclass(frozen=True, eq=False)
class Buffer:
    """Stands for an array until the trace knows how long each one is needed."""

    shape: Shape
    dtype: np.dtype = _FLOAT32

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize


class Call(NamedTuple):
    kernel: Kernel
    args: tuple[Any, ...]
    phase: int

    def buffers(self) -> Iterator[Buffer]:
        return (arg for arg in self.args if isinstance(arg, Buffer))

    def using(self, others: Mapping[Buffer, Any]) -> "Call":
        """The same call, with `others` in place of some buffers."""
        args = (others.get(arg, arg) if isinstance(arg, Buffer) else arg for arg in self.args)
        return self._replace(args=tuple(args))
