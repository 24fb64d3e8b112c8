"""Sums over axes, and clipping by the norm of a whole array."""

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.cuda.layout import launch_sums
from workbench.backend.cuda.program import CudaProgram, grid_for, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import elementwise, reductions, updates

_LONGEST_ROW = 1 << 16  # that is left to a single block


@overrides(reductions.total)
def total(program: CudaProgram, out: Array, source: Array, axes: Shape, divisor: int) -> None:
    kept, terms = [a for a in range(source.ndim) if a not in axes], source.size // out.size
    rows = source.transpose(*kept, *axes)
    with packed_output(program, out, by_rows=True) as sums:
        if rows.flags.c_contiguous and terms <= _LONGEST_ROW:
            rows = rows.reshape(-1, terms)
            program.add_formula(elementwise.apply, sums.reshape(-1, 1), _row_totals, rows, divisor)
        else:
            columns = packed(program, source.transpose(*axes, *kept), by_rows=True)
            arguments = sums, columns, float(divisor)
            launch_sums(program, "reductions.column_totals", terms, out.size, *arguments)


@overrides(updates.clip_by_norm)
def clip_by_norm(program: CudaProgram, grad: Array, limit: float, rescale: float) -> None:
    parts, factor = program.scratch(grid_for(grad.size)), program.scratch((1,))
    program.launch_each("reductions.squares", grad.size, parts, packed(program, grad), grad.size)
    program.add_formula(elementwise.apply, factor, _shrinking, parts, limit, rescale)
    program.add(elementwise.multiply, grad, grad, factor)


def _row_totals(rows: Array, divisor: int) -> Array:
    return rows.sum(1, keepdims=True) / divisor


def _shrinking(squares: Array, limit: float, rescale: float) -> Array:
    norm = rescale * np.sqrt(squares.sum(0, keepdims=True))
    return np.minimum(limit / (norm + updates.NORM_EPSILON), 1)
