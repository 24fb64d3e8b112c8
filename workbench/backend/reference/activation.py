"""Elementwise activations. Slopes use the output alone, so a plan can drop the input."""

import functools
import math
from collections.abc import Callable

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.formula import sigmoid, softplus

_Function = Callable[[Array], Array]

_VALUE_AND_SLOPE: dict[str, tuple[_Function, _Function]] = {
    "relu": (lambda x: np.maximum(x, 0), lambda y: np.where(y > 0, 1, y.clip(0, None))),  # or NaN
    "tanh": (np.tanh, lambda y: 1 - y * y),
    "sigmoid": (sigmoid, lambda y: y * (1 - y)),
    "softrelu": (softplus, lambda y: -np.expm1(-y)),
    "softsign": (lambda x: x / (1 + abs(x)), lambda y: (1 - abs(y)) ** 2),
}


def forward(out: Array, data: Array, kind: str) -> None:
    value, _ = _VALUE_AND_SLOPE[kind]
    out[...] = value(data)


def gradient(d_data: Array, d_out: Array, out: Array, kind: str) -> None:
    _, slope = _VALUE_AND_SLOPE[kind]
    d_data[...] = d_out * slope(out)


def gelu(out: Array, data: Array) -> None:
    out[...] = data * normal_distribution(data)[0]


def gelu_gradient(d_data: Array, d_out: Array, data: Array) -> None:
    """It alone needs the input, as gelu is not increasing."""
    cdf, density = normal_distribution(data)
    d_data[...] = d_out * (cdf + data * density)


@functools.cache
def _mills_ratio(itemsize: int) -> tuple[float, ...]:
    """Neither array library has erf. But the normal distribution's tail beyond x ≥ 0 is its density
    times t·P(t − ½), where t = 4/(4 + x). These are the coefficients of that polynomial, the
    highest first, to the precision of floats of `itemsize` bytes."""

    def exact(t: float) -> float:
        x = 4 / t - 4
        return math.erfc(x / math.sqrt(2)) * math.exp(x * x / 2) * math.sqrt(math.pi / 2) / t

    degree, domain = 20 if itemsize > 4 else 9, (-0.4, 0.5)  # from x = 36, where the tail is 1e-284
    fit = np.polynomial.Chebyshev.interpolate(
        np.vectorize(lambda u: exact(u + 0.5)), degree, domain
    )
    return tuple(fit.convert(kind=np.polynomial.Polynomial).coef[::-1].tolist())


def normal_distribution(x: Array) -> tuple[Array, Array]:
    """The cumulative distribution and the density."""
    t = 4 / (4 + abs(x))
    centred, tail = t - 0.5, np.zeros_like(t)
    for coefficient in _mills_ratio(x.itemsize):
        tail *= centred
        tail += coefficient
    density = np.exp(x * x * -0.5) / math.sqrt(2 * math.pi)
    tail *= t * density
    return np.where(x < 0, tail, 1 - tail), density
