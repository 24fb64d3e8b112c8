"""Elementwise activations. Slopes use the output alone, so a plan can drop the input."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.backend.arrays import Array, library_of
from workbench.backend.devices import device_of
from workbench.backend.transfers import to_device, to_host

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
    out[...] = data * _normal_cdf(data)


def gelu_gradient(d_data: Array, d_out: Array, data: Array) -> None:
    """It alone needs the input, as gelu is not increasing."""
    density = library_of(data).exp(-data * data / 2) / math.sqrt(2 * math.pi)
    d_data[...] = d_out * (_normal_cdf(data) + data * density)


def _normal_cdf(x: Array) -> Array:
    erf = np.vectorize(math.erf, otypes=[float])  # neither array library has it
    return to_device((1 + erf(to_host(x) / math.sqrt(2))) / 2, device_of(x))
