"""Products of matrices. The last two axes are a matrix, and any others a stack."""

import functools
import math

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.base.settings import check_range
from workbench.compat.operators.routine import Routine, check_sides
from workbench.ops.operator import Role, axis_in, defines


def transposed(matrices: Array, wanted: bool = True) -> Array:
    return matrices.swapaxes(-1, -2) if wanted else matrices


def triangle(matrices: Array, lower: bool = True) -> Array:
    return np.tril(matrices) if lower else np.triu(matrices)


def check_square(shape: Shape) -> None:
    if len(shape) < 2 or shape[-1] != shape[-2]:
        raise ValueError(f"it needs square matrices, but gets {shape}")


class _Product(Routine):
    transpose_a: bool
    transpose_b: bool
    alpha: float
    axis: int

    def shapes(self, a: Shape, b: Shape, *c: Shape) -> dict[str, Shape]:
        check_sides("A", a, "...", "rows", "columns")
        if (axis := axis_in(a, self.axis)) == len(a) - 1:
            raise ValueError("axis cannot be the last one, which holds the columns")
        if len(b) == len(a):
            rows, inner = (a[axis], a[-1])[:: -1 if self.transpose_a else 1]
            other, columns = (b[axis], b[-1])[:: -1 if self.transpose_b else 1]
            if (inner, a[:axis], a[axis + 1 : -1]) == (other, b[:axis], b[axis + 1 : -1]):
                return dict.fromkeys(["C", "output"], (*a[:axis], rows, *a[axis + 1 : -1], columns))
        raise ValueError(f"it cannot multiply matrices of shapes {a} and {b}")

    def _product(self, a: Array, b: Array) -> Array:
        return self._stored(self._read(a, self.transpose_a) @ self._read(b, self.transpose_b))

    def _gradients(self, d_out: Array, a: Array, b: Array) -> list[Array]:
        d_out = self._read(d_out)
        return [
            self._stored(d_out @ self._read(b, not self.transpose_b), self.transpose_a),
            self._stored(self._read(a, not self.transpose_a) @ d_out, self.transpose_b),
        ]

    def _read(self, array: Array, transpose: bool = False) -> Array:
        return transposed(np.moveaxis(array, self.axis, -2), transpose)

    def _stored(self, product: Array, transpose: bool = False) -> Array:
        return self.alpha * np.moveaxis(transposed(product, transpose), -2, self.axis)


@defines("_linalg_gemm", "linalg_gemm")
class Gemm(_Product):
    """alpha · A B + beta · C.

    Args:
        A: The left matrices.
        B: The right matrices.
        C: Matrices of the product's shape.
        transpose_a: Whether A is transposed first.
        transpose_b: Whether B is.
        alpha: The factor of the product.
        beta: The factor of C.
        axis: The axis of the rows. That of the columns is the last.
    """

    _inputs = "A", "B", "C"

    transpose_a: bool = False
    transpose_b: bool = False
    alpha: float = 1.0
    beta: float = 1.0
    axis: int = -2

    def forward(self, a: Array, b: Array, c: Array) -> Array:
        return self._product(a, b) + self.beta * c

    def backward(self, d_out: Array, out: Array, a: Array, b: Array, c: Array) -> list[Array]:
        return [*self._gradients(d_out, a, b), self.beta * d_out]


@defines("_linalg_gemm2", "linalg_gemm2")
class Gemm2(_Product):
    """alpha · A B.

    Args:
        A: The left matrices.
        B: The right matrices.
        transpose_a: Whether A is transposed first.
        transpose_b: Whether B is.
        alpha: The factor of the product.
        axis: The axis of the rows. That of the columns is the last.

    Examples:
        >>> row = wb.nd.array([[1, 2]])
        >>> wb.nd.linalg.gemm2(row, row, transpose_b=True, alpha=2).asnumpy().tolist()
        [[10.0]]
    """

    _inputs = "A", "B"

    transpose_a: bool = False
    transpose_b: bool = False
    alpha: float = 1.0
    axis: int = -2

    def forward(self, a: Array, b: Array) -> Array:
        return self._product(a, b)

    def backward(self, d_out: Array, out: Array, a: Array, b: Array) -> list[Array]:
        return self._gradients(d_out, a, b)


@defines("_linalg_syrk", "linalg_syrk")
class Syrk(Routine):
    """alpha · A Aᵀ.

    Args:
        A: The matrices.
        transpose: Whether to compute Aᵀ A instead.
        alpha: The factor of the product.
    """

    _inputs = ("A",)

    transpose: bool = False
    alpha: float = 1.0

    def shapes(self, a: Shape) -> dict[str, Shape]:
        check_sides("A", a, "...", "rows", "columns")
        side = a[-1] if self.transpose else a[-2]
        return {"output": (*a[:-2], side, side)}

    def forward(self, a: Array) -> Array:
        return self.alpha * (transposed(a, self.transpose) @ transposed(a, not self.transpose))

    def backward(self, d_out: Array, out: Array, a: Array) -> Array:
        symmetric = self.alpha * (d_out + transposed(d_out))
        return a @ symmetric if self.transpose else symmetric @ a


