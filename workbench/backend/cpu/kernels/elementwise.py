"""Arithmetic between arrays of one shape."""

import math

from workbench.backend.arrays import Array
from workbench.backend.cpu.native.language import Floats, Task, share
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import at_least, floor_for, load, store, where
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import elementwise

_SUM, _PRODUCT, _LEAK, _DIFFERENCE, _SIGN = range(5)


def _is_unbroadcast(out: Array, left: Array, right: Array, *settings: float) -> bool:
    return bool(left.shape == right.shape)


@overrides(elementwise.add, when=_is_unbroadcast)
def add(program: CpuProgram, out: Array, left: Array, right: Array, rectify: bool = False) -> None:
    _launch(program, out, left, right, _SUM, floor=floor_for(rectify))


@overrides(elementwise.multiply, when=_is_unbroadcast)
def multiply(program: CpuProgram, out: Array, left: Array, right: Array) -> None:
    _launch(program, out, left, right, _PRODUCT)


@overrides(elementwise.leak, when=_is_unbroadcast)
def leak(program: CpuProgram, out: Array, values: Array, gate: Array, slope: float) -> None:
    _launch(program, out, values, gate, _LEAK, slope)


@overrides(elementwise.residual, when=lambda out, _, labels, *rest: max(out.ndim, labels.ndim) < 4)
def residual(
    program: CpuProgram, out: Array, predictions: Array, labels: Array, scale: float, sign: bool
) -> None:
    _launch(program, out, predictions, labels, _SIGN if sign else _DIFFERENCE, scale)


def _launch(
    program: CpuProgram,
    out: Array,
    left: Array,
    right: Array,
    kind: int,
    scale: float = 1,
    floor: float = -math.inf,
) -> None:
    tasks, size = program.split_flat(out.size)
    operands = packed(program, left), packed(program, right)
    with packed_output(program, out) as values:
        program.launch(_combine, tasks, values, *operands, kind, scale, floor, size, out.size)


def _combine(
    task: Task,
    out: Floats,
    left: Floats,
    right: Floats,
    kind: int,
    scale: float,
    floor: float,
    size: int,
    total: int,
) -> None:
    start, end = share(task, size, total)
    for i in range(start, end, LANES):
        x, y = load(left, i, end - i), load(right, i, end - i)
        if kind == _SUM:
            result = at_least(x + y, floor)
        elif kind == _PRODUCT:
            result = x * y
        elif kind == _LEAK:
            result = where(y > 0, x, scale * x)
        elif kind == _DIFFERENCE:
            result = scale * (x - y)
        else:
            result = scale * where(x > y, 1, where(x < y, -1, x - y))
        store(out, i, end - i, result)
