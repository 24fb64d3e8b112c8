"""Convolution with up to a quarter of the multiplications, for square kernels at stride 1.

Images are cut into overlapping tiles. Once transformed, each cell of a tile takes part in a matrix
product of its own, over the channels. A task takes a few tiles through all stages at a time, so
that their transforms never leave its cache. The channels of a pixel must be consecutive.
"""

import math
from collections.abc import Iterator
from itertools import product, starmap

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu.cuts import Range, in_blocks, in_pieces, length
from workbench.backend.cpu.gemm.blocks import (
    Multiplier,
    Panels,
    Shifts,
    Stack,
    packed_panels,
    packed_size,
    panel_columns,
)
from workbench.backend.cpu.gemm.copying import sum_parts
from workbench.backend.cpu.gemm.matrix import as_matrix, regular
from workbench.backend.cpu.gemm.product import TERMS_PER_ELEMENT
from workbench.backend.cpu.layout import transfer
from workbench.backend.cpu.native.calls import Job
from workbench.backend.cpu.native.language import WORKSPACE_FLOATS, Floats, Private
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.program import CpuProgram
from workbench.backend.cpu.winograd.tiling import TILES_AT_ONCE, Tiling
from workbench.backend.cpu.winograd.transforms import (
    COLLECT,
    EVALUATE,
    INTERPOLATE,
    SPREAD,
    Form,
    Squares,
    Transform,
)

_SHARE_SIDE = 128  # channels, and filters, in one task's share of the weight's gradient
_SKEW = 16  # between planes, or all would compete for the same few places in the cache


def forward(
    program: CpuProgram,
    tiling: Tiling,
    out: Array,
    data: Array,
    weight: Array,
    bias: Array | None,
    rectify: bool,
) -> None:
    inputs, outputs = _planes_for(tiling, data.shape[1], out.shape[1])
    way_in = Transform(tiling.form(SPREAD), inputs.squares, tiling.inputs(data), inputs.channels)
    way_out = Transform(
        tiling.form(COLLECT), tiling.outputs(out), outputs.squares, outputs.channels, bias, rectify
    )
    _convolve(program, tiling, weight.swapaxes(0, 1), way_in, inputs, outputs, way_out, 1)


