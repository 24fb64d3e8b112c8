"""Copies a matrix into another by the quickest route that their layouts allow."""

from typing import Any, NamedTuple

import numpy as np

from workbench.backend.cpu.cuts import Range, in_pieces
from workbench.backend.cpu.gemm.matrix import Matrix, is_consecutive
from workbench.backend.cpu.native import llvm_ir
from workbench.backend.cpu.native.calls import Job, NativeCall
from workbench.backend.cpu.native.language import Builder, Ints, Task, helper, primitive
from workbench.backend.cpu.native.llvm_ir import I64
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import load, store
from workbench.backend.cpu.program import CpuProgram

_BY_ELEMENT, _BY_VECTOR, _BY_SQUARE = range(3)
_SIDE = min(LANES, 8)  # of a square that is transposed in registers


class _Block(NamedTuple):
    first_row: int
    end_row: int
    first_column: int
    end_column: int
    out_shift: int
    source_shift: int
    add: int
    route: int


class Copier:
    """Makes jobs that each copy a block. Shifts are added to all of a matrix's offsets."""

    def __init__(self, out: Matrix, source: Matrix) -> None:
        self._call = NativeCall(_copy, out, source)
        self._out, self._source = out, source
        self._routes: dict[Range, int] = {}
        self._can_transpose = is_consecutive(source.rows)

    def job(
        self, rows: Range, columns: Range, shifts: tuple[int, int] = (0, 0), add: bool = False
    ) -> Job:
        if columns not in self._routes:
            self._routes[columns] = self._route(slice(*columns))
        route = self._routes[columns]
        route = _BY_ELEMENT if add and route == _BY_SQUARE else route
        return Job(self._call, _Block(*rows, *columns, *shifts, add, route))

    def _route(self, columns: slice) -> int:
        if not is_consecutive(self._out.columns[columns]):
            return _BY_ELEMENT
        if is_consecutive(self._source.columns[columns]):
            return _BY_VECTOR
        return _BY_SQUARE if self._can_transpose else _BY_ELEMENT


def _in_memory_order(out: Matrix, source: Matrix) -> tuple[Matrix, Matrix]:
    """The same copy, rearranged to write along rows and, failing that, to read along columns."""
    if not is_consecutive(np.sort(out.columns)) and is_consecutive(np.sort(out.rows)):
        out, source = out.transposed(), source.transposed()
    rows, columns = np.argsort(source.rows, kind="stable"), np.argsort(out.columns, kind="stable")
    out, source = (Matrix(m.data, m.rows[rows], m.columns[columns]) for m in (out, source))
    return out, source


def copy_matrix(program: CpuProgram, out: Matrix, source: Matrix, add: bool = False) -> None:
    out, source = _in_memory_order(out, source)
    (height, width), copier = out.shape, Copier(out, source)
    tasks = program.task_count(height * width)
    bands = in_pieces((0, height), tasks, _SIDE)
    strips = in_pieces((0, width), tasks // len(bands), LANES)
    program.launch_chains([[copier.job(r, c, add=add)] for r in bands for c in strips])


def sum_parts(program: CpuProgram, out: Matrix, parts: Matrix, count: int, add: bool) -> None:
    """Write or add to `out` the sum of `count` matrices, each right after the one before in
    memory. `parts` is the first, and gets overwritten."""
    (height, width), adder = parts.shape, Copier(parts, parts)
    if count > 1:
        shifts = [(0, part * height * width) for part in range(1, count)]
        bands = in_pieces((0, height), program.task_count(count * height * width))
        program.launch_chains(
            [[adder.job(rows, (0, width), shift, add=True) for shift in shifts] for rows in bands]
        )
    copy_matrix(program, out, parts, add)


def _copy(task: Task, out: Matrix, source: Matrix, block: _Block) -> None:
    top, bottom, left, right = block[:4]
    if block.route == _BY_VECTOR:
        for row in range(top, bottom):
            to = block.out_shift + out.rows[row] + out.columns[left]
            origin = block.source_shift + source.rows[row] + source.columns[left]
            for j in range(0, right - left, LANES):
                lanes = right - left - j
                values = load(source.data, origin + j, lanes)
                if block.add:
                    values = values + load(out.data, to + j, lanes)
                store(out.data, to + j, lanes, values)
    elif block.route == _BY_SQUARE and min(bottom - top, right - left) >= _SIDE:
        _copy_squares(out, source, block)
    else:
        for row in range(top, bottom):
            to, origin = block.out_shift + out.rows[row], block.source_shift + source.rows[row]
            for column in range(left, right):
                value = source.data[origin + source.columns[column]]
                if block.add:
                    value += out.data[to + out.columns[column]]
                out.data[to + out.columns[column]] = value


@helper
def _copy_squares(out: Matrix, source: Matrix, block: _Block) -> None:
    """The last squares overlap their neighbours, so that none is partial."""
    for band in range(block.first_row, block.end_row, 8 * _SIDE):
        for column in range(block.first_column, block.end_column, _SIDE):
            for row in range(band, min(band + 8 * _SIDE, block.end_row), _SIDE):
                i, j = min(row, block.end_row - _SIDE), min(column, block.end_column - _SIDE)
                to, origin = block.out_shift + out.columns[j], block.source_shift + source.rows[i]
                _transpose_square(out, to, i, source, origin, j)


@primitive
def _transpose_square(
    b: Builder, out: Matrix, to: int, row: int, source: Matrix, origin: int, column: int
) -> None:
    def place(shift: int, table: Ints, first: int, i: int) -> Any:
        return b.add(shift, llvm_ir.element(b, table, b.add(first, I64(i))))

    starts = (place(origin, source.columns, column, i) for i in range(_SIDE))
    lines = [llvm_ir.read(b, source.data, start, _SIDE) for start in starts]
    half = _SIDE // 2
    for _ in range(half.bit_length()):  # interleaving both halves that often transposes
        lines = [
            llvm_ir.shuffle(b, x, y, [start + i // 2 + i % 2 * _SIDE for i in range(_SIDE)])
            for x, y in zip(lines[:half], lines[half:], strict=True)
            for start in (0, half)
        ]
    for i, line in enumerate(lines):
        llvm_ir.write(b, out.data, place(to, out.rows, row, i), line)
