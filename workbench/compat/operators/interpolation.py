"""Reading images between their pixels. Pixel i lies at position i.

Positions in rows and columns need only a matrix of weights for each axis. `Points` lie anywhere.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.transfers import to_host
from workbench.compat.operators.routine import constant


class _Neighbour(NamedTuple):
    pixel: Array
    weight: Array
    slope: Array  # of the weight, as the position moves


def _neighbours(positions: Array, size: int, extends_edges: bool) -> list[_Neighbour]:
    """The pixels before and after each position on one axis."""
    moves = (positions >= 0) & (positions < size - 1) if extends_edges else True
    positions = positions.clip(0, size - 1) if extends_edges else positions
    before = np.floor(positions)
    found = []
    for pixel, sign in ((before, -1), (before + 1, 1)):
        inside = (pixel >= 0) & (pixel < size)
        slope = sign * (inside & moves).astype(positions.dtype)
        weight = (1 - abs(positions - pixel)) * inside
        found.append(_Neighbour(np.where(inside, pixel, 0).astype(np.int64), weight, slope))
    return found


def linear_weights(positions: np.ndarray, size: int) -> np.ndarray:
    """For each position, the share of each of `size` pixels. The edges' pixels go on for ever."""
    weights = np.zeros((len(positions), size))
    for pixel, weight, _ in _neighbours(positions, size, extends_edges=True):
        weights[np.arange(len(positions)), pixel] += weight
    return weights


def mean_weights(starts: np.ndarray, ends: np.ndarray, size: int) -> np.ndarray:
    """For each span, the share of each pixel in its mean. Pixel i covers i to i + 1."""
    pixels = np.arange(size)
    covered = (np.minimum(ends[:, None], pixels + 1) - np.maximum(starts[:, None], pixels)).clip(0)
    totals = covered.sum(axis=1, keepdims=True)
    return np.asarray(covered / np.where(totals > 0, totals, 1))


def resampled(images: Array, down: np.ndarray, across: np.ndarray) -> Array:
    """Apply weights to the last two axes. With both transposed, this is its own gradient."""
    rows = images.reshape(-1, images.shape[-1]) @ constant(across.T, images)
    return constant(down, images) @ rows.reshape(*images.shape[:-1], len(across))


class Points:
    """Bilinear samples of (N, H, W, C) `images`. Each point has the number of its `image`, a `y`
    and an `x`, which broadcast together. Beyond the edges are zeros, or copies of the edges."""

    def __init__(
        self, images: Array, image: Array, y: Array, x: Array, extends_edges: bool = False
    ) -> None:
        self._shape: Shape = images.shape
        _, height, width, channels = images.shape
        self._pixels = images.reshape(-1, channels)
        rows, columns = _neighbours(y, height, extends_edges), _neighbours(x, width, extends_edges)
        self._corners = [
            ((image * height + row.pixel) * width + column.pixel, row, column)
            for row, column in product(rows, columns)
        ]

    def values(self) -> Array:
        """The channels at each point, along a last axis."""
        return sum(
            self._pixels[place] * (row.weight * column.weight)[..., None]
            for place, row, column in self._corners
        )

    def image_gradient(self, d_values: Array) -> Array:
        """The host adds up each pixel's terms, since a GPU would do so in any order."""
        channels, total = self._shape[3], np.zeros(self._pixels.size)
        for place, row, column in self._corners:
            terms = to_host(d_values * (row.weight * column.weight)[..., None])
            targets = to_host(place)[..., None] * channels + np.arange(channels)
            total += np.bincount(targets.ravel(), terms.ravel(), len(total))
        return constant(total.reshape(self._shape), d_values)

    def position_gradients(self, d_values: Array) -> tuple[Array, Array]:
        """Those of `y` and of `x`, for each point."""
        d_y = d_x = 0
        for place, row, column in self._corners:
            d_weight = (self._pixels[place] * d_values).sum(axis=-1)
            d_y = d_y + d_weight * row.slope * column.weight
            d_x = d_x + d_weight * row.weight * column.slope
        return d_y, d_x
