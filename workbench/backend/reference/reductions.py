"""Sums over axes."""

from workbench.backend.arrays import Array, Shape


def total(out: Array, source: Array, axes: Shape, divisor: int) -> None:
    """`axes` ascend. `out` need only have the right size."""
    out[...] = (source.sum(axes) / divisor).reshape(out.shape)