class _Triangular(Routine):
    """It is written for A on the left. On the right, everything is transposed."""

    _inputs = "A", "B"

    transpose: bool
    rightside: bool
    lower: bool

    def shapes(self, a: Shape, b: Shape) -> dict[str, Shape]:
        check_square(a)
        check_sides("B", b, *a[:-2], *(("rows", a[-1]) if self.rightside else (a[-1], "columns")))
        return {"output": b}

    def _factor(self, a: Array) -> Array:
        return transposed(triangle(a, self.lower), self.transpose != self.rightside)

    def _from_factor(self, d_factor: Array) -> Array:
        return triangle(transposed(d_factor, self.transpose != self.rightside), self.lower)

    def _turned(self, matrices: Array) -> Array:
        return transposed(matrices, self.rightside)


@defines("_linalg_trmm", "linalg_trmm")
class Trmm(_Triangular):
    """alpha · A B, for a triangular A.

    Args:
        A: Square matrices, of which only one triangle is read.
        B: The other matrices.
        transpose: Whether A is transposed first.
        rightside: Whether to compute B A instead.
        lower: Whether that is the lower triangle.
        alpha: The factor of the product.
    """

    transpose: bool = False
    rightside: bool = False
    lower: bool = True
    alpha: float = 1.0

    def forward(self, a: Array, b: Array) -> Array:
        return self.alpha * self._turned(self._factor(a) @ self._turned(b))

    def backward(self, d_out: Array, out: Array, a: Array, b: Array) -> list[Array]:
        d_product = self.alpha * self._turned(d_out)
        d_a = self._from_factor(d_product @ transposed(self._turned(b)))
        return [d_a, self._turned(transposed(self._factor(a)) @ d_product)]


@defines("_linalg_trsm", "linalg_trsm")
class Trsm(_Triangular):
    """The X for which A X = alpha · B, for a triangular A.

    Args:
        A: Square matrices, of which only one triangle is read.
        B: The right-hand sides.
        transpose: Whether A is transposed first.
        rightside: Whether to solve X A = alpha · B instead.
        lower: Whether that is the lower triangle.
        alpha: The factor of B.
    """

    _on_host = True

    transpose: bool = False
    rightside: bool = False
    lower: bool = True
    alpha: float = 1.0

    def forward(self, a: Array, b: Array) -> Array:
        return self.alpha * self._turned(np.linalg.solve(self._factor(a), self._turned(b)))

    def backward(self, d_out: Array, out: Array, a: Array, b: Array) -> list[Array]:
        solved = np.linalg.solve(transposed(self._factor(a)), self._turned(d_out))
        d_a = self._from_factor(-solved @ transposed(self._turned(out)))
        return [d_a, self.alpha * self._turned(solved)]


@defines("khatri_rao")
class KhatriRao(Routine):
    """The Kronecker product of the matrices' first columns, beside that of their second, and so on.

    Args:
        *data: Matrices with the same number of columns.
    """

    num_args: int

    def __post_init__(self) -> None:
        check_range("num_args", self.num_args, at_least=1)

    def inputs(self) -> dict[str, Role]:
        return {f"arg{i}": "data" for i in range(self.num_args)}

    def shapes(self, *matrices: Shape) -> dict[str, Shape]:
        for shape in matrices:
            check_sides("each matrix", shape, "rows", matrices[0][-1])
        return {"output": (math.prod(rows for rows, _ in matrices), matrices[0][1])}

    def forward(self, *matrices: Array) -> Array:
        return functools.reduce(np.multiply, _spread(matrices)).reshape(-1, matrices[0].shape[1])

    def backward(self, d_out: Array, out: Array, *matrices: Array) -> list[Array]:
        d_out, factors = d_out.reshape(*map(len, matrices), -1), _spread(matrices)
        gradients = []
        for own in range(len(factors)):
            terms = functools.reduce(np.multiply, factors[:own] + factors[own + 1 :], d_out)
            gradients.append(terms.sum(tuple(i for i in range(len(factors)) if i != own)))
        return gradients


def _spread(matrices: tuple[Array, ...]) -> list[Array]:
    """Each matrix with its rows along an axis of its own."""
    return [
        matrix.reshape(len(matrix), *[1] * (len(matrices) - 1 - i), -1)
        for i, matrix in enumerate(matrices)
    ]
