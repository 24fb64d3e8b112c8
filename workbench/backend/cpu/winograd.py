"""Convolution with up to a quarter of the multiplications, for square kernels at stride 1.

Images are cut into overlapping tiles. Once transformed, each cell of a tile takes part in a matrix
product of its own, over the channels. A task takes a few tiles through all stages at a time, so
that their transforms never leave its cache.
"""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.cpu import tiles
from workbench.backend.cpu.blocks import (
    Multiplier,
    Panels,
    Shifts,
    Stack,
    packed_panels,
    panel_columns,
)
from workbench.backend.cpu.copying import sum_parts
from workbench.backend.cpu.cuts import Range, in_blocks, in_pieces, length
from workbench.backend.cpu.layout import transfer
from workbench.backend.cpu.matrix import as_matrix, regular
from workbench.backend.cpu.native.calls import Job
from workbench.backend.cpu.native.language import WORKSPACE_FLOATS, Floats, Private
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.product import TERMS_PER_ELEMENT
from workbench.backend.cpu.program import CpuProgram
from workbench.backend.cpu.transforms import (
    COLLECT,
    EVALUATE,
    OUTSIDE,
    SPREAD,
    TILE_SIDES,
    Squares,
    Transform,
)
from workbench.backend.window import Window

_TILES = 2 * tiles.ROW_MULTIPLE  # that go through the stages together
_MOST_CHANNELS = WORKSPACE_FLOATS // (max(TILE_SIDES) ** 2 * _TILES) - 100  # in and out together
_SHARE_CHANNELS = 128  # of each kind, in one task's share of the weight's gradient
_SKEW = 16  # between planes, or all would compete for the same few places in the cache
# What it costs to transform a cell of a tile and of a filter, in multiply-adds.
_TILE_COST, _FILTER_COST = 12, 24


class Tiling(NamedTuple):
    side: int
    taps: int

    @property
    def step(self) -> int:
        """The side of the outputs that one tile gives."""
        return self.side - self.taps + 1

    def count(self, out: Shape) -> int:
        return out[0] * math.ceil(out[2] / self.step) * math.ceil(out[3] / self.step)


def best_tiling(out: Shape, channels: int, window: Window) -> Tiling | None:
    """The cheapest way to make `out` from so many `channels`, or None if that is the direct one."""
    (taps, other), filters = window.kernel, out[1]
    if (taps, window.stride, window.dilate) != (other, (1, 1), (1, 1)) or max(window.pad) >= taps:
        return None
    inputs, outputs = (math.ceil(count / LANES) * LANES for count in (channels, filters))

    def cost(tiling: Tiling | None) -> int:
        if tiling is None:
            return math.prod(out) * channels * taps**2
        each_tile = channels * filters + _TILE_COST * (inputs + outputs)
        return tiling.side**2 * (tiling.count(out) * each_tile + _FILTER_COST * channels * outputs)

    fits = channels + filters <= _MOST_CHANNELS
    return min([None, *(Tiling(s, taps) for s in TILE_SIDES if fits and 1 < taps < s)], key=cost)


