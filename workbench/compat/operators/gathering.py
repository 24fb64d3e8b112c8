"""Further operators that read or write elements by their positions."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.backend.arrays import Array, Shape, library_of
from workbench.backend.reference import embedding
from workbench.base.settings import check_range
from workbench.ops.array_operator import ArrayOperator, Stepwise
from workbench.ops.indexing import Pick
from workbench.ops.operator import Role, axis_in, defines, is_wide_integer


class _Moving(ArrayOperator):
    _moves_values = True
    _selectors = ("indices",)

    def _output_dtype(self, *inputs: Any) -> Any:
        return inputs[0]


@defines("gather_nd")
class GatherNd(_Moving):
    """data[indices[0], indices[1], ...]. An index below 0 counts from the end.

    Args:
        data: The array to read.
        indices: A row of positions for each of the data's leading axes.

    Examples:
        >>> wb.nd.gather_nd(wb.nd.array([[1, 2], [3, 4]]), wb.nd.array([[0, 1], [1, 0]])).tolist()
        [2.0, 3.0]
    """

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "indices": "data"}

    def shapes(self, data: Shape, indices: Shape) -> dict[str, Shape]:
        return {"output": _gathered_shape(data, indices)}

    def forward(self, data: Array, indices: Array) -> Array:
        return data[_key(indices, data.shape)].reshape(_gathered_shape(data.shape, indices.shape))

    def backward(self, d_out: Array, out: Array, data: Array, indices: Array) -> list[Array]:
        d_data = library_of(data).empty(data.shape, d_out.dtype)
        embedding.subscript_gradient(d_data, d_out, _key(indices, data.shape))
        return [d_data, None]


@defines("scatter_nd")
class ScatterNd(_Moving):
    """Zeros, with the data put where `gather_nd` would read it. No position should come twice.

    Args:
        data: The values to put.
        indices: A row of positions for each of the result's leading axes.
        shape: That of the result.
    """

    shape: Shape

    def __post_init__(self) -> None:
        check_range("shape", min(self.shape, default=0), at_least=1)

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "indices": "data"}

    def shapes(self, data: Shape, indices: Shape) -> dict[str, Shape]:
        return {"data": _gathered_shape(self.shape, indices), "output": self.shape}

    def forward(self, data: Array, indices: Array) -> Array:
        out = library_of(data).zeros(self.shape, data.dtype)
        out[_key(indices, self.shape)] = data.reshape(-1, *self.shape[len(indices) :])
        return out

    def backward(self, d_out: Array, out: Array, data: Array, indices: Array) -> list[Array]:
        return [d_out[_key(indices, self.shape)].reshape(data.shape), None]


def _gathered_shape(whole: Shape, indices: Shape) -> Shape:
    if indices[0] > len(whole):
        raise ValueError(f"its indices have {indices[0]} rows, but shape {whole} has fewer axes")
    return indices[1:] + whole[indices[0] :] or (1,)


def _key(indices: Array, shape: Shape) -> tuple[Array, ...]:
    """Flat rows of whole numbers. They are checked here, since CuPy would wrap them."""
    rows = tuple(indices.astype(np.int64).reshape(len(indices), -1))
    for axis, (row, side) in enumerate(zip(rows, shape, strict=False)):
        if (is_outside := np.logical_or(row < -side, row >= side)).any():
            raise IndexError(f"Axis {axis} of shape {shape} has no index {int(row[is_outside][0])}")
    return rows


@defines("batch_take")
class BatchTake(_Moving):
    """One element from each row: a[i, indices[i]]. An index out of range is clipped.

    Args:
        a: The rows, along its last axis.
        indices: A position for each row.
    """

    def inputs(self) -> dict[str, Role]:
        return {"a": "data", "indices": "data"}

    def shapes(self, a: Shape, indices: Shape) -> dict[str, Shape]:
        if math.prod(a[:-1]) != math.prod(indices):
            raise ValueError(f"it needs an index for each row of shape {a}, but gets {indices}")
        return {"output": indices}

    def forward(self, a: Array, indices: Array) -> Array:
        return Pick().forward(a, indices).reshape(indices.shape)

    def backward(self, d_out: Array, out: Array, a: Array, indices: Array) -> list[Array]:
        return Pick().backward(d_out, out, a, indices)


@defines("fill_element_0index")
class FillElements(_Moving):
    """A matrix with one element of each row replaced: lhs[i, rhs[i]] becomes mhs[i].

    Args:
        lhs: The matrix.
        mhs: A new value for each row.
        rhs: A position for each row.
    """

    _selectors = ("rhs",)

    def inputs(self) -> dict[str, Role]:
        return {"lhs": "data", "mhs": "data", "rhs": "data"}

    def shapes(self, lhs: Shape, mhs: Shape, rhs: Shape) -> dict[str, Shape]:
        if len(lhs) != 2:
            raise ValueError(f"it needs a matrix, but gets {lhs}")
        return {"mhs": lhs[:1], "rhs": lhs[:1], "output": lhs}

    def forward(self, lhs: Array, mhs: Array, rhs: Array) -> Array:
        out = lhs.copy()
        out[self._places(lhs, rhs)] = mhs
        return out

    def backward(self, d_out: Array, out: Array, lhs: Array, mhs: Array, rhs: Array) -> list[Array]:
        return [self.forward(d_out, 0, rhs), d_out[self._places(lhs, rhs)], None]

    def _places(self, lhs: Array, rhs: Array) -> tuple[Array, ...]:
        return _key(np.stack([library_of(rhs).arange(len(rhs)), rhs]), lhs.shape)


@defines("diag")
class Diag(_Moving):
    """A matrix's diagonal, or for a vector the matrix that has it as its diagonal.

    Args:
        data: A vector, a matrix, or an array of more axes. Its diagonals become the last axis.
        k: Which diagonal: above the main one if positive, and below it if negative.
        axis1: The axis of the rows.
        axis2: The axis of the columns.
    """

    k: int = 0
    axis1: int = 0
    axis2: int = 1

    def shapes(self, data: Shape) -> dict[str, Shape]:
        if len(data) == 1:
            return {"output": (data[0] + abs(self.k),) * 2}
        rows, columns = axis_in(data, self.axis1), axis_in(data, self.axis2)
        length = min(data[rows] + min(self.k, 0), data[columns] - max(self.k, 0))
        if rows == columns or length < 1:
            raise ValueError(f"axes {rows} and {columns} of shape {data} have no diagonal {self.k}")
        return {"output": (*(n for i, n in enumerate(data) if i not in (rows, columns)), length)}

    def forward(self, data: Array) -> Array:
        if data.ndim == 1:
            return np.diag(data, self.k)
        return data.diagonal(self.k, self.axis1, self.axis2)

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        if data.ndim == 1:
            return d_out.diagonal(self.k)
        d_data = library_of(data).zeros(data.shape, d_out.dtype)
        steps = library_of(data).arange(out.shape[-1])
        matrices = np.moveaxis(d_data, (self.axis1, self.axis2), (-2, -1))
        matrices[..., steps - min(self.k, 0), steps + max(self.k, 0)] = d_out
        return d_data


@dataclass(frozen=True, kw_only=True)
class _Numbering(Stepwise):
    shape: Shape

    def __post_init__(self) -> None:
        if not self.shape or min(self.shape[1:], default=1) < 1:
            raise ValueError(
                f"shape needs sides of at least 1 after its first, unlike {self.shape}"
            )

    def _strides(self) -> list[int]:
        return [math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))]

    def _is_exact_in(self, dtype: np.dtype) -> bool:
        return is_wide_integer(dtype)


@defines("ravel_multi_index", "_ravel_multi_index")
class Ravel(_Numbering):
    """Positions in a flattened array, from those along each axis.

    Args:
        data: A row of positions for each axis.
        shape: That of the array. Its first side does not matter, and may be −1.
    """

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"data": (len(self.shape), *data[1:]), "output": data[1:] or (1,)}

    def forward(self, data: Array) -> Array:
        rows = zip(data.astype(np.int64), self._strides(), strict=True)
        return sum(row * stride for row, stride in rows)


@defines("unravel_index", "_unravel_index")
class Unravel(_Numbering):
    """A row of positions for each axis, from those in the flattened array.

    Args:
        data: The flat positions.
        shape: That of the array. Its first side does not matter, and may be −1.
    """

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"output": (len(self.shape), *data)}

    def forward(self, data: Array) -> Array:
        first, *others = (data.astype(np.int64) // stride for stride in self._strides())
        return np.stack([first, *(row % n for row, n in zip(others, self.shape[1:], strict=True))])
