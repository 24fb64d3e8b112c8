"""Diagonals and triangles of square matrices, as vectors and back."""

import math
from abc import abstractmethod

import numpy as np

from workbench.backend.arrays import Array, Shape, library_of
from workbench.base.settings import check_range
from workbench.compat.operators.matrices import check_square
from workbench.compat.operators.routine import Routine
from workbench.ops.operator import defines


class _Part(Routine):
    _inputs = ("A",)

    offset: int

    @abstractmethod
    def _count(self, length: int) -> int:
        """The number of elements, if the longest diagonal among them has this length."""

    @abstractmethod
    def _places(self, side: int) -> tuple[np.ndarray, np.ndarray]:
        """Their rows and columns."""

    def _extracted(self, matrices: Array) -> Array:
        return matrices[(..., *self._places(matrices.shape[-1]))]

    def _placed(self, vectors: Array, side: int) -> Array:
        matrices = library_of(vectors).zeros((*vectors.shape[:-1], side, side), vectors.dtype)
        matrices[(..., *self._places(side))] = vectors
        return matrices


class _Diagonal(_Part):
    def _count(self, length: int) -> int:
        return length

    def _places(self, side: int) -> tuple[np.ndarray, np.ndarray]:
        steps = np.arange(side - abs(self.offset))
        return steps + max(-self.offset, 0), steps + max(self.offset, 0)


class _Triangle(_Part):
    lower: bool

    def _count(self, length: int) -> int:
        return math.comb(length + 1, 2)

    def _places(self, side: int) -> tuple[np.ndarray, np.ndarray]:
        rows, columns = np.tril_indices(side, -abs(self.offset))
        is_lower = self.offset < 0 or (self.offset == 0 and self.lower)
        return (rows, columns) if is_lower else (columns, rows)


class _Extracting(_Part):
    def shapes(self, a: Shape) -> dict[str, Shape]:
        check_square(a)
        check_range("offset", self.offset, above=-a[-1], below=a[-1])
        return {"output": (*a[:-2], self._count(a[-1] - abs(self.offset)))}

    def forward(self, a: Array) -> Array:
        return self._extracted(a)

    def backward(self, d_out: Array, out: Array, a: Array) -> Array:
        return self._placed(d_out, a.shape[-1])


class _Making(_Part):
    def shapes(self, a: Shape) -> dict[str, Shape]:
        length = next(n for n in range(a[-1] + 1) if self._count(n) >= a[-1])
        if self._count(length) != a[-1]:
            raise ValueError(f"no triangle has {a[-1]} elements")
        return {"output": (*a[:-1], *[length + abs(self.offset)] * 2)}

    def forward(self, a: Array) -> Array:
        return self._placed(a, self.shapes(a.shape)["output"][-1])

    def backward(self, d_out: Array, out: Array, a: Array) -> Array:
        return self._extracted(d_out)


@defines("_linalg_extractdiag", "linalg_extractdiag")
class ExtractDiagonal(_Extracting, _Diagonal):
    """A diagonal of each matrix.

    Args:
        A: Square matrices.
        offset: How far the diagonal is above the main one.
    """

    offset: int = 0


@defines("_linalg_makediag", "linalg_makediag")
class MakeDiagonal(_Making, _Diagonal):
    """Square matrices of zeros, with a vector on a diagonal of each.

    Args:
        A: Vectors along the last axis.
        offset: How far the diagonal is above the main one.
    """

    offset: int = 0


@defines("_linalg_extracttrian", "linalg_extracttrian")
class ExtractTriangle(_Extracting, _Triangle):
    """A triangle of each matrix as a vector: a lower one by rows, and an upper one by columns.

    Args:
        A: Square matrices.
        offset: The diagonal at which the triangle starts. Above 0 it is an upper one.
        lower: Which triangle is meant if `offset` is 0.
    """

    offset: int = 0
    lower: bool = True


@defines("_linalg_maketrian", "linalg_maketrian")
class MakeTriangle(_Making, _Triangle):
    """Triangular matrices from what `extracttrian` gives.

    Args:
        A: Vectors along the last axis.
        offset: The diagonal at which the triangle starts. Above 0 it is an upper one.
        lower: Which triangle is meant if `offset` is 0.
    """

    offset: int = 0
    lower: bool = True


@defines("_linalg_sumlogdiag", "linalg_sumlogdiag")
class SumLogDiagonal(_Diagonal):
    """The sum of the logarithms of each matrix's diagonal.

    Args:
        A: Square matrices.
    """

    offset = 0

    def shapes(self, a: Shape) -> dict[str, Shape]:
        check_square(a)
        return {"output": a[:-2] or (1,)}

    def forward(self, a: Array) -> Array:
        return np.log(self._extracted(a)).sum(axis=-1)

    def backward(self, d_out: Array, out: Array, a: Array) -> Array:
        return self._placed(d_out.reshape(*a.shape[:-2], 1) / self._extracted(a), a.shape[-1])