def correlate(
    program: CpuProgram,
    tiling: Tiling,
    out: Array,
    images: Array,
    weight: Array,
    pad: Shape,
    bias: Array | None = None,
    rectify: bool = False,
    add: bool = False,
) -> None:
    """`out` and `images` must have consecutive channels."""
    (filters, channels), (side, taps) = weight.shape[:2], tiling
    right, right_size = _transformed_filters(program, tiling, weight)
    inputs = _Planes(filters + channels, side, _TILES, channels)
    outputs = _Planes(inputs.end, side, _TILES, filters)
    spread = Transform(
        (SPREAD, side, side), inputs.squares, _tiles_of(images, tiling, side, pad, out), channels
    )
    stack = Stack(side**2, Shifts(outputs.size, inputs.size, right_size))
    multiplier = Multiplier(outputs.matrix, inputs.matrix, right, stack=stack)
    results = _tiles_of(out, tiling, tiling.step, (0, 0), out)
    collect = Transform(
        (COLLECT, side, tiling.step), results, outputs.squares, filters, bias, rectify, add
    )

    def stages(block: Range) -> list[Job]:
        everything = (0, length(block)), (0, len(right.columns)), (0, channels)
        return [
            *spread.jobs(block, (0, channels), target_shift=-block[0] * inputs.pitch),
            multiplier.job(*everything, accumulate=False),
            *collect.jobs(block, (0, filters), source_shift=-block[0] * outputs.pitch),
        ]

    count = tiling.count(out.shape)
    tasks = program.task_count(count * side**2 * channels * filters // TERMS_PER_ELEMENT)
    blocks = _balanced_blocks(program, count)
    program.launch_chains([
        [job for block in blocks[slice(*share)] for job in stages(block)]
        for share in in_pieces((0, len(blocks)), tasks)
    ])  # fmt: skip


def weight_gradient(
    program: CpuProgram, tiling: Tiling, d_weight: Array, d_out: Array, images: Array, pad: Shape
) -> None:
    """`d_out` and `images` must have consecutive channels."""
    (filters, channels), (side, taps) = d_weight.shape[:2], tiling
    channel_shares = in_blocks((0, channels), _SHARE_CHANNELS, LANES)
    filter_shares = in_blocks((0, filters), _SHARE_CHANNELS, tiles.WIDEST)
    most_channels, most_filters = max(map(length, channel_shares)), max(map(length, filter_shares))
    count = tiling.count(d_out.shape)
    tasks = min(
        program.task_count(count * side**2 * d_weight[:, :, 0, 0].size // TERMS_PER_ELEMENT), 8
    )
    parts = in_pieces((0, count), math.ceil(tasks / len(channel_shares) / len(filter_shares)))

    inputs = _Planes(filters + channels, side, _TILES, most_channels)
    d_outputs = _Planes(inputs.end, side, _TILES, most_filters)
    sums = _Planes(d_outputs.end, side, most_channels, most_filters)
    results = program.scratch((len(parts), channels * taps**2, filters))
    spread = Transform(
        (SPREAD, side, side), inputs.squares, _tiles_of(images, tiling, side, pad, d_out), channels
    )
    arriving = _tiles_of(d_out, tiling, tiling.step, (0, 0), d_out)
    evaluate = Transform((EVALUATE, side, tiling.step), d_outputs.squares, arriving, filters)
    collect = Transform((COLLECT, side, taps), _taps_of(results, taps), sums.squares, filters)
    stack = Stack(side**2, Shifts(sums.size, inputs.size, d_outputs.size))
    multipliers = {
        width: Multiplier(
            sums.matrix, inputs.matrix.transposed(), d_outputs.panels(width), stack=stack
        )
        for width in set(map(length, filter_shares))
    }

    def stages(number: int, ins: Range, outs: Range) -> list[Job]:
        jobs, panels = [], (0, len(panel_columns(outs)))
        for n, block in enumerate(in_blocks(parts[number], _TILES)):
            jobs += spread.jobs(block, ins, -block[0] * inputs.pitch - ins[0])
            jobs += evaluate.jobs(block, outs, -block[0] * d_outputs.pitch - outs[0])
            whole = (0, length(ins)), panels, (0, length(block))
            jobs.append(multipliers[length(outs)].job(*whole, accumulate=n > 0))
        return jobs + collect.jobs(
            ins, outs, number * d_weight.size, -ins[0] * sums.pitch - outs[0]
        )

    shares = product(range(len(parts)), channel_shares, filter_shares)
    program.launch_chains([stages(*share) for share in shares])
    sum_parts(program, as_matrix(d_weight).transposed(), as_matrix(results[0]), len(parts), False)


class _Planes:
    """A matrix for each cell of a tile, in the private workspace from `start` on."""

    def __init__(self, start: int, side: int, rows: int, channels: int) -> None:
        self._data = Private(math.ceil(start / _SKEW) * _SKEW)
        self.pitch = math.ceil(channels / LANES) * LANES
        self.pitch += _SKEW * (self.pitch % 128 == 0)
        self.size = rows * self.pitch + _SKEW
        self.end = self._data.start + side**2 * self.size
        assert self.end <= WORKSPACE_FLOATS
        self.matrix = regular(self._data, rows, channels, self.pitch)
        self.squares = _stacked(self._data, side, self.size, self.pitch)

    def panels(self, width: int) -> Panels:
        columns = panel_columns((0, width))
        return Panels(self._data, columns, [start for start, _ in columns], self.pitch)


def _balanced_blocks(program: CpuProgram, count: int) -> list[Range]:
    """Blocks of tiles, as many for each thread."""
    blocks = math.ceil(count / _TILES / program.threads) * program.threads
    return in_pieces((0, count), blocks, 6 if count > 4 * _TILES else 1)


def _transformed_filters(program: CpuProgram, tiling: Tiling, weight: Array) -> tuple[Panels, int]:
    """The right factor of the first cell, and the distance to that of the next."""
    (filters, channels), (side, taps) = weight.shape[:2], tiling
    by_filter = program.scratch((channels, taps**2, filters))
    transfer(
        program, by_filter.reshape(channels, taps, taps, filters), weight.transpose(1, 2, 3, 0)
    )
    panels, size = packed_panels(None, panel_columns((0, filters)), channels)
    size += _SKEW
    panels = panels._replace(data=program.scratch((side**2 * size,)))
    target = _stacked(panels.data, side, size, panels.pitch)
    evaluate = Transform((EVALUATE, side, taps), target, _taps_of(by_filter, taps), filters)
    program.launch_chains([
        [job for start, columns in zip(panels.starts, panels.columns, strict=True)
         for job in evaluate.jobs(rows, columns, start - columns[0])]
        for rows in in_pieces((0, channels), program.task_count(side**2 * size))
    ])  # fmt: skip
    return panels, size


def _stacked(data: Floats, side: int, cell_pitch: int, square_pitch: int) -> Squares:
    return Squares(data, np.arange(side**2, dtype=np.int64) * cell_pitch, 1, square_pitch)


def _taps_of(weights: Array, taps: int) -> Squares:
    """For weights laid out by channel, tap and filter."""
    filters = weights.shape[-1]
    return _stacked(weights, taps, filters, taps**2 * filters)


def _tiles_of(images: Array, tiling: Tiling, side: int, pad: Shape, out: Array) -> Squares:
    """The square of `images` that belongs to each tile of `out`."""
    image_pitch, _, down, across = (stride // images.itemsize for stride in images.strides)
    y, x = (
        np.add.outer(np.arange(0, out.shape[axis], tiling.step), np.arange(side)) - pad[axis - 2]
        for axis in (2, 3)
    )
    y, x = y[:, None, :, None], x[None, :, None, :]
    is_inside = (y >= 0) & (y < images.shape[2]) & (x >= 0) & (x < images.shape[3])
    cells = np.where(is_inside, y * down + x * across, OUTSIDE).reshape(-1, side**2)
    return Squares(images, cells.astype(np.int64), len(cells), image_pitch)
