"""Matrix products."""

import math
from dataclasses import dataclass

from workbench.backend.arrays import Array, Shape
from workbench.ops.array_operator import ArrayOperator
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


def _matrix(array: Array, row_axes: int) -> Array:
    return array.reshape(math.prod(array.shape[:row_axes]), -1)


def _flipped(matrices: Array, flip: bool = True) -> Array:
    return matrices.swapaxes(-1, -2) if flip else matrices
