"""The native matrix product: a tile of the result stays in registers while it is summed.

The right factor is packed into panels, up to three vectors wide. The left factor is read in
place through its offset tables, which is why a convolution needs no im2col.
"""

from collections.abc import Callable
from typing import Any

from workbench.backend.cpu.matrix import Matrix
from workbench.backend.cpu.native import llvm_ir
from workbench.backend.cpu.native.language import (
    WORKSPACE_FLOATS,
    Builder,
    Floats,
    Ints,
    Task,
    helper,
    primitive,
)
from workbench.backend.cpu.native.llvm_ir import I64, VECTOR, VECTOR_SUFFIX
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import load, store

WRITE, ADD_BIAS, ACCUMULATE = range(3)
"""What a job's sums are added to: nothing, the bias, or what the result already holds."""

PANEL_VECTORS = 3
ROW_MULTIPLE = 12  # a whole number of tiles, whatever their shape

_JOB_FIELDS, _PANEL_FIELDS = 8, 3
_DEPTH = 256  # a packed panel this deep stays in the L1 cache
_BAND = 8 * ROW_MULTIPLE  # rows of the left factor that stay in the L2 cache across panels
_PANEL_FLOATS = _DEPTH * PANEL_VECTORS * LANES
_PANELS_AT_ONCE = WORKSPACE_FLOATS // _PANEL_FLOATS


def product(
    task: Task, out: Matrix, left: Matrix, right: Matrix, bias: Floats, jobs: Ints, panels: Ints
) -> None:
    """Do one row of `jobs`. A row of `panels` is (first column, width, consecutive in `right`)."""
    job = task.number * _JOB_FIELDS
    first_row, end_row, first_panel, end_panel = (
        jobs[job],
        jobs[job + 1],
        jobs[job + 2],
        jobs[job + 3],
    )
    first_k, end_k, shift = jobs[job + 4], jobs[job + 5], jobs[job + 6]
    for group in range(first_panel, end_panel, _PANELS_AT_ONCE):
        count = min(_PANELS_AT_ONCE, end_panel - group)
        for k in range(first_k, end_k, _DEPTH):
            depth = min(_DEPTH, end_k - k)
            mode = jobs[job + 7] if k == first_k else ACCUMULATE
            for slot in range(count):
                panel = (group + slot) * _PANEL_FIELDS
                _pack(task.workspace, slot * _PANEL_FLOATS, right, k, depth, panels, panel)
            for band in range(first_row, end_row, _BAND):
                rows = band, min(band + _BAND, end_row)
                for slot in range(count):
                    panel = (group + slot) * _PANEL_FIELDS
                    column, width = panels[panel], panels[panel + 1]
                    factors = left, k, depth, task.workspace, slot * _PANEL_FLOATS
                    target = out, shift + out.columns[column], width, mode, bias, column
                    if width > 2 * LANES:
                        _three_vectors_wide(rows, factors, target)
                    elif width > LANES:
                        _two_vectors_wide(rows, factors, target)
                    else:
                        _one_vector_wide(rows, factors, target)


@helper
def _pack(
    packed: Floats, to: int, right: Matrix, first_k: int, depth: int, panels: Ints, panel: int
) -> None:
    column, width, consecutive = panels[panel], panels[panel + 1], panels[panel + 2]
    pitch = (width + LANES - 1) // LANES * LANES
    if consecutive:
        for k in range(depth):
            origin = right.rows[first_k + k] + right.columns[column]
            for j in range(0, width, LANES):
                store(packed, to + k * pitch + j, LANES, load(right.data, origin + j, width - j))
    else:
        for j in range(width):
            origin = right.columns[column + j]
            for k in range(depth):
                packed[to + k * pitch + j] = right.data[origin + right.rows[first_k + k]]


def _panel_multiplier(height: int, vectors: int) -> Callable[..., None]:
    """A helper that multiplies rows by one panel, in tiles of `height` rows by `vectors`."""

    @primitive
    def sum_tile(
        b: Builder, left: Matrix, row: int, last: int, k: int, depth: int, packed: Floats, at: int
    ) -> Floats:
        return _emit_tile(b, height, vectors, left, row, last, k, depth, b.gep(packed, [at]))

    @helper
    def multiply_panel(rows: tuple[int, int], factors: Any, target: Any) -> None:
        left, k, depth, packed, at = factors
        out, shift, width, mode, bias, column = target
        for row in range(rows[0], rows[1], height):
            sums = sum_tile(left, row, rows[1] - 1, k, depth, packed, at)
            for i in range(height):
                if row + i < rows[1]:
                    to = out.rows[row + i] + shift
                    for j in range(0, vectors * LANES, LANES):
                        lanes = LANES if j < (vectors - 1) * LANES else width - j
                        value = load(sums, i * vectors * LANES + j, LANES)
                        if mode == ACCUMULATE:
                            value = value + load(out.data, to + j, lanes)
                        elif mode == ADD_BIAS:
                            value = value + load(bias, column + j, lanes)
                        store(out.data, to + j, lanes, value)

    return multiply_panel


def _emit_tile(
    b: Builder,
    height: int,
    vectors: int,
    left: Any,
    row: Any,
    last: Any,
    k: Any,
    depth: Any,
    panel: Any,
) -> Any:
    """IR for sums[i, :] = Σₙ left[row + i, k + n] · panel[n, :], unrolled over the tile."""
    data, rows, columns = (b.extract_value(left, field) for field in range(3))
    starts = []
    for i in range(height):  # rows past the end repeat the last, and are not stored
        index = llvm_ir.call(b, "llvm.smin.i64", I64, b.add(row, I64(i)), last)
        starts.append(b.gep(data, [b.load(b.gep(rows, [index]))]))
    tile = llvm_ir.variable(b, VECTOR, height * vectors)
    sums = [b.gep(tile, [I64(i)]) for i in range(height * vectors)]
    with llvm_ir.repeat(b, depth, [VECTOR(None)] * len(sums)) as (n, totals):
        offset = b.load(b.gep(columns, [b.add(k, n)]))
        line = llvm_ir.vector_at(b, panel, b.mul(n, I64(vectors * LANES)))
        right = [b.load(b.gep(line, [I64(j)]), align=4) for j in range(vectors)]
        for i, start in enumerate(starts):
            value = llvm_ir.broadcast(b, b.load(b.gep(start, [offset])))
            for j in range(vectors):
                terms = value, right[j], totals[i * vectors + j]
                totals[i * vectors + j] = llvm_ir.call(
                    b, f"llvm.fmuladd.{VECTOR_SUFFIX}", VECTOR, *terms
                )
    for total, slot in zip(totals, sums, strict=True):
        b.store(total, slot)
    return b.bitcast(tile, panel.type)


# Twelve sums, a line of the panel and one left value fit AVX2's sixteen registers.
_three_vectors_wide = _panel_multiplier(4, 3)
_two_vectors_wide = _panel_multiplier(6, 2)
_one_vector_wide = _panel_multiplier(6, 1)
