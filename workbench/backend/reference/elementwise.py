"""Arithmetic between arrays that broadcast."""

from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.backend.arrays import Array


def apply(out: Array, function: Callable[..., Array], *args: Any) -> None:
    out[...] = function(*args)


def add(out: Array, left: Array, right: Array) -> None:
    out[...] = left + right


def multiply(out: Array, left: Array, right: Array) -> None:
    out[...] = left * right


def leak(out: Array, values: Array, gate: Array, slope: float) -> None:
    """`values` where `gate` is positive, and `slope` times them elsewhere."""
    out[...] = np.where(gate > 0, values, slope * values)


def residual(out: Array, predictions: Array, labels: Array, scale: float, sign_only: bool) -> None:
    """scale · (prediction − label), or scale times its sign."""
    difference = predictions - labels.reshape(predictions.shape)
    out[...] = scale * (np.sign(difference) if sign_only else difference)
