"""The error function and the gamma function, which neither array library has."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.reference.activation import normal_distribution
from workbench.ops.array_operator import ArrayOperator
from workbench.ops.operator import defines
from workbench.ops.unary import define_unary

_SLOPE_AT_0 = 2 / math.sqrt(math.pi)  # of erf
_ERF_SERIES = [_SLOPE_AT_0 * (-1) ** n / (math.factorial(n) * (2 * n + 1)) for n in range(13)]
_BERNOULLI = {2: 1 / 6, 4: -1 / 30, 6: 1 / 42, 8: -1 / 30, 10: 5 / 66, 12: -691 / 2730, 14: 7 / 6}
_STIRLING_FROM = 10  # from there on, series in those numbers are exact in float64


def _polynomial(coefficients: Sequence[float], x: Array) -> Array:
    """The constant comes first."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def _erfc(x: Array) -> Array:
    return 2 * normal_distribution(-math.sqrt(2) * x)[0]


def _erf(x: Array) -> Array:
    """Near 0, subtracting from 1 would lose the digits that the series keeps."""
    x = x if x.dtype in (np.float32, np.float64) else x.astype(np.float64)
    series = x * _polynomial(_ERF_SERIES[: None if x.itemsize > 4 else 7], x * x)
    return np.where(abs(x) < 0.5, series, np.sign(x) * (1 - _erfc(abs(x))))


def _erfinv(y: Array) -> Array:
    """Halley's method, from Winitzki's approximation."""
    size, logarithm = abs(y), np.log1p(-y * y)
    middle = 2 / (math.pi * 0.147) + logarithm / 2
    x = np.sqrt(np.sqrt(middle * middle - logarithm / 0.147) - middle)
    for _ in range(3):
        excess = np.where(size < 0.5, _erf(x) - size, (1 - size) - _erfc(x))
        x -= excess / (_SLOPE_AT_0 * np.exp(-x * x) + x * excess)
    return np.sign(y) * np.where(size == 1, np.inf, x)


def _raised(x: Array) -> tuple[Array, Array, Array]:
    """x, or 1 − x if it is below 0, counted up until Stirling's series holds. With it come the
    product of the numbers on the way, and the sum of their reciprocals."""
    z = np.where(x < 0, 1 - x, x)
    product, reciprocals = np.ones_like(z), np.zeros_like(z)
    for _ in range(_STIRLING_FROM):
        is_low = z < _STIRLING_FROM
        product *= np.where(is_low, z, 1)
        reciprocals += np.where(is_low, 1 / z, 0)
        z += is_low
    return z, product, reciprocals


def _angle(x: Array) -> Array:
    """πx, less whole half turns, so that it is exactly 0 at the poles."""
    return math.pi * (x - np.rint(x))


def _log_gamma(x: Array) -> Array:
    z, product, _ = _raised(x)
    series = _polynomial([b / (n * (n - 1)) for n, b in _BERNOULLI.items()], z**-2) / z
    value = (z - 0.5) * (np.log(z) - 1) + (math.log(2 * math.pi) - 1) / 2 + series - np.log(product)
    value = np.where(np.logical_or(x == 1, x == 2), 0, value)
    return np.where(x < 0, np.log(math.pi / abs(np.sin(_angle(x)))) - value, value)


def _digamma(x: Array) -> Array:
    z, _, reciprocals = _raised(x)
    series = _polynomial([0, *(b / n for n, b in _BERNOULLI.items())], z**-2)
    value = np.log(z) - 0.5 / z - series - reciprocals
    return np.where(x < 0, value - math.pi / np.tan(_angle(x)), value)


def _gamma(x: Array) -> Array:
    below_zero = np.where(x == np.floor(x), np.nan, 1 - 2 * (np.floor(x) % 2))
    return np.where(x < 0, below_zero, 1) * np.exp(_log_gamma(x))


def _define_in_float64(
    name: str, meaning: str, value: Callable[[Array], Array], slope: Callable[[Array], Array]
) -> None:
    @defines(name)
    class Special(ArrayOperator):
        __doc__ = f"For each element x: {meaning}.\n\nArgs:\n    data: The values x."

        _takes_integers = False

        def forward(self, data: Array) -> Array:
            return value(data.astype(np.float64))

        def backward(self, d_out: Array, out: Array, data: Array) -> Array:
            return d_out * slope(data.astype(np.float64))


define_unary("erf", "the error function", _erf, lambda x, y: _SLOPE_AT_0 * np.exp(-x * x))
_define_in_float64(
    "erfinv", "the inverse of erf", _erfinv, lambda x: np.exp(_erfinv(x) ** 2) / _SLOPE_AT_0
)
_define_in_float64("gamma", "Γ(x), or (x − 1)!", _gamma, lambda x: _gamma(x) * _digamma(x))
_define_in_float64("gammaln", "ln |Γ(x)|", _log_gamma, _digamma)
