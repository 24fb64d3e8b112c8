"""Matrix products."""

import contextlib
import math
from dataclasses import dataclass

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.ops.array_operator import ArrayOperator, unbroadcast
from workbench.ops.operator import Role, defines


@dataclass(frozen=True, kw_only=True)
class _Product(ArrayOperator):
    """Each factor is viewed as a matrix, or a stack of them, and may be transposed."""

    transpose_a: bool = False
    transpose_b: bool = False

    def inputs(self) -> dict[str, Role]:
        return {"lhs": "data", "rhs": "data"}

    def forward(self, lhs: Array, rhs: Array) -> Array:
        a, b = self._factors(lhs, rhs)
        return (a @ b).reshape(self.shapes(lhs.shape, rhs.shape)["output"])

    def backward(self, d_out: Array, out: Array, lhs: Array, rhs: Array) -> tuple[Array, Array]:
        a, b = self._factors(lhs, rhs)
        d_product = d_out.reshape(*a.shape[:-1], b.shape[-1])
        return (
            _flipped(d_product @ _flipped(b), self.transpose_a).reshape(lhs.shape),
            _flipped(_flipped(a) @ d_product, self.transpose_b).reshape(rhs.shape),
        )

    def _matrices(self, lhs: Array, rhs: Array) -> tuple[Array, Array]:
        return lhs, rhs

    def _factors(self, lhs: Array, rhs: Array) -> tuple[Array, Array]:
        a, b = self._matrices(lhs, rhs)
        return _flipped(a, self.transpose_a), _flipped(b, self.transpose_b)


@defines("dot")
class Dot(_Product):
    """Sums over the last axis of lhs and the first of rhs; transposing picks the other end."""

    def shapes(self, lhs: Shape, rhs: Shape) -> dict[str, Shape]:
        a = (*lhs[1:], lhs[0]) if self.transpose_a else lhs
        b = (rhs[-1], *rhs[:-1]) if self.transpose_b else rhs
        if a[-1] != b[0]:
            raise ValueError(f"it cannot multiply shapes {a} and {b}")
        return {"output": a[:-1] + b[1:] or (1,)}

    def _matrices(self, lhs: Array, rhs: Array) -> tuple[Array, Array]:
        return _matrix(lhs, 1 if self.transpose_a else -1), _matrix(
            rhs, -1 if self.transpose_b else 1
        )


@defines("batch_dot")
class BatchDot(_Product):
    """One matrix product for each entry of the leading axes."""

    def shapes(self, lhs: Shape, rhs: Shape) -> dict[str, Shape]:
        a = lhs[:-2] + lhs[-2:][::-1] if self.transpose_a else lhs
        b = rhs[:-2] + rhs[-2:][::-1] if self.transpose_b else rhs
        if len(a) < 3 or a[:-2] != b[:-2] or a[-1] != b[-2]:
            raise ValueError(f"it cannot multiply stacks of matrices with shapes {a} and {b}")
        return {"output": (*a[:-1], b[-1])}


@defines("_npi_matmul", "matmul")
class MatMul(ArrayOperator):
    """a @ b, as in NumPy: a vector is a row on the left and a column on the right, and the leading
    axes of stacks of matrices broadcast."""

    _stem = "matmul"

    def inputs(self) -> dict[str, Role]:
        return {"a": "data", "b": "data"}

    def shapes(self, a: Shape, b: Shape) -> dict[str, Shape]:
        with contextlib.suppress(ValueError):
            if a[-1] == b[-2:][0]:
                stack = np.broadcast_shapes(a[:-2], b[:-2])
                return {"output": (*stack, *a[-2:-1], *b[1:][-1:]) or (1,)}
        raise ValueError(f"it cannot multiply shapes {a} and {b}")

    def forward(self, a: Array, b: Array) -> Array:
        left, right = self._matrices(a, b)
        return (left @ right).reshape(self.shapes(a.shape, b.shape)["output"])

    def backward(self, d_out: Array, out: Array, a: Array, b: Array) -> list[Array]:
        left, right = self._matrices(a, b)
        stack = np.broadcast_shapes(left.shape[:-2], right.shape[:-2])
        d_product = d_out.reshape(*stack, left.shape[-2], right.shape[-1])
        return [
            unbroadcast(d_product @ _flipped(right), left.shape).reshape(a.shape),
            unbroadcast(_flipped(left) @ d_product, right.shape).reshape(b.shape),
        ]

    def _matrices(self, a: Array, b: Array) -> tuple[Array, Array]:
        """Against one matrix, a stack is one tall matrix, which is quicker."""
        if b.ndim < 3:
            return _matrix(a, -1), _matrix(b, 1)
        return a[None] if a.ndim == 1 else a, b


def _matrix(array: Array, row_axes: int) -> Array:
    return array.reshape(math.prod(array.shape[:row_axes]), -1)


def _flipped(matrices: Array, flip: bool = True) -> Array:
    return matrices.swapaxes(-1, -2) if flip else matrices
