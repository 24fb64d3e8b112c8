"""Factorizations, inverses and determinants of matrices, or of stacks of them, by LAPACK."""

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.compat.operators.matrices import check_square, transposed, triangle
from workbench.compat.operators.routine import Routine, check_sides
from workbench.ops.joining import numbered_outputs
from workbench.ops.operator import defines

_LEAST_GAP = 1e-30  # between eigenvalues, so that equal ones do not divide by zero


class _OfSquares(Routine):
    _on_host = True
    _inputs = ("A",)

    def shapes(self, a: Shape) -> dict[str, Shape]:
        check_square(a)
        return {"output": a}


@defines("_linalg_potrf", "linalg_potrf")
class Potrf(_OfSquares):
    """Cholesky's factor: the lower triangular L for which A = L Lᵀ.

    Args:
        A: Symmetric, positive definite matrices.
        lower: If False, it gives Lᵀ.

    Examples:
        >>> wb.nd.linalg.potrf(wb.nd.array([[4, 2], [2, 10]])).asnumpy().tolist()
        [[2.0, 0.0], [1.0, 3.0]]
    """

    lower: bool = True

    def forward(self, a: Array) -> Array:
        return transposed(np.linalg.cholesky(transposed(a, not self.lower)), not self.lower)

    def backward(self, d_out: Array, out: Array, a: Array) -> Array:
        factor, d_factor = transposed(out, not self.lower), transposed(d_out, not self.lower)
        inverse = np.linalg.inv(factor)
        return transposed(inverse) @ _mirrored(transposed(factor) @ d_factor) @ inverse / 2


@defines("_linalg_potri", "linalg_potri")
class Potri(_OfSquares):
    """The inverse of a matrix, from its Cholesky factor.

    Args:
        A: Triangular matrices, as `potrf` gives them.
        lower: Whether they are lower triangular.
    """

    lower: bool = True

    def forward(self, a: Array) -> Array:
        inverse = self._inverse_factor(a)
        return transposed(inverse) @ inverse

    def backward(self, d_out: Array, out: Array, a: Array) -> Array:
        d_factor = -out @ (d_out + transposed(d_out)) @ transposed(self._inverse_factor(a))
        return transposed(triangle(d_factor), not self.lower)

    def _inverse_factor(self, a: Array) -> Array:
        return np.linalg.inv(triangle(transposed(a, not self.lower)))


@defines("_linalg_gelqf", "linalg_gelqf")
class Gelqf(Routine):
    """Q and L, for which A = L Q. The rows of Q are orthonormal, and L is lower triangular.

    Args:
        A: Matrices of full rank, with no more rows than columns.
    """

    _on_host = True
    _inputs = ("A",)
    _outputs = numbered_outputs(2)

    def shapes(self, a: Shape) -> dict[str, Shape]:
        check_sides("A", a, "...", "rows", "columns")
        if a[-2] > a[-1]:
            raise ValueError(f"it needs no more rows than columns, but gets {a}")
        return {"output0": a, "output1": (*a[:-1], a[-2])}

    def forward(self, a: Array) -> tuple[Array, ...]:
        return tuple(map(transposed, np.linalg.qr(transposed(a))))

    def backward(self, d_out: Array, out: Array, a: Array) -> Array:
        (d_q, d_lower), (q, lower) = d_out, out
        mixing = _mirrored(transposed(lower) @ d_lower - d_q @ transposed(q))
        return np.linalg.solve(transposed(lower), d_q + mixing @ q)


@defines("_linalg_syevd", "linalg_syevd")
class Syevd(_OfSquares):
    """The eigenvectors as rows, and the eigenvalues in rising order. Each vector's largest element
    is positive.

    Args:
        A: Symmetric matrices.
    """

    _outputs = numbered_outputs(2)

    def shapes(self, a: Shape) -> dict[str, Shape]:
        check_square(a)
        return {"output0": a, "output1": a[:-1]}

    def forward(self, a: Array) -> tuple[Array, Array]:
        values, columns = np.linalg.eigh(a)
        largest = np.take_along_axis(columns, abs(columns).argmax(axis=-2, keepdims=True), -2)
        return transposed(columns * np.sign(largest)), values

    def backward(self, d_out: Array, out: Array, a: Array) -> Array:
        (d_vectors, d_values), (vectors, values) = d_out, out
        turning = d_vectors @ transposed(vectors)
        gaps = np.maximum(values[..., None] - values[..., None, :], _LEAST_GAP)
        inner = _mirrored(triangle(turning - transposed(turning)) / (2 * gaps))
        inner += d_values[..., None] * np.eye(a.shape[-1])
        return transposed(vectors) @ inner @ vectors


@defines("_linalg_inverse", "linalg_inverse")
class Inverse(_OfSquares):
    """The inverse of each matrix.

    Args:
        A: Square matrices that are not singular.
    """

    def forward(self, a: Array) -> Array:
        return np.linalg.inv(a)

    def backward(self, d_out: Array, out: Array, a: Array) -> Array:
        return -transposed(out) @ d_out @ transposed(out)


class _Determinant(_OfSquares):
    def shapes(self, a: Shape) -> dict[str, Shape]:
        check_square(a)
        return dict.fromkeys(self._outputs, a[:-2] or (1,))

    def _from_logarithm(self, d_log: Array, a: Array) -> Array:
        is_regular = (np.linalg.slogdet(a).sign != 0)[..., None, None]
        inverse = np.linalg.inv(np.where(is_regular, a, np.eye(a.shape[-1])))
        return np.where(is_regular, d_log.reshape(is_regular.shape) * transposed(inverse), 0)


@defines("_linalg_det", "linalg_det")
class Det(_Determinant):
    """The determinant of each matrix. As in MXNet, a singular one gets no gradient.

    Args:
        A: Square matrices.
    """

    def forward(self, a: Array) -> Array:
        return np.linalg.det(a)

    def backward(self, d_out: Array, out: Array, a: Array) -> Array:
        return self._from_logarithm(d_out * out, a)


@defines("_linalg_slogdet", "linalg_slogdet")
class Slogdet(_Determinant):
    """The sign of each determinant, and the logarithm of its size.

    Args:
        A: Square matrices. A singular one gets no gradient.
    """

    _outputs = numbered_outputs(2)

    def forward(self, a: Array) -> tuple[Array, ...]:
        return tuple(np.linalg.slogdet(a))

    def backward(self, d_out: Array, out: Array, a: Array) -> Array:
        return self._from_logarithm(d_out[1], a)


def _mirrored(matrices: Array) -> Array:
    """Symmetric ones with the same lower triangle."""
    return np.tril(matrices) + transposed(np.tril(matrices, -1))
