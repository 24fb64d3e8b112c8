"""Pairs of kernels as one, which a device can do in one pass over memory."""

from functools import wraps
from typing import Any

from workbench.backend.arrays import Array, library_of
from workbench.backend.program import Kernel
from workbench.backend.reference import (
    activation,
    convolution,
    dense,
    elementwise,
    movement,
    normalization,
    pooling,
)


def _rectified(kernel: Kernel) -> Kernel:
    @wraps(kernel)
    def then_relu(out: Array, *args: Any) -> None:
        kernel(out, *args)
        activation.forward(out, out, "relu")

    then_relu.__name__ += "+relu"
    return then_relu


def _adding(kernel: Kernel) -> Kernel:
    @wraps(kernel)
    def then_add(total: Array, *args: Any) -> None:
        term = library_of(total).empty_like(total)
        kernel(term, *args)
        total += term

    then_add.__name__ += "+add"
    return then_add


RECTIFIED: dict[Kernel, Kernel] = {
    kernel: _rectified(kernel)
    for kernel in (convolution.forward, dense.forward, elementwise.add, normalization.forward)
}
"""For a kernel, one that also applies ReLU to the result."""

ADDING: dict[Kernel, Kernel] = {
    kernel: _adding(kernel)
    for kernel in (convolution.data_gradient, pooling.maximum_gradient, pooling.total_gradient)
}
"""For a kernel, one that adds its result to what is there."""

_ELEMENT_BY_ELEMENT = (
    activation.forward,
    activation.gradient,
    elementwise.add,
    elementwise.leak,
    elementwise.multiply,
    movement.copy,
    normalization.forward,
    normalization.data_gradient,
)

IN_PLACE = {
    *_ELEMENT_BY_ELEMENT,
    *(RECTIFIED.get(kernel, kernel) for kernel in _ELEMENT_BY_ELEMENT),
}
"""The kernels whose result may overwrite an input of the same shape."""
