"""The size that photos are brought to."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.settings import check_range
from workbench.formats.images import Picture
from workbench.formats.limits import MOST_PIXELS, check_count

Interpolation = Literal["bilinear", "bicubic"]

USUAL_SIDE, _LARGEST_KEPT_SIDE = 64, 128
FEWEST_PIXELS = 64  # a row of fewer values is not taken for a picture
_MOST_ELONGATED = 8


def is_image(shape: Shape) -> bool:
    return len(shape) == 3 and shape[0] in (1, 3) and min(shape) > 0


@dataclass(frozen=True)
class Geometry:
    """The shorter side is scaled to `resize`, and then `shape` is cropped out."""

    shape: Shape
    resize: int | None = None
    interpolation: Interpolation = "bilinear"

    def __post_init__(self) -> None:
        if not is_image(self.shape):
            raise ValueError(f"An image's shape must be (1 or 3, height, width), not {self.shape}")
        check_range("resize", self.resize, at_least=1)
        check_range("An image's pixels", self.shape[1] * self.shape[2], at_most=MOST_PIXELS)

    def covering(self, size: Shape) -> Shape:
        """What a height and width are scaled to: by `resize`, and at least to cover `shape`."""
        shares = [(self.resize or 0, min(size)), *zip(self.shape[1:], size, strict=True)]
        new, old = max(shares, key=lambda share: share[0] / share[1])
        return scaled_size(size, new, old)

    def scaled(self, picture: Picture, size: Shape) -> np.ndarray:
        """Of a long thin picture only the middle, since a tiny file could otherwise fill memory."""
        from PIL import Image

        longest = _MOST_ELONGATED * max(min(size), *self.shape[1:])
        sides = np.array(size[::-1])
        ends = (sides - longest).clip(0) // 4 * 2  # even, so that the centre rounds as before
        box = np.concatenate([ends, sides - ends]) * np.tile(picture.size, 2) / np.tile(sides, 2)
        smoothly = Image.Resampling[self.interpolation.upper()]
        return channels_first(picture.resize((sides - 2 * ends).tolist(), smoothly, box.tolist()))


def usual_shape(shapes: Iterable[Shape]) -> Shape:
    """Small images of one size keep it. Other photos get a size that trains quickly on a CPU."""
    channels, sizes = 1, set[Shape]()
    for shape in shapes:
        channels = max(channels, shape[0])
        sizes.add(shape[1:])
        is_kept = len(sizes) == 1 and max(shape[1:]) <= _LARGEST_KEPT_SIDE
        if channels == 3 and not is_kept:
            break  # no further photo could change the outcome
    return (channels, *sizes.pop()) if sizes and is_kept else (channels, USUAL_SIDE, USUAL_SIDE)


def scaled_size(size: Shape, new: int, old: int) -> Shape:
    height, width = (side * new // old for side in size)
    check_count(height * width, MOST_PIXELS, "pixels once it is resized")
    return height, width


def channels_first(picture: Picture) -> np.ndarray:
    return np.atleast_3d(np.asarray(picture)).transpose(2, 0, 1)
