"""The order in which a formula visits the elements of arrays that broadcast."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array, Shape


class Axis(NamedTuple):
    side: int
    strides: Shape  # for each array, in elements; 0 where it is broadcast


def axes_of(arrays: Sequence[Array]) -> list[Axis]:
    shape = np.broadcast_shapes(*(array.shape for array in arrays))
    strides = zip(*(_strides(array, len(shape)) for array in arrays), strict=True)
    return list(map(Axis, shape, strides))


def walk(arrays: Sequence[Array], innermost: int | None = None) -> list[Axis]:
    """The axes from the outermost to the innermost, as the first array lies in memory. They join
    where they can, so arrays of one layout have only one. An axis that is asked to be `innermost`
    stays whole."""
    axes = axes_of(arrays)
    last = [] if innermost is None else [axes.pop(innermost)]
    joined: list[Axis] = []
    for side, strides in sorted(axes, key=lambda axis: -abs(axis.strides[0])):
        if joined and joined[-1].strides == tuple(side * stride for stride in strides):
            joined[-1] = Axis(joined[-1].side * side, strides)
        elif side > 1:
            joined.append(Axis(side, strides))
    return joined + last or [Axis(1, (0,) * len(arrays))]


def _strides(array: Array, axes: int) -> list[int]:
    own = zip(array.shape, array.strides, strict=True)
    return [0] * (axes - array.ndim) + [(side > 1) * step // array.itemsize for side, step in own]
