"""Elementwise activations. Slopes use the output alone, so a plan can drop the input."""

from collections.abc import Callable
from typing import Any

from workbench.backend.arrays import Array, library_of

_Formula = Callable[[Any, Array], Array]

_VALUE_AND_SLOPE: dict[str, tuple[_Formula, _Formula]] = {
    "relu": (lambda xp, x: xp.maximum(x, 0), lambda xp, y: y > 0),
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
