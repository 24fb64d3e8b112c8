"""The kernel that works out a formula, and those that a device turns into one."""

from typing import Any

from workbench.backend.arrays import Array, library_of
from workbench.backend.formula import FUNCTIONS, NUMBER, READ, REDUCTIONS, Formula
from workbench.backend.program import Kernel
from workbench.backend.reference import activation, elementwise, movement, softmax, updates
from workbench.backend.reference.fused import RECTIFIED


def evaluate(
    formula: Formula, numbers: tuple[float, ...], axis: int | None, *arrays: Array
) -> None:
    """The arguments are the fields of a `Traced`."""
    xp, dtype, values = library_of(arrays[0]), arrays[0].dtype, list[Any]()
    for function, operands in formula.steps:
        if function == READ:
            value = arrays[operands[0]].copy()
        elif function == NUMBER:
            value = xp.full((), numbers[operands[0]], dtype)
        elif function in REDUCTIONS:
            value = getattr(values[operands[0]], function)(axis, keepdims=True)
        else:
            value = FUNCTIONS[function](*(values[operand] for operand in operands))
        values.append(value.astype(dtype, copy=False))
    for array, result in zip(arrays, formula.results, strict=False):
        array[...] = values[result]


def results_among(args: tuple[Any, ...]) -> tuple[Array, ...]:
    """The arrays that a call of `evaluate` writes."""
    return args[3:][: len(args[0].results)]


TRACEABLE: tuple[Kernel, ...] = (
    *(activation.forward, activation.gradient, activation.gelu, activation.gelu_gradient),
    *(elementwise.apply, elementwise.add, RECTIFIED[elementwise.add], elementwise.multiply),
    *(elementwise.leak, elementwise.residual),
    *(movement.copy, movement.add_to, movement.fill, softmax.forward),
    *(updates.sgd, updates.nag, updates.adam, updates.rmsprop, updates.adagrad),
    *(updates.adadelta, updates.asgd, updates.rprop),
)
"""Kernels that need no override, as their own code gives a formula."""
