"""How Winograd's method cuts images into tiles, and when that pays."""

import math
from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.cpu.gemm.tiles import ROW_MULTIPLE
from workbench.backend.cpu.native.language import WORKSPACE_FLOATS
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.winograd.transforms import (
    INTERPOLATE,
    OUTSIDE,
    SPREAD,
    TILE_SIDES,
    Form,
    Squares,
)
from workbench.backend.window import Window

TILES_AT_ONCE = 2 * ROW_MULTIPLE

# Of both kinds together. The margin is for padding.
_MOST_CHANNELS = WORKSPACE_FLOATS // (max(TILE_SIDES) ** 2 * TILES_AT_ONCE) - 100
# What it costs to transform a cell of a tile and of a filter, in multiply-adds.
_TILE_COST, _FILTER_COST = 8, 24
_PAIRS_COST = 0.42  # below a half, as they also spare the rounding pass and half the memory


class Tiling(NamedTuple):
    """Tiles of `side` by `side` inputs, which cover the result of shape `out`."""

    side: int
    window: Window
    out: Shape

    @property
    def taps(self) -> int:
        return self.window.kernel[0]

    @property
    def step(self) -> int:
        """The side of the outputs that one tile gives."""
        return self.side - self.taps + 1

    @property
    def tiles(self) -> int:
        images, _, height, width = self.out
        return images * math.ceil(height / self.step) * math.ceil(width / self.step)

    def form(self, kind: int) -> Form:
        """Of the transform between a tile and its inputs or its outputs."""
        return Form(kind, self.side, self.side if kind in (SPREAD, INTERPOLATE) else self.step)

    def inputs(self, images: Array) -> Squares:
        return self._squares(images, self.side, self.window.pad)

    def outputs(self, images: Array) -> Squares:
        return self._squares(images, self.step, (0, 0))

    def _squares(self, images: Array, side: int, pad: Shape) -> Squares:
        image_pitch, _, down, across = (stride // images.itemsize for stride in images.strides)
        y, x = (
            np.add.outer(np.arange(0, size, self.step), np.arange(side)) - margin
            for size, margin in zip(self.out[2:], pad, strict=True)
        )
        y, x = y[:, None, :, None], x[None, :, None, :]
        is_inside = (y >= 0) & (y < images.shape[2]) & (x >= 0) & (x < images.shape[3])
        cells = np.where(is_inside, y * down + x * across, OUTSIDE).reshape(-1, side**2)
        return Squares(images, cells.astype(np.int64), side**2, len(cells), image_pitch)


def best_tiling(out: Shape, channels: int, window: Window, pairs: bool = False) -> Tiling | None:
    """The cheapest way to make `out` from so many `channels`, or None if that is the direct one,
    which may multiply `pairs` of bfloat16."""
    (taps, other), filters = window.kernel, out[1]
    is_plain = taps == other > 1 and window.stride == window.dilate == (1, 1)
    if not is_plain or channels + filters > _MOST_CHANNELS:
        return None
    inputs, outputs = (math.ceil(count / LANES) * LANES for count in (channels, filters))

    def cost(tiling: Tiling | None) -> float:
        if tiling is None:
            return math.prod(out) * channels * taps**2 * (_PAIRS_COST if pairs else 1)
        each_tile = channels * filters + _TILE_COST * (inputs + outputs)
        return tiling.side**2 * (tiling.tiles * each_tile + _FILTER_COST * channels * outputs)

    return min([None, *(Tiling(side, window, out) for side in TILE_SIDES if side > taps)], key=cost)
