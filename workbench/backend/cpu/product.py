"""Divides a matrix product among the threads, and each one's share into blocks."""

import math
from collections.abc import Iterator
from itertools import pairwise, product

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu import tiles
from workbench.backend.cpu.blocks import Multiplier, Panels, Shifts, packed_panels, panel_columns
from workbench.backend.cpu.copying import Copier, sum_parts
from workbench.backend.cpu.cuts import Range, in_blocks, in_pieces
from workbench.backend.cpu.layout import packed
from workbench.backend.cpu.matrix import Matrix, as_matrix, is_consecutive
from workbench.backend.cpu.native.calls import Job
from workbench.backend.cpu.native.language import Private
from workbench.backend.cpu.program import CpuProgram

TERMS_PER_ELEMENT = 32  # multiply-adds that take as long as an elementwise kernel's one element

_DEPTH = 256
_PANELS = 4  # so many, so deep, stay in the L2 cache
_ROWS = 8 * tiles.ROW_MULTIPLE  # of the result, which stay there too while the depth is summed
# Each cut repeats something: across rows the reading of the right factor, across columns that
# of the left, and across the depth the writing of the whole result.
_COST_OF_CUTTING = {"rows": 1, "columns": 1, "depth": 4}


def multiply(
    program: CpuProgram,
    out: Matrix,
    left: Matrix,
    right: Matrix,
    bias: Array | None = None,
    rectify: bool = False,
    add: bool = False,
) -> None:
    """out = left @ right + bias, perhaps followed by ReLU. With `add`, out += left @ right."""
    (height, width), depth = out.shape, len(right.rows)
    columns = panel_columns((0, width))
    cuts = _choose_cuts(program, height, len(columns), depth, width, may_cut_depth=not rectify)
    depths = in_pieces((0, depth), cuts["depth"])
    is_direct = len(depths) == 1 and is_consecutive(out.columns)
    target = out if is_direct else as_matrix(program.scratch((len(depths), height, width))[0])
    factor = _RightFactor(program, right, columns, is_shared=cuts["rows"] > 1)
    addend = None if bias is None else packed(program, bias)
    first = Multiplier(target, left, factor.panels, addend, rectify)
    later = first if bias is None or len(depths) == 1 else Multiplier(target, left, factor.panels)
    shares = product(
        enumerate(depths),
        in_pieces((0, height), cuts["rows"], tiles.ROW_MULTIPLE),
        in_pieces((0, len(columns)), cuts["columns"]),
    )
    program.launch_chains([
        list(factor.jobs(later if n else first, rows, panels, k, n * height * width, add & is_direct))
        for (n, k), rows, panels in shares
    ])  # fmt: skip
    if not is_direct:
        sum_parts(program, out, target, len(depths), add)


def scatter_product(
    program: CpuProgram, out: Matrix, left: Matrix, right: Matrix, rows_together: int
) -> None:
    """out += left @ right, where `out` may overlap itself within each `rows_together` rows."""
    (height, width), depth = out.shape, len(right.rows)
    gaps = np.flatnonzero(np.diff(out.columns) != 1) + 1
    columns = [
        panel for run in pairwise([0, *gaps.tolist(), width]) for panel in panel_columns(run)
    ]
    factor = _RightFactor(program, right, columns, is_shared=True)
    multiplier = Multiplier(out, left, factor.panels)
    program.launch_chains([
        list(factor.jobs(multiplier, rows, (0, len(columns)), (0, depth), 0, add=True))
        for rows in in_pieces((0, height), _task_count(program, height, width, depth), rows_together)
    ])  # fmt: skip


def sum_rows(program: CpuProgram, out: Array, matrix: Matrix) -> None:
    """out = matrix.sum(axis=0)."""
    ones = np.broadcast_to(np.float32(1), (1, len(matrix.rows)))
    multiply(program, as_matrix(out, 0), as_matrix(ones), matrix)


class _RightFactor:
    """Is read in place if it can be. Otherwise it is packed into panels: beforehand if tasks
    share it, or else by each task, a block at a time."""

    def __init__(
        self, program: CpuProgram, right: Matrix, columns: list[Range], is_shared: bool
    ) -> None:
        (depth, width), steps = right.shape, np.diff(right.rows)
        self._packer: Copier | None = None
        runs = is_consecutive(right.columns)
        if runs and len(columns) == 1 and (steps == width).all():
            self.panels = Panels(right.data, columns, [right.rows[0] + right.columns[0]], width)
        elif is_shared or not (runs or is_consecutive(right.rows)):
            self.panels, size = packed_panels(None, columns, depth)
            self.panels = self.panels._replace(data=program.scratch((size,)))
            self._pack_whole(program, right)
        else:
            self.panels, _ = packed_panels(Private(), columns, _DEPTH)
            self._packer = Copier(self._as_matrix(depth), right)

    def jobs(
        self,
        multiplier: Multiplier,
        rows: Range,
        panels: Range,
        depth: Range,
        shift: int,
        add: bool,
    ) -> Iterator[Job]:
        groups, slices = in_blocks(panels, _PANELS), in_blocks(depth, _DEPTH)
        is_one_pass = self._packer or len(groups) == len(slices) == 1
        bands = [rows] if is_one_pass else in_blocks(rows, _ROWS, tiles.ROW_MULTIPLE)
        for band, group, k in product(bands, groups, slices):
            to_front = 0
            if self._packer:
                to_front = -(self.panels.starts[group[0]] + k[0] * self.panels.pitch)
                for columns in self.panels.columns[slice(*group)]:
                    yield self._packer.job(k, columns, (to_front, 0))
            accumulate, shifts = add or k != slices[0], Shifts(out=shift, right=to_front)
            yield multiplier.job(band, group, k, accumulate, k == slices[-1], shifts)

    def _pack_whole(self, program: CpuProgram, right: Matrix) -> None:
        (depth, width), order = right.shape, np.argsort(right.rows, kind="stable")
        out, source = (m._replace(rows=m.rows[order]) for m in (self._as_matrix(depth), right))
        copier = Copier(out, source)
        bands = in_pieces((0, depth), program.task_count(depth * width), tiles.TALLEST)
        program.launch_chains(
            [[copier.job(rows, columns) for columns in self.panels.columns] for rows in bands]
        )

    def _as_matrix(self, depth: int) -> Matrix:
        data, columns, starts, pitch = self.panels
        places = [start + np.arange(b - a) for start, (a, b) in zip(starts, columns, strict=True)]
        return Matrix(data, np.arange(depth, dtype=np.int64) * pitch, np.concatenate(places))


def _task_count(program: CpuProgram, height: int, width: int, depth: int) -> int:
    return program.task_count(max(height, tiles.TALLEST) * width * depth // TERMS_PER_ELEMENT)


def _choose_cuts(
    program: CpuProgram, height: int, panels: int, depth: int, width: int, may_cut_depth: bool
) -> dict[str, int]:
    lengths = {"rows": height, "columns": width, "depth": depth}
    most = {"rows": math.ceil(height / tiles.ROW_MULTIPLE), "columns": panels}
    most["depth"] = depth if may_cut_depth else 1
    cuts = dict.fromkeys(lengths, 1)
    for factor in _prime_factors(_task_count(program, height, width, depth)):
        if axes := [axis for axis in cuts if cuts[axis] * factor <= most[axis]]:
            cuts[max(axes, key=lambda a: lengths[a] / cuts[a] / _COST_OF_CUTTING[a])] *= factor
    return cuts


def _prime_factors(number: int) -> Iterator[int]:
    for factor in range(2, number + 1):
        while number % factor == 0:
            number //= factor
            yield factor
