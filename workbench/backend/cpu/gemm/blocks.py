"""Multiplies one block of a product, small enough for a core's cache, tile by tile."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu.cuts import Range, in_blocks, length
from workbench.backend.cpu.gemm import tiles
from workbench.backend.cpu.gemm.matrix import Matrix
from workbench.backend.cpu.gemm.tiles import Left, Result, Right, call_tile
from workbench.backend.cpu.native.calls import Job, NativeCall
from workbench.backend.cpu.native.language import Floats, Ints, Task
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import floor_for

# A row of the table of panels. The address of a tile that is h rows high is at _HEIGHT + h.
_COLUMN, _START, _HEIGHT = range(3)
_FIELDS = _HEIGHT + 1 + tiles.TALLEST

_NO_FLOOR: Any = np.float32(-math.inf)


class Panels(NamedTuple):
    """A right factor cut into ranges of `columns`, none wider than a tile.

    Row k of panel p is consecutive in `data`, from `starts[p] + k * pitch` on.
    """

    data: Floats
    columns: Sequence[Range]
    starts: Sequence[int]
    pitch: int

    def as_matrix(self, depth: int) -> Matrix:
        places = np.empty(sum(map(length, self.columns)), np.int64)
        for start, (first, end) in zip(self.starts, self.columns, strict=True):
            places[first:end] = range(start, start + end - first)
        return Matrix(self.data, np.arange(depth, dtype=np.int64) * self.pitch, places)


class Shifts(NamedTuple):
    """What is added to all offsets of each matrix."""

    out: int = 0
    left: int = 0
    right: int = 0


class Stack(NamedTuple):
    """Several products of one shape, whose matrices lie a constant `step` apart."""

    size: int
    step: Shifts


class _Block(NamedTuple):
    first_row: int
    end_row: int
    first_panel: int
    end_panel: int
    first_k: int
    end_k: int
    accumulate: int
    is_last: int
    shifts: Shifts


SINGLE, NO_SHIFTS = Stack(1, Shifts()), Shifts()


def panel_columns(columns: Range) -> list[Range]:
    """Panels of like width, because a narrow one wastes registers."""
    return in_blocks(columns, tiles.WIDEST, LANES)


def packed_panels(data: Floats, columns: Sequence[Range], depth: int) -> Panels:
    """Panels that each lie in one piece, as the cache likes best."""
    pitch = packed_size(columns, 1) // len(columns)
    return Panels(data, columns, [panel * depth * pitch for panel in range(len(columns))], pitch)


def packed_size(columns: Sequence[Range], depth: int) -> int:
    return len(columns) * depth * math.ceil(max(map(length, columns)) / LANES) * LANES


class Multiplier:
    """Makes the jobs of out = left @ right + bias. Within a panel, `out` must be consecutive."""

    def __init__(
        self,
        out: Matrix,
        left: Matrix,
        right: Panels,
        bias: Array | None = None,
        rectify: bool = False,
        stack: Stack = SINGLE,
        pairs: bool = False,
    ) -> None:
        self._pairs = pairs
        self._widths = list(map(length, right.columns))
        self._table = np.zeros((len(self._widths), _FIELDS), np.int64)
        self._table[:, _COLUMN] = [start for start, _ in right.columns]
        self._table[:, _START] = right.starts
        self._table[:, _HEIGHT] = list(map(tiles.height_for, self._widths))
        self.tile_height = int(self._table[-1, _HEIGHT])
        self._prepared: set[tuple[int, Range]] = set()
        zeros, floor = np.zeros(len(out.columns), np.float32), floor_for(rectify)
        ending = zeros if bias is None else bias, floor
        factors = left, right.data, right.pitch, self._table
        self._call = NativeCall(_multiply, out, *factors, *ending, stack)

    def job(
        self,
        rows: Range,
        panels: Range,
        depth: Range,
        accumulate: bool,
        is_last: bool = False,
        shifts: Shifts = NO_SHIFTS,
    ) -> Job:
        """With `accumulate`, `out` takes the place of the bias. Only the last job rectifies."""
        self._prepare_tiles(length(rows), panels)
        return Job(self._call, (*rows, *panels, *depth, accumulate, is_last, *shifts))

    def _prepare_tiles(self, rows: int, panels: Range) -> None:
        if (rows, panels) not in self._prepared:
            self._prepared.add((rows, panels))
            for panel in range(*panels):
                full = int(self._table[panel, _HEIGHT])
                for height in {min(full, rows), rows % full} - {0}:
                    address = tiles.tile_address(height, self._widths[panel], self._pairs)
                    self._table[panel, _HEIGHT + height] = address


def _multiply(
    task: Task,
    out: Matrix,
    left: Matrix,
    right: Floats,
    pitch: int,
    panels: Ints,
    bias: Floats,
    floor: float,
    stack: Stack,
    block: _Block,
) -> None:
    k, least = block.first_k, floor if block.is_last else _NO_FLOOR
    for layer in range(stack.size):
        out_shift = block.shifts.out + layer * stack.step.out
        right_shift = block.shifts.right + layer * stack.step.right + k * pitch
        rows = Left(left, block.shifts.left + layer * stack.step.left, k, block.end_k - k)
        for band in range(block.first_row, block.end_row, tiles.ROW_MULTIPLE):
            end = min(band + tiles.ROW_MULTIPLE, block.end_row)
            for panel in range(block.first_panel * _FIELDS, block.end_panel * _FIELDS, _FIELDS):
                row, column = band, panels[panel + _COLUMN]
                columns = Right(right, right_shift + panels[panel + _START], pitch)
                to = out_shift + out.columns[column]
                result = Result(out, to, bias, column, block.accumulate, least)
                while row < end:
                    height = min(panels[panel + _HEIGHT], end - row)
                    call_tile(panels[panel + _HEIGHT + height], row, rows, columns, result)
                    row += height
