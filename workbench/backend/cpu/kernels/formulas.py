"""A formula as one pass over its arrays, with machine code of its own."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu.cuts import Range, in_pieces
from workbench.backend.cpu.native.calls import Job, NativeCall
from workbench.backend.cpu.native.language import Constant, Floats, Task
from workbench.backend.cpu.native.rows import Operand, evaluate_row
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.formula import Formula
from workbench.backend.reference import formulas
from workbench.backend.walk import Axis, axes_of, walk

_STEPS_PER_ELEMENT = 8  # that take as long as reading and writing one


class _Block(NamedTuple):
    first_row: int
    end_row: int
    first_column: int
    end_column: int


class Evaluator:
    """Makes the jobs of a formula. The last of the `axes` counts the columns, along which each
    array is consecutive or broadcast. The others count the rows."""

    def __init__(
        self,
        formula: Formula,
        numbers: tuple[float, ...],
        arrays: Sequence[Floats],
        axes: list[Axis],
    ) -> None:
        *outer, inner = axes
        operands = tuple(
            Operand(array, tuple(axis.strides[i] for axis in outer), bool(inner.strides[i]))
            for i, array in enumerate(arrays)
        )
        sides = tuple(axis.side for axis in outer)
        self.shape = math.prod(sides), inner.side
        self._call = NativeCall(_evaluate, formula, numbers, operands, sides)

    def job(self, rows: Range, columns: Range) -> Job:
        return Job(self._call, _Block(*rows, *columns))


@overrides(formulas.evaluate)
def evaluate(
    program: CpuProgram,
    formula: Formula,
    numbers: tuple[float, ...],
    axis: int | None,
    *given: Array,
) -> None:
    inner = _densest_axis(given[0]) if axis is None else axis
    arrays = [_consecutive_along(program, array, inner) for array in given]
    for array, source in zip(arrays, given, strict=True):
        if array is not source:
            program.copy(array, source)
    evaluator = Evaluator(formula, numbers, arrays, walk(arrays, axis))
    (height, width), effort = evaluator.shape, 1 + len(formula.steps) // _STEPS_PER_ELEMENT
    tasks = program.task_count(height * width * effort)
    bands = in_pieces((0, height), tasks)
    strips = in_pieces((0, width), tasks // len(bands) if axis is None else 1, LANES)
    program.launch_chains([[evaluator.job(band, strip)] for band in bands for strip in strips])
    for array, target in zip(arrays[: len(formula.results)], given, strict=False):
        if array is not target:
            program.copy(target, array)


def _densest_axis(array: Array) -> int:
    """Counted from the end."""
    steps = [abs(axis.strides[0]) or math.inf for axis in axes_of([array])]
    return int(np.argmin(steps)) - len(steps)


def _consecutive_along(program: CpuProgram, array: Array, axis: int) -> Array:
    """`array` itself, or else room for a copy that is."""
    if array.ndim < -axis or axes_of([array])[axis].strides[0] in (0, 1):
        return array
    room = program.scratch((array.size,)).reshape(np.moveaxis(array, axis, -1).shape)
    return np.moveaxis(room, -1, axis)


def _evaluate(
    task: Task,
    formula: Constant,
    numbers: tuple[float, ...],
    operands: tuple[Operand, ...],
    sides: tuple[int, ...],
    block: _Block,
) -> None:
    for row in range(block.first_row, block.end_row):
        evaluate_row(formula, numbers, operands, sides, row, block[2:])