def data_gradient(
    program: CpuProgram, tiling: Tiling, d_data: Array, d_out: Array, weight: Array
) -> None:
    """Adds to `d_data`. The tiles of an image overlap there, so one task takes them all."""
    inputs, outputs = _planes_for(tiling, d_out.shape[1], d_data.shape[1])
    way_in = Transform(
        tiling.form(EVALUATE), inputs.squares, tiling.outputs(d_out), inputs.channels
    )
    way_out = Transform(
        tiling.form(INTERPOLATE), tiling.inputs(d_data), outputs.squares, outputs.channels, add=True
    )
    _convolve(program, tiling, weight, way_in, inputs, outputs, way_out, tiling.tiles // len(d_out))


def weight_gradient(
    program: CpuProgram, tiling: Tiling, d_weight: Array, d_out: Array, data: Array
) -> None:
    """Each task sums over some tiles, for some channels and filters."""
    (filters, channels), side, taps = d_weight.shape[:2], tiling.side, tiling.taps
    channel_shares = in_blocks((0, channels), _SHARE_SIDE, LANES)
    filter_shares = in_blocks((0, filters), _SHARE_SIDE, LANES)
    parts = _parts(program, tiling, d_weight, len(channel_shares) * len(filter_shares))

    inputs = _Planes(filters + channels, side, TILES_AT_ONCE, max(map(length, channel_shares)))
    d_outputs = _Planes(inputs.end, side, TILES_AT_ONCE, max(map(length, filter_shares)))
    sums = _Planes(d_outputs.end, side, inputs.channels, d_outputs.channels)
    results = program.scratch((len(parts), channels * taps**2, filters))
    spread = Transform(tiling.form(SPREAD), inputs.squares, tiling.inputs(data), channels)
    evaluate = Transform(tiling.form(EVALUATE), d_outputs.squares, tiling.outputs(d_out), filters)
    collect = Transform(Form(COLLECT, side, taps), _taps_of(results, taps), sums.squares, filters)
    stack = Stack(side**2, Shifts(sums.size, inputs.size, d_outputs.size))
    left = inputs.matrix.transposed()
    multipliers = {
        width: Multiplier(sums.matrix, left, d_outputs.panels(width), stack=stack)
        for width in set(map(length, filter_shares))
    }

    def stages(part: int, ins: Range, outs: Range) -> Iterator[Job]:
        panels = 0, len(panel_columns(outs))
        for number, block in enumerate(in_blocks(parts[part], TILES_AT_ONCE)):
            yield from spread.jobs(block, ins, inputs.to_corner(block, ins))
            yield from evaluate.jobs(block, outs, d_outputs.to_corner(block, outs))
            whole = (0, length(ins)), panels, (0, length(block))
            yield multipliers[length(outs)].job(*whole, accumulate=number > 0)
        yield from collect.jobs(ins, outs, part * d_weight.size, sums.to_corner(ins, outs))

    program.launch_chains(
        starmap(stages, product(range(len(parts)), channel_shares, filter_shares))
    )
    sum_parts(program, as_matrix(d_weight).transposed(), as_matrix(results[0]), len(parts), False)


class _Planes:
    """A matrix for each cell of a tile, in the private workspace from `start` on.

    The first must leave room for what a transform writes outside.
    """

    def __init__(self, start: int, side: int, rows: int, channels: int) -> None:
        self.channels = channels
        self._data = Private(math.ceil(start / _SKEW) * _SKEW)
        self.pitch = math.ceil(channels / LANES) * LANES
        self.pitch += _SKEW * (self.pitch % 128 == 0)
        self.size = rows * self.pitch + _SKEW
        self.end = self._data.start + side**2 * self.size
        assert self.end <= WORKSPACE_FLOATS
        self.matrix = regular(self._data, rows, channels, self.pitch)
        self.squares = _stacked(self._data, side, self.size, self.pitch)

    def to_corner(self, rows: Range, channels: Range) -> int:
        """The shift that brings such a block of a larger matrix to the start of a plane."""
        return -(rows[0] * self.pitch + channels[0])

    def panels(self, width: int) -> Panels:
        columns = panel_columns((0, width))
        return Panels(self._data, columns, [start for start, _ in columns], self.pitch)


def _planes_for(tiling: Tiling, inputs: int, outputs: int) -> tuple[_Planes, _Planes]:
    first = _Planes(outputs, tiling.side, TILES_AT_ONCE, inputs)
    return first, _Planes(first.end, tiling.side, TILES_AT_ONCE, outputs)


def _task_count(program: CpuProgram, tiling: Tiling, weight: Array) -> int:
    terms = tiling.tiles * tiling.side**2 * weight.shape[0] * weight.shape[1]
    return program.task_count(terms // TERMS_PER_ELEMENT)


def _parts(program: CpuProgram, tiling: Tiling, weight: Array, shares: int) -> list[Range]:
    """Each part of the tiles leaves a whole gradient to add up. So there are only as many as make
    all `shares` of all parts divide well among the threads."""
    wanted = min(_task_count(program, tiling, weight), 2 * program.threads)
    count = math.ceil(wanted / shares)
    while wanted > 1 and count * shares % program.threads and count * shares < 4 * wanted:
        count += 1
    return in_pieces((0, tiling.tiles), count)


def _convolve(
    program: CpuProgram,
    tiling: Tiling,
    weight: Array,
    way_in: Transform,
    inputs: _Planes,
    outputs: _Planes,
    way_out: Transform,
    tiles_together: int,
) -> None:
    """`weight` is indexed by the channel going in, the one coming out, and the tap."""
    right, right_size = _transformed_weight(program, tiling, weight)
    stack = Stack(tiling.side**2, Shifts(outputs.size, inputs.size, right_size))
    multiplier = Multiplier(outputs.matrix, inputs.matrix, right, stack=stack)
    ins, outs = (0, inputs.channels), (0, outputs.channels)

    def stages(share: Range) -> Iterator[Job]:
        for block in in_blocks(share, TILES_AT_ONCE, multiplier.tile_height):
            yield from way_in.jobs(block, ins, target_shift=inputs.to_corner(block, ins))
            yield multiplier.job((0, length(block)), (0, len(right.columns)), ins, accumulate=False)
            yield from way_out.jobs(block, outs, source_shift=outputs.to_corner(block, outs))

    # Every block reads all of the weight, so more tasks must not mean more blocks.
    most_tasks = math.ceil(tiling.tiles / TILES_AT_ONCE / program.threads) * program.threads
    tasks = min(_task_count(program, tiling, weight), most_tasks)
    program.launch_chains(map(stages, in_pieces((0, tiling.tiles), tasks, tiles_together)))


def _transformed_weight(program: CpuProgram, tiling: Tiling, weight: Array) -> tuple[Panels, int]:
    """The right factor of the first cell, and the distance to that of the next."""
    (depth, width), side, taps = weight.shape[:2], tiling.side, tiling.taps
    by_tap = program.scratch((depth, taps**2, width))
    transfer(program, by_tap.reshape(depth, taps, taps, width), weight.transpose(0, 2, 3, 1))
    columns = panel_columns((0, width))
    size = packed_size(columns, depth) + _SKEW
    panels = packed_panels(program.scratch((side**2 * size,)), columns, depth)
    target = _stacked(panels.data, side, size, panels.pitch)
    evaluate = Transform(Form(EVALUATE, side, taps), target, _taps_of(by_tap, taps), width)

    def each_panel(rows: Range) -> Iterator[Job]:
        for start, outs in zip(panels.starts, columns, strict=True):
            yield from evaluate.jobs(rows, outs, target_shift=start - outs[0])

    program.launch_chains(
        map(each_panel, in_pieces((0, depth), program.task_count(side**2 * size)))
    )
    return panels, size


def _stacked(data: Floats, side: int, cell_pitch: int, square_pitch: int) -> Squares:
    return Squares(data, np.arange(side**2, dtype=np.int64) * cell_pitch, side**2, 1, square_pitch)


def _taps_of(weights: Array, taps: int) -> Squares:
    """For weights laid out by channel, tap and filter."""
    filters = weights.shape[-1]
    return _stacked(weights, taps, filters, taps**2 * filters)
