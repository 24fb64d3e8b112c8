"""Divides a matrix product into jobs for the threads."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu import tiles
from workbench.backend.cpu.layout import packed, sum_parts
from workbench.backend.cpu.matrix import Matrix, as_matrix, is_consecutive
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.program import CpuProgram

Range = tuple[int, int]

_TERMS_PER_ELEMENT = 32  # multiply-adds that take as long as an elementwise kernel's one element
# Each cut repeats something: across rows the packing of the right factor, across columns the
# reading of the left, and across the depth the writing of the whole result.
_COST_OF_CUTTING = {"rows": 2, "columns": 1, "depth": 8}


def multiply(
    program: CpuProgram, out: Matrix, left: Matrix, right: Matrix, bias: Array | None = None
) -> None:
    """out = left @ right + bias."""
    (height, width), depth = out.shape, len(right.rows)
    cuts = _choose_cuts(_task_count(program, out, depth), height, width, depth)
    depths = _ranges(depth, cuts["depth"], 1)
    direct = len(depths) == 1 and is_consecutive(out.columns)
    target = out if direct else as_matrix(program.scratch((len(depths) * height, width)))
    panels: list[Range] = []
    jobs = []
    for columns in _ranges(width, cuts["columns"], LANES):
        first = len(panels)
        panels += _panels(columns)
        for part, k in enumerate(depths):
            mode = tiles.ADD_BIAS if bias is not None and part == 0 else tiles.WRITE
            for rows in _ranges(height, cuts["rows"], tiles.ROW_MULTIPLE):
                jobs.append((*rows, first, len(panels), *k, part * height * width, mode))
    addend = out.data if bias is None else packed(program, bias)
    _launch(program, target, left, right, addend, sorted(jobs), panels)
    if not direct:
        sum_parts(program, out, target, len(depths), add=False)


def scatter_product(
    program: CpuProgram, out: Matrix, left: Matrix, right: Matrix, rows_together: int
) -> None:
    """out += left @ right, where `out` may overlap itself within each `rows_together` rows."""
    (height, width), depth = out.shape, len(right.rows)
    gaps = np.flatnonzero(np.diff(out.columns) != 1) + 1
    panels = [panel for run in pairwise([0, *gaps, width]) for panel in _panels(run)]
    jobs = [
        (*rows, 0, len(panels), 0, depth, 0, tiles.ACCUMULATE)
        for rows in _ranges(height, _task_count(program, out, depth), rows_together)
    ]
    _launch(program, out, left, right, out.data, jobs, panels)


def sum_rows(program: CpuProgram, out: Array, matrix: Matrix) -> None:
    """out = matrix.sum(axis=0)."""
    ones = np.broadcast_to(np.float32(1), (1, len(matrix.rows)))
    multiply(program, as_matrix(out, 0), as_matrix(ones), matrix)


def _launch(
    program: CpuProgram,
    out: Matrix,
    left: Matrix,
    right: Matrix,
    bias: Array,
    jobs: Sequence[tuple[int, ...]],
    panels: list[Range],
) -> None:
    table = [
        (start, end - start, is_consecutive(right.columns[start:end])) for start, end in panels
    ]
    tables = np.array(jobs, np.int64), np.array(table, np.int64)
    program.launch(tiles.product, len(jobs), out, left, right, bias, *tables)


def _task_count(program: CpuProgram, out: Matrix, depth: int) -> int:
    height, width = out.shape
    return program.task_count(max(height, tiles.ROW_MULTIPLE) * width * depth // _TERMS_PER_ELEMENT)


def _choose_cuts(tasks: int, height: int, width: int, depth: int) -> dict[str, int]:
    lengths = {"rows": height, "columns": width, "depth": depth}
    cuts = dict.fromkeys(lengths, 1)
    for factor in _prime_factors(tasks):
        cheapest = max(cuts, key=lambda axis: lengths[axis] / cuts[axis] / _COST_OF_CUTTING[axis])
        cuts[cheapest] *= factor
    return cuts


def _prime_factors(number: int) -> Iterator[int]:
    for factor in range(2, number + 1):
        while number % factor == 0:
            number //= factor
            yield factor


def _ranges(length: int, pieces: int, multiple: int) -> list[Range]:
    """Up to `pieces` ranges of like size that start on multiples of `multiple`."""
    units = math.ceil(length / multiple)
    edges = {min(units * piece // pieces * multiple, length) for piece in range(pieces + 1)}
    return list(pairwise(sorted(edges)))


def _panels(columns: Range) -> list[Range]:
    """Panels of like width, because a narrow one wastes registers."""
    start, end = columns
    count = math.ceil((end - start) / (tiles.PANEL_VECTORS * LANES))
    return [(start + a, start + b) for a, b in _ranges(end - start, count, LANES)]
