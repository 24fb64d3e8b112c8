"""Bilinear scaling with the pixels that MXNet gets from OpenCV.

Pillow's blurs before it shrinks, which moves a checkpoint's scores.
"""

import numpy as np

from workbench.data.photos.geometry import scaled_size

_ONE = 1 << 11  # weights are whole multiples of its inverse


def stretched(pixels: np.ndarray, new: int, old: int) -> np.ndarray:
    """(C, H, W) bytes, with both sides multiplied by new/old."""
    return pixels if new == old else bilinear(pixels, *scaled_size(pixels.shape[1:], new, old))


def bilinear(pixels: np.ndarray, height: int, width: int) -> np.ndarray:
    """(C, H, W) bytes in another size."""
    left, right, across = _neighbours(pixels.shape[2], width)
    above, below, down = _neighbours(pixels.shape[1], height)

    def share(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        lines = pixels.take(rows, 1)
        blend = lines.take(left, 2) * (_ONE - across) + lines.take(right, 2) * across
        return np.asarray((blend >> 4) * weights[:, None] >> 16)

    return np.asarray((share(above, _ONE - down) + share(below, down) + 2) >> 2, np.uint8)


def _neighbours(old: int, new: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each new pixel, the old ones on either side, and the weight of the second."""
    places = ((np.arange(new) + 0.5) * (old / new) - 0.5).astype(np.float32)
    first = np.floor(places).astype(np.intp)
    weights = np.rint((places - first) * _ONE).astype(np.int32)
    return first.clip(0, old - 1), (first + 1).clip(0, old - 1), weights
