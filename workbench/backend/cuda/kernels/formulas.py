"""A formula as one launch, of a kernel that is written for it."""

import math

from workbench.backend.arrays import Array
from workbench.backend.cuda import formula_source
from workbench.backend.cuda.layout import power_of_two
from workbench.backend.cuda.program import THREADS, CudaProgram, grid_for, overrides
from workbench.backend.formula import Formula
from workbench.backend.reference import formulas
from workbench.backend.walk import Axis, walk

_COLUMNS_PER_THREAD = 4  # fewer would not repay the barriers


@overrides(formulas.evaluate)
def evaluate(
    program: CudaProgram,
    formula: Formula,
    numbers: tuple[float, ...],
    axis: int | None,
    *arrays: Array,
) -> None:
    axes, operands = walk(arrays, axis), (*arrays, *map(float, numbers))
    if axis is None:
        count = math.prod(side for side, _ in axes)
        source = formula_source.by_element(formula, len(arrays), len(axes))
        arguments = count, _struct(*axes), *operands
        program.launch_source(source, "evaluate", grid_for(count), (THREADS,), *arguments)
        return
    along, outer = axes[-1], axes[:-1] or [Axis(1, (0,) * len(arrays))]
    rows = math.prod(side for side, _ in outer)
    across = min(power_of_two(math.ceil(along.side / _COLUMNS_PER_THREAD)), THREADS)
    down = THREADS // across
    source = formula_source.by_row(formula, tuple(map(bool, along.strides)), len(outer))
    arguments = rows, _struct(*outer), _struct(along), *operands
    program.launch_source(source, "evaluate", (math.ceil(rows / down),), (across, down), *arguments)


def _struct(*axes: Axis) -> list[int]:
    return [number for side, strides in axes for number in (side, *strides)]
