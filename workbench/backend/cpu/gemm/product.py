"""Divides a matrix product among the threads, and each one's share into blocks."""

from collections.abc import Iterator
from functools import partial
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu.cuts import Range, in_blocks, in_pieces, length
from workbench.backend.cpu.gemm import tiles
from workbench.backend.cpu.gemm.blocks import (
    Multiplier,
    Panels,
    Shifts,
    packed_panels,
    packed_size,
    panel_columns,
)
from workbench.backend.cpu.gemm.copying import Copier, sum_parts
from workbench.backend.cpu.gemm.matrix import Matrix, as_matrix, is_consecutive
from workbench.backend.cpu.native.calls import Job
from workbench.backend.cpu.native.language import Private
from workbench.backend.cpu.program import CpuProgram
from workbench.backend.packing import packed

TERMS_PER_ELEMENT = 32  # multiply-adds that take as long as an elementwise kernel's one element

_PANEL_FLOATS = 256 * tiles.WIDEST  # a tile sums over so much of a panel at a time
_BLOCK_FLOATS = 1 << 16  # of the right factor, which stay in the L2 cache
_ROWS = 8 * tiles.ROW_MULTIPLE  # of the result, which stay there too while the depth is summed
_ROWS_THAT_REPAY_PACKING = 48
_STREAMS = 16  # rows far apart in memory, that a processor can still read ahead in
_COST_OF_PARTIAL_SUMS = 4  # for each element, as against reading one of a factor again


class _Share(NamedTuple):
    """What one task does."""

    rows: Range
    panels: Range
    depth: Range


def multiply(
    program: CpuProgram,
    out: Matrix,
    left: Matrix,
    right: Matrix,
    bias: Array | None = None,
    rectify: bool = False,
    add: bool = False,
    pairs: bool = False,
) -> None:
    """out = left @ right + bias, perhaps followed by ReLU. With `add`, out += left @ right. With
    `pairs`, each element of the factors is two bfloat16."""
    (height, width), depth = out.shape, len(right.rows)
    columns = panel_columns((0, width))
    shares = _shares(program, height, columns, depth, may_cut_depth=not rectify)
    depths = sorted({share.depth for share in shares})
    is_direct = len(depths) == 1 and is_consecutive(out.columns)
    target = out if is_direct else as_matrix(program.scratch((len(depths), height, width))[0])
    is_shared = length(shares[0].rows) < min(height, _ROWS_THAT_REPAY_PACKING)
    factor = _RightFactor(program, right, columns, height, is_shared)
    addend = None if bias is None else packed(program, bias)
    multiplier = partial(Multiplier, target, left, factor.panels, pairs=pairs)
    first = multiplier(addend, rectify)
    later = first if bias is None or len(depths) == 1 else multiplier()

    def jobs(share: _Share) -> Iterator[Job]:
        part = depths.index(share.depth)
        return factor.jobs(later if part else first, share, part * height * width, add & is_direct)

    program.launch_chains(map(jobs, shares))
    if not is_direct:
        sum_parts(program, out, target, len(depths), add)


def scatter_product(
    program: CpuProgram, out: Matrix, left: Matrix, right: Matrix, rows_together: int, pairs: bool
) -> None:
    """out += left @ right, where `out` may overlap itself within each `rows_together` rows."""
    (height, width), depth = out.shape, len(right.rows)
    gaps = np.flatnonzero(np.diff(out.columns) != 1) + 1
    columns = [
        panel for run in pairwise([0, *gaps.tolist(), width]) for panel in panel_columns(run)
    ]
    factor = _RightFactor(program, right, columns, height, is_shared=True)
    multiplier = Multiplier(out, left, factor.panels, pairs=pairs)
    program.launch_chains(
        factor.jobs(multiplier, _Share(rows, (0, len(columns)), (0, depth)), 0, add=True)
        for rows in in_pieces(
            (0, height), _task_count(program, height, width, depth), rows_together
        )
    )


