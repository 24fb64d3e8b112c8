"""Elementwise activations. Slopes use the output alone, so a plan can drop the input."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.backend.arrays import Array, library_of

_Formula = Callable[[Any, Array], Array]

_VALUE_AND_SLOPE: dict[str, tuple[_Formula, _Formula]] = {
    "relu": (lambda xp, x: xp.maximum(x, 0), lambda xp, y: xp.ceil(y).clip(0, 1)),  # keeps NaN
    "tanh": (lambda xp, x: xp.tanh(x), lambda xp, y: 1 - y * y),
    "sigmoid": (lambda xp, x: xp.exp(-xp.logaddexp(0, -x)), lambda xp, y: y * (1 - y)),
    "softrelu": (lambda xp, x: xp.logaddexp(0, x), lambda xp, y: -xp.expm1(-y)),
    "softsign": (lambda xp, x: x / (1 + abs(x)), lambda xp, y: (1 - abs(y)) ** 2),
}


def forward(out: Array, data: Array, kind: str) -> None:
    value, _ = _VALUE_AND_SLOPE[kind]
    out[...] = value(library_of(data), data)


def gradient(d_data: Array, d_out: Array, out: Array, kind: str) -> None:
    _, slope = _VALUE_AND_SLOPE[kind]
    d_data[...] = d_out * slope(library_of(out), out)


def gelu(out: Array, data: Array) -> None:
    out[...] = data * _normal_distribution(data)[0]


def gelu_gradient(d_data: Array, d_out: Array, data: Array) -> None:
    """It alone needs the input, as gelu is not increasing."""
    cdf, density = _normal_distribution(data)
    d_data[...] = d_out * (cdf + data * density)


@functools.cache
def mills_ratio(itemsize: int) -> tuple[float, ...]:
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


def _normal_distribution(x: Array) -> tuple[Array, Array]:
    """The cumulative distribution and the density."""
    xp, t = library_of(x), 4 / (4 + abs(x))
    centred, tail = t - 0.5, xp.zeros_like(t)
    for coefficient in mills_ratio(x.itemsize):
        tail *= centred
        tail += coefficient
    density = xp.exp(x * x * -0.5) / math.sqrt(2 * math.pi)
    tail *= t * density
    return xp.where(x < 0, tail, 1 - tail), density
