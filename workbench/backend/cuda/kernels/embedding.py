"""Looking up rows of a table, and adding up their gradients."""

import math

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cuda.layout import DTYPES, power_of_two, untyped
from workbench.backend.cuda.program import MOST_VALUES, THREADS, CudaProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import embedding, movement
from workbench.backend.tuning import all_contiguous

_MOST_OWNERS = 256  # blocks that share out a table's rows. Each of them reads all row numbers


def _can_find(rows: Array, indices: Array, count: int) -> bool:
    return all_contiguous(rows, indices) and count <= MOST_VALUES


def _can_look_up(rows: Array, *values: Array) -> bool:
    return all_contiguous(rows) and all(array.dtype == np.float32 for array in values)


@overrides(embedding.find_rows, when=_can_find, also=DTYPES)
def find_rows(program: CudaProgram, rows: Array, indices: Array, count: int) -> None:
    program.launch_each("embedding.find_rows", len(rows), rows, *untyped(indices), len(rows), count)


@overrides(
    embedding.forward, when=lambda out, rows, table: _can_look_up(rows, out, table), also=DTYPES
)
def forward(program: CudaProgram, out: Array, rows: Array, weight: Array) -> None:
    take(program, out, rows, weight, 0)


@overrides(
    embedding.take, when=lambda out, rows, table, _: _can_look_up(rows, out, table), also=DTYPES
)
def take(program: CudaProgram, out: Array, rows: Array, source: Array, axis: int) -> None:
    tables = packed(program, source, by_rows=True)
    sizes = out.size, len(rows), source.shape[axis], math.prod(source.shape[axis + 1 :])
    with packed_output(program, out, by_rows=True) as result:
        program.launch_each("embedding.take", out.size, result, rows, tables, *sizes)


@overrides(
    embedding.weight_gradient,
    when=lambda d_weight, d_out, rows: _can_look_up(rows, d_weight, d_out),
    also=DTYPES,
)
def weight_gradient(program: CudaProgram, d_weight: Array, d_out: Array, rows: Array) -> None:
    terms, (height, width) = packed(program, d_out, by_rows=True), d_weight.shape
    grid, block = (min(power_of_two(height), _MOST_OWNERS),), (min(width, THREADS),)
    with packed_output(program, d_weight) as sums:
        program.add(movement.fill, sums, 0.0)
        program.launch("embedding.add_rows", grid, block, sums, terms, rows, len(rows), width)