def sum_rows(program: CpuProgram, out: Array, matrix: Matrix) -> None:
    """out = matrix.sum(axis=0)."""
    ones = np.broadcast_to(np.float32(1), (1, len(matrix.rows)))
    multiply(program, as_matrix(out, 0), as_matrix(ones), matrix)


def pack(program: CpuProgram, panels: Panels, right: Matrix) -> None:
    """Copy a whole right factor into `panels`."""
    (depth, width), order = right.shape, np.argsort(right.rows, kind="stable")
    out, source = (m._replace(rows=m.rows[order]) for m in (panels.as_matrix(depth), right))
    copier = Copier(out, source)
    bands = in_pieces((0, depth), program.task_count(depth * width), tiles.TALLEST)
    program.launch_chains(
        [[copier.job(rows, columns) for columns in panels.columns] for rows in bands]
    )


class _RightFactor:
    """Is read in place if it is narrow, or read only a few times. Otherwise it is packed into
    panels: beforehand if tasks share it, or else by each task, a block at a time."""

    def __init__(
        self, program: CpuProgram, right: Matrix, columns: list[Range], height: int, is_shared: bool
    ) -> None:
        depth, width = right.shape
        pitch = int(right.rows[1] - right.rows[0]) if depth > 1 else width
        runs = is_consecutive(right.columns)
        is_regular = runs and bool((np.diff(right.rows) == pitch).all())
        self._packer: Copier | None = None
        self._depth = min(depth, _PANEL_FLOATS // (packed_size(columns, 1) // len(columns)))
        if is_regular and (pitch <= tiles.WIDEST or height <= tiles.ROW_MULTIPLE):
            starts = [int(right.rows[0] + right.columns[start]) for start, _ in columns]
            self.panels = Panels(right.data, columns, starts, pitch)
            self._depth = self._depth if pitch <= tiles.WIDEST else min(depth, _STREAMS)
        elif is_shared or not (runs or is_consecutive(right.rows)):
            memory = program.scratch((packed_size(columns, depth),))
            self.panels = packed_panels(memory, columns, depth)
            pack(program, self.panels, right)
        else:
            self.panels = packed_panels(Private(), columns, self._depth)
            self._packer = Copier(self.panels.as_matrix(depth), right)

    def jobs(self, multiplier: Multiplier, share: _Share, shift: int, add: bool) -> Iterator[Job]:
        rows, panels, depth = share
        groups = in_blocks(panels, _BLOCK_FLOATS // (self._depth * tiles.WIDEST) or 1)
        slices = in_blocks(depth, self._depth)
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


def _task_count(program: CpuProgram, height: int, width: int, depth: int) -> int:
    return program.task_count(max(height, tiles.TALLEST) * width * depth // TERMS_PER_ELEMENT)


def _shares(
    program: CpuProgram, height: int, columns: list[Range], depth: int, may_cut_depth: bool
) -> list[_Share]:
    """Cut where that repeats the least. A thread gets neighbours, so the first cut is outermost."""
    width, tile_height = columns[-1][1], tiles.height_for(length(columns[0]))
    lengths = {"rows": height, "panels": len(columns), "depth": depth}
    units = {"rows": tile_height, "panels": 1, "depth": 1 if may_cut_depth else depth}
    repeated = {
        "rows": depth * width,
        "panels": height * (depth + width),  # the next kernel will divide the result by rows
        "depth": height * width * _COST_OF_PARTIAL_SUMS,
    }
    cuts: dict[str, int] = {}
    for factor in _prime_factors(_task_count(program, height, width, depth)):
        if axes := [a for a in lengths if cuts.get(a, 1) * factor * units[a] <= lengths[a]]:
            cheapest = min(axes, key=lambda axis: repeated[axis] * cuts.get(axis, 1))
            cuts[cheapest] = cuts.get(cheapest, 1) * factor
    pieces = {a: in_pieces((0, lengths[a]), cuts.get(a, 1), units[a]) for a in cuts | lengths}
    return [_Share(**dict(zip(pieces, each, strict=True))) for each in product(*pieces.values())]


def _prime_factors(number: int) -> Iterator[int]:
    for factor in range(2, number + 1):
        while number % factor == 0:
            number //= factor
            yield factor
