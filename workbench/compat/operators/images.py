"""Preparing images for a network. Each operator takes one image or a batch."""

from typing import Any, ClassVar

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.base.settings import Levels, check_range
from workbench.compat.operators.routine import Routine, check_sides, constant
from workbench.ops.operator import defines


class Pictorial(Routine):
    """An operator on (..., height, width, channels) images, which may be bytes."""

    _takes_integers = True

    def shapes(self, data: Shape) -> dict[str, Shape]:
        check_sides("images", data, "...", "height", "width", "channels")
        return {"output": data}

    def _is_exact_in(self, dtype: np.dtype) -> bool:
        return True


@defines("_image_to_tensor")
class ToTensor(Pictorial):
    """Turns (H, W, C) values from 0 to 255 into (C, H, W) values from 0 to 1, in float32.

    Args:
        data: An image, or a batch of them.
    """

    def shapes(self, data: Shape) -> dict[str, Shape]:
        *batch, height, width, channels = super().shapes(data)["output"]
        return {"output": (*batch, channels, height, width)}

    def forward(self, data: Array) -> Array:
        return np.moveaxis(data, -1, -3).astype(np.float32) / 255

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return np.moveaxis(d_out, -3, -1) / 255

    def _output_dtype(self, *inputs: Any) -> Any:
        return np.dtype(np.float32)


@defines("_image_normalize")
class Normalize(Routine):
    """(data - mean) / std for each channel of a (C, H, W) image.

    Args:
        data: An image, or a batch of them.
        mean: One number for each channel, or one for all.
        std: The standard deviations, likewise.
    """

    mean: Levels = (0.0,)
    std: Levels = (1.0,)

    def shapes(self, data: Shape) -> dict[str, Shape]:
        check_sides("images", data, "...", "channels", "height", "width")
        for name, values in (("mean", self.mean), ("std", self.std)):
            if len(values) not in (1, data[-3]):
                raise ValueError(f"{name}={values} does not fit the {data[-3]} channels of {data}")
        return {"output": data}

    def forward(self, data: Array) -> Array:
        mean, std = (constant(values, data).reshape(-1, 1, 1) for values in (self.mean, self.std))
        return (data - mean) / std

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return d_out / constant(self.std, d_out).reshape(-1, 1, 1)


@defines("_image_crop")
class CropImage(Pictorial):
    """Cuts a rectangle out of an (H, W, C) image.

    Args:
        data: An image, or a batch of them.
        x: The rectangle's first column.
        y: Its first row.
        width: Its number of columns.
        height: Its number of rows.
    """

    x: int
    y: int
    width: int
    height: int

    def shapes(self, data: Shape) -> dict[str, Shape]:
        *batch, height, width, channels = super().shapes(data)["output"]
        check_range("x", self.x, at_least=0, below=width)
        check_range("y", self.y, at_least=0, below=height)
        check_range("width", self.width, at_least=1, at_most=width - self.x)
        check_range("height", self.height, at_least=1, at_most=height - self.y)
        return {"output": (*batch, self.height, self.width, channels)}

    def forward(self, data: Array) -> Array:
        return data[..., self.y : self.y + self.height, self.x : self.x + self.width, :]

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        gradient = np.zeros_like(data, d_out.dtype)
        self.forward(gradient)[...] = d_out
        return gradient


class _Flip(Pictorial):
    _axis: ClassVar[int]

    def forward(self, data: Array) -> Array:
        return np.flip(data, self._axis)

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return self.forward(d_out)


@defines("_image_flip_left_right")
class FlipLeftRight(_Flip):
    """Mirrors an (H, W, C) image.

    Args:
        data: An image, or a batch of them.
    """

    _axis = -2


@defines("_image_flip_top_bottom")
class FlipTopBottom(_Flip):
    """Turns an (H, W, C) image upside down.

    Args:
        data: An image, or a batch of them.
    """

    _axis = -3
