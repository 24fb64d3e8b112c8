"""Masking, ending and reversing sequences in ONNX."""

from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.export.onnx_builder import BATCH, Builder, Tensor, translates


@translates("SequenceMask")
def _mask(add: Builder, op: Any, out: Shape, x: Tensor, lengths: Tensor | None = None) -> str:
    if lengths is None:
        return x.name
    return add("Where", add("Less", *_steps_and_lengths(add, op, x, lengths, 0)), x, op.value)


@translates("SequenceLast")
def _last(add: Builder, op: Any, out: Shape, x: Tensor, lengths: Tensor | None = None) -> str:
    if lengths is None:
        return add("Gather", x, add.integers(-1), axis=op.axis)
    last = add("Where", add("Equal", *_steps_and_lengths(add, op, x, lengths, 1)), x, 0)
    return add("ReduceSum", last, add.integers([op.axis]), keepdims=0)


@translates("SequenceReverse")
def _reverse(add: Builder, op: Any, out: Shape, x: Tensor, lengths: Tensor | None = None) -> str:
    if lengths is None:
        start, stop, axis, step = (add.integers([n]) for n in (-1, -_steps(op, x) - 1, 0, -1))
        return add("Slice", x, start, stop, axis, step)
    return add("ReverseSequence", x, add.positions(lengths, _steps(op, x)))


def _steps(op: Any, x: Tensor) -> int:
    if (count := x.shape[op.axis]) == BATCH:
        raise ValueError(f"its steps, along axis {op.axis}, depend on the batch size")
    return int(count)


def _steps_and_lengths(add: Builder, op: Any, x: Tensor, lengths: Tensor, first: int) -> list[str]:
    """Both broadcast against the data. The steps are counted from `first`."""
    count, rest = _steps(op, x), (1,) * (len(x.shape) - 2)
    steps = (first + np.arange(count)).reshape(-1, 1, *rest).swapaxes(0, op.axis)
    sides = (-1, 1) if op.axis else (1, -1)
    return [add.integers(steps), add.reshaped(add.positions(lengths, count), (*sides, *rest))]
