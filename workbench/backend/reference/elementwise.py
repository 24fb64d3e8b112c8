"""Arithmetic between arrays that broadcast."""

from workbench.backend.arrays import Array, library_of


def add(out: Array, left: Array, right: Array) -> None:
    out[...] = left + right


def multiply(out: Array, left: Array, right: Array) -> None:
    out[...] = left * right


def leak(out: Array, values: Array, gate: Array, slope: float) -> None:
    """`values` where `gate` is positive, and `slope` times them elsewhere."""
    out[...] = library_of(out).where(gate > 0, values, slope * values)


def residual(out: Array, predictions: Array, labels: Array, scale: float, sign_only: bool) -> None:
    """scale · (prediction − label), or scale times its sign."""
    difference = predictions - labels.reshape(predictions.shape)
    out[...] = scale * (library_of(out).sign(difference) if sign_only else difference)
