"""Any strided array, seen as a matrix through two tables of offsets."""

import math
from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.cpu.native.language import Floats, Ints


class Matrix(NamedTuple):
    """Element (i, j) is at `data[rows[i] + columns[j]]`, counting elements of memory.

    Transposes, layouts and the overlapping windows of a convolution are thus all free.
    """

    data: Floats
    rows: Ints
    columns: Ints

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.rows), len(self.columns)

    def transposed(self) -> "Matrix":
        return Matrix(self.data, self.columns, self.rows)


def as_matrix(array: Array, row_axes: int = 1) -> Matrix:
    """The first `row_axes` axes count the rows, and the others the columns."""
    shape, strides = array.shape, tuple(step // array.itemsize for step in array.strides)
    rows = _offsets(shape[:row_axes], strides[:row_axes])
    return Matrix(array, rows, _offsets(shape[row_axes:], strides[row_axes:]))


def with_columns(array: Array, columns: int) -> Matrix:
    """What `array.reshape(-1, columns)` would give, where that joins only whole axes."""
    return as_matrix(array, row_axes(array, columns))


def row_axes(array: Array, columns: int) -> int:
    """How many leading axes leave so many `columns` after them."""
    return next(n for n in range(array.ndim + 1) if math.prod(array.shape[n:]) == columns)


def is_consecutive(offsets: Ints) -> bool:
    return bool((np.diff(offsets) == 1).all())


def regular(data: Floats, height: int, width: int, pitch: int) -> Matrix:
    """Consecutive rows that start `pitch` elements apart."""
    return Matrix(data, _offsets((height,), (pitch,)), _offsets((width,), (1,)))


def _offsets(shape: Shape, strides: Shape) -> Ints:
    offsets = np.zeros(1, np.int64)
    for length, stride in zip(shape, strides, strict=True):
        offsets = np.add.outer(offsets, np.arange(length, dtype=np.int64) * stride).ravel()
    return offsets
