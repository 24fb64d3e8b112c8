"""Products of stacks of matrices, and sums over axes, which are products with ones."""

import contextlib
import math

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.cpu.gemm.matrix import as_matrix
from workbench.backend.cpu.gemm.product import sum_rows
from workbench.backend.cpu.gemm.stacks import multiply_stacks
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.packing import packed_output
from workbench.backend.reference import elementwise, products, reductions


@overrides(products.matmul)
def matmul(program: CpuProgram, out: Array, left: Array, right: Array) -> None:
    is_fit = out.strides[-1] == out.itemsize
    room = contextlib.nullcontext(out) if is_fit else packed_output(program, out, by_rows=True)
    with room as result:
        multiply_stacks(program, result, left, right)


@overrides(reductions.total)
def total(program: CpuProgram, out: Array, source: Array, axes: Shape, divisor: int) -> None:
    kept = [axis for axis in range(source.ndim) if axis not in axes]
    if (rows := source.transpose(*kept, *axes)).flags.c_contiguous:
        rows = rows.reshape(-1, math.prod(rows.shape[len(kept) :]))
        with packed_output(program, out, by_rows=True) as sums:
            program.add_formula(elementwise.apply, sums.reshape(-1, 1), _row_sums, rows, divisor)
        return
    sum_rows(program, out, as_matrix(source.transpose(*axes, *kept), len(axes)))
    if divisor != 1:
        program.add_formula(elementwise.apply, out, np.divide, out, divisor)


def _row_sums(rows: Array, divisor: int) -> Array:
    return rows.sum(1, keepdims=True) / divisor
