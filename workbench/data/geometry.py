"""Decoding a photo, and bringing it to size as MXNet does."""

import io
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape


@dataclass(frozen=True)
class Geometry:
    """A photo larger than `shape` is cropped, never shrunk; only `resize` shrinks it."""

    shape: Shape
    resize: int
    pad: int
    fill_value: int

    def pixels(self, encoded: bytes, place: tuple[float, float] | None) -> np.ndarray:
        """(C, H, W) bytes. `place` moves the crop from the centre, by shares from 0 up to 1."""
        from PIL import Image, ImageOps  # late, to keep importing the engine quick

        channels, height, width = self.shape
        image = Image.open(io.BytesIO(encoded)).convert("L" if channels == 1 else "RGB")
        if self.resize > 0:
            image = _scaled(image, self.resize, min(image.size))
        if self.pad:
            image = ImageOps.expand(image, self.pad, (self.fill_value,) * channels)
        if image.height < height:
            image = _scaled(image, height, image.height)
        if image.width < width:
            image = _scaled(image, width, image.width)
        room = image.height - height, image.width - width
        top, left = (
            spare // 2 if place is None else int(place[axis] * (spare + 1))
            for axis, spare in enumerate(room)
        )
        values = np.atleast_3d(np.asarray(image))
        return values[top : top + height, left : left + width].transpose(2, 0, 1)


def _scaled(image: Any, new: int, old: int) -> Any:
    from PIL import Image

    size = width, height = image.width * new // old, image.height * new // old
    steps = image.width / width, 0, 0, 0, image.height / height, 0
    # Unlike `resize`, a transform does not blur before it shrinks, and neither does MXNet.
    return image.transform(size, Image.Transform.AFFINE, steps, Image.Resampling.BILINEAR)
