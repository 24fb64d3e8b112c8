"""Matrix products."""

import contextlib
import math
from abc import abstractmethod
from dataclasses import dataclass
from typing import Literal

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import products
from workbench.ops.array_operator import ArrayOperator, unbroadcast
from workbench.ops.operator import Backward, Operator, Role, defines
from workbench.ops.plan import Plan


@dataclass(frozen=True, kw_only=True)
class _Product(Operator):
    """Each factor is viewed as a matrix, or a stack of them, and may be transposed."""

    _takes_integers = True

    transpose_a: bool = False
    transpose_b: bool = False
    forward_stype: Literal["default"] | None = None

    def inputs(self) -> dict[str, Role]:
        return {"lhs": "data", "rhs": "data"}

    @abstractmethod
    def _sides(self, lhs: Shape, rhs: Shape) -> Shape:
        """The number of products, and their rows, depth and columns."""

    def apply(self, plan: Plan, out: Array, lhs: Array, rhs: Array) -> Backward:
        sides = self._sides(lhs.shape, rhs.shape)
        return _launch_product(plan, out, lhs, rhs, sides, self.transpose_a, self.transpose_b)


@defines("dot")
class Dot(_Product):
    """Sums over the last axis of lhs and the first of rhs; transposing picks the other end.

    Args:
        lhs: The left factor.
        rhs: The right factor.
        transpose_a: Whether to sum over the first axis of lhs instead.
        transpose_b: Whether to sum over the last axis of rhs instead.
        forward_stype: Only "default", as there are no sparse arrays.

    Examples:
        >>> wb.nd.dot(wb.nd.ones((2, 3)), wb.nd.ones((3, 4))).shape
        (2, 4)
    """

    def shapes(self, lhs: Shape, rhs: Shape) -> dict[str, Shape]:
        a = (*lhs[1:], lhs[0]) if self.transpose_a else lhs
        b = (rhs[-1], *rhs[:-1]) if self.transpose_b else rhs
        if a[-1] != b[0]:
            raise ValueError(f"it cannot multiply shapes {a} and {b}")
        return {"output": a[:-1] + b[1:] or (1,)}

    def _sides(self, lhs: Shape, rhs: Shape) -> Shape:
        rows = math.prod(lhs[1:] if self.transpose_a else lhs[:-1])
        columns = math.prod(rhs[:-1] if self.transpose_b else rhs[1:])
        return 1, rows, lhs[0 if self.transpose_a else -1], columns


@defines("batch_dot")
class BatchDot(_Product):
    """One matrix product for each entry of the leading axes.

    Args:
        lhs: The left matrices, along the last two axes.
        rhs: The right matrices, with the same leading axes.
        transpose_a: Whether to transpose each left matrix first.
        transpose_b: Whether to transpose each right matrix first.
        forward_stype: Only "default", as there are no sparse arrays.
    """

    def shapes(self, lhs: Shape, rhs: Shape) -> dict[str, Shape]:
        a = lhs[:-2] + lhs[-2:][::-1] if self.transpose_a else lhs
        b = rhs[:-2] + rhs[-2:][::-1] if self.transpose_b else rhs
        if len(a) < 3 or a[:-2] != b[:-2] or a[-1] != b[-2]:
            raise ValueError(f"it cannot multiply stacks of matrices with shapes {a} and {b}")
        return {"output": (*a[:-1], b[-1])}

    def _sides(self, lhs: Shape, rhs: Shape) -> Shape:
        *stack, rows, columns = self.shapes(lhs, rhs)["output"]
        return math.prod(stack), rows, lhs[-2 if self.transpose_a else -1], columns


@defines("_npi_matmul", "matmul")
class MatMul(ArrayOperator):
    """a @ b, as in NumPy: a vector is a row on the left and a column on the right, and the leading
    axes of stacks of matrices broadcast.

    Args:
        a: The left factor.
        b: The right factor.
    """

    _stem = "matmul"

    def inputs(self) -> dict[str, Role]:
        return {"a": "data", "b": "data"}

    def shapes(self, a: Shape, b: Shape) -> dict[str, Shape]:
        with contextlib.suppress(ValueError):
            if a[-1] == b[-2:][0]:
                stack = np.broadcast_shapes(a[:-2], b[:-2])
                return {"output": (*stack, *a[-2:-1], *b[1:][-1:]) or (1,)}
        raise ValueError(f"it cannot multiply shapes {a} and {b}")

    def apply(self, plan: Plan, out: Array, a: Array, b: Array) -> Backward:
        sides: Shape
        if len(b.shape) < 3:  # against one matrix, a stack is one tall matrix
            sides = 1, math.prod(a.shape[:-1]), b.shape[0], math.prod(b.shape[1:])
        elif a.shape[:-2] == b.shape[:-2]:
            sides = math.prod(a.shape[:-2]), a.shape[-2], *b.shape[-2:]
        else:
            return super().apply(plan, out, a, b)
        return _launch_product(plan, out, a, b, sides, False, False)

    def forward(self, a: Array, b: Array) -> Array:
        return a @ b

    def backward(self, d_out: Array, out: Array, a: Array, b: Array) -> list[Array]:
        left, d_product = (a[None], d_out[..., None, :]) if a.ndim == 1 else (a, d_out)
        d_left = unbroadcast(d_product @ b.swapaxes(-1, -2), left.shape)
        return [d_left.reshape(a.shape), left.swapaxes(-1, -2) @ d_product]


def _launch_product(
    plan: Plan, out: Array, a: Array, b: Array, sides: Shape, flip_a: bool, flip_b: bool
) -> Backward:
    count, rows, depth, columns = sides

    def launch(out: Array, left: Array, right: Array, sides: Shape, *flips: bool) -> None:
        if out is not None:
            plan.launch(products.of_reshaped, out, left, right, (count, *sides), flips)

    def backward(d_out: Array, d_a: Array, d_b: Array) -> None:
        if flip_a:
            launch(d_a, b, d_out, (depth, columns, rows), flip_b, True)
        else:
            launch(d_a, d_out, b, (rows, columns, depth), False, not flip_b)
        if flip_b:
            launch(d_b, d_out, a, (columns, rows, depth), True, flip_a)
        else:
            launch(d_b, a, d_out, (depth, rows, columns), not flip_a, False)

    launch(out, a, b, sides[1:], flip_a, flip_b)
    return backward
