"""Giving images another height and width."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.transfers import to_host
from workbench.base.settings import check_range
from workbench.compat.operators.interpolation import linear_weights, mean_weights, resampled
from workbench.compat.operators.routine import Routine, check_count, constant
from workbench.data.photos.stretching import bilinear
from workbench.ops.operator import Role, defines
from workbench.ops.windows import image_size

_NEAREST, _LINEAR, _CUBIC, _AREA = range(4)


class _Resampling(Routine):
    """Each new row of (N, C, H, W) images is a weighted sum of the old ones, and so is a column."""

    @abstractmethod
    def _size(self, *inputs: Any) -> Shape:
        """The new height and width, from the shapes of the inputs."""

    @abstractmethod
    def _weights(self, old: int, new: int) -> np.ndarray:
        """A (new, old) matrix for one axis."""

    def shapes(self, data: Shape, *others: Shape) -> dict[str, Shape]:
        image_size(data)
        if min(size := self._size(data, *others)) < 1:
            raise ValueError(f"images of shape {data} would shrink to {size[0]}×{size[1]}")
        return {"output": (*data[:2], *size)}

    def forward(self, data: Array, *others: Array) -> Array:
        size = self._size(data.shape, *(other.shape for other in others))
        return resampled(data, *map(self._weights, data.shape[2:], size))

    def backward(self, d_out: Array, out: Array, data: Array, *others: Array) -> list[Array]:
        down, across = map(self._weights, data.shape[2:], out.shape[2:])
        return [resampled(d_out, down.T, across.T), *[None] * len(others)]


@defines("_contrib_BilinearResize2D")
class BilinearResize2D(_Resampling):
    """Resizes (N, C, H, W) images by bilinear interpolation.

    Args:
        data: The images.
        like: With `mode="like"`, images of the wanted height and width.
        height: The new height, unless there are scales.
        width: The new width, likewise.
        scale_height: A factor for the height. It needs `scale_width` too.
        scale_width: A factor for the width.
        mode: "size" goes by the above, and "like" by the second input. "odd_scale" turns an odd
            side into (side - 1) * scale + 1. "to_even_down" and its kin change a side by at most 1.
        align_corners: Whether the centres of the corner pixels stay put, rather than the edges.

    Examples:
        >>> image = wb.nd.array([[[[0, 3]]]])
        >>> wb.nd.contrib.BilinearResize2D(image, height=1, width=4).asnumpy().round(3).tolist()
        [[[[0.0, 1.0, 2.0, 3.0]]]]
    """

    _selectors = ("like",)

    height: int = 1
    width: int = 1
    scale_height: float | None = None
    scale_width: float | None = None
    mode: Literal[
        "size", "odd_scale", "like", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up"
    ] = "size"
    align_corners: bool = True

    def __post_init__(self) -> None:
        given = (self.scale_height is not None) + (self.scale_width is not None)
        if given < 2 and (self.mode == "odd_scale" or (given and self.mode == "size")):
            raise ValueError("Scaling needs both scale_height and scale_width")

    def inputs(self) -> dict[str, Role]:
        return dict.fromkeys(["data", "like"] if self.mode == "like" else ["data"], "data")

    def _size(self, data: Shape, like: Shape = ()) -> Shape:
        if self.mode == "like":
            return image_size(like)
        scales = self.scale_height, self.scale_width
        return tuple(map(self._side, data[2:], scales, (self.height, self.width)))

    def _side(self, old: int, scale: float | None, given: int) -> int:
        if self.mode.startswith("to_"):
            changes = old % 2 != ("odd" in self.mode)
            return old + changes * (1 if self.mode.endswith("up") else -1)
        if scale is None:
            return given
        kept = old % 2 if self.mode == "odd_scale" else 0
        return int(np.float32(scale) * np.float32(old - kept)) + kept  # it rounds as MXNet does

    def _weights(self, old: int, new: int) -> np.ndarray:
        is_aligned = self.align_corners or new == 1
        positions = np.linspace(0, old - 1, new) if is_aligned else _centres(old, new)
        return linear_weights(positions, old)


@defines("_contrib_AdaptiveAvgPooling2D")
class AdaptiveAvgPooling2D(_Resampling):
    """Averages (N, C, H, W) images over windows that are sized to give a certain output.

    Args:
        data: The images.
        output_size: The output's (height, width), or one number for both. The default is 1.
    """

    output_size: Shape = ()

    def __post_init__(self) -> None:
        check_count("output_size", self.output_size, 0, 1, 2)

    def _size(self, data: Shape) -> Shape:
        sides = self.output_size or (1,)
        return sides[0], sides[-1]

    def _weights(self, old: int, new: int) -> np.ndarray:
        edges = np.arange(new + 1) * old / new
        return mean_weights(np.floor(edges[:-1]), np.ceil(edges[1:]), old)


@defines("_image_resize")
class Resize(Routine):
    """Resizes an (H, W, C) image, or a batch of them, as OpenCV does. The dtype stays the same.

    Args:
        data: The image or images.
        size: The new (width, height), or one number for both.
        keep_ratio: Whether one number is that of the shorter side, with the longer in proportion.
        interp: 0 takes the nearest pixel, 1 is bilinear, 2 bicubic, 3 averages over each new
            pixel's area, and 4 is Lanczos's filter.
    """

    _takes_integers = True

    size: Shape = ()
    keep_ratio: bool = False
    interp: Literal[0, 1, 2, 3, 4] = 1

    def __post_init__(self) -> None:
        check_count("size", self.size, 1, 2)
        check_range("size", min(self.size), at_least=1)

    def shapes(self, data: Shape) -> dict[str, Shape]:
        if len(data) not in (3, 4):
            raise ValueError(f"it needs ([batch,] height, width, channels), but gets {data}")
        return {"output": (*data[:-3], *self._size(data[-3:-1]), data[-1])}

    def forward(self, data: Array) -> Array:
        if self.interp == _LINEAR and data.dtype == np.uint8:  # with OpenCV's very rounding
            planes, size = np.moveaxis(to_host(data), -1, -3), self._size(data.shape[-3:-1])
            exact = bilinear(planes.reshape(-1, *planes.shape[-2:]), *size)
            return constant(np.moveaxis(exact.reshape(*planes.shape[:-2], *size), -3, -1), data)
        images = data.astype(np.result_type(data.dtype, np.float32), copy=False)
        result = _channels_last(images, *self._matrices(data.shape[-3:-1]))
        if data.dtype.kind not in "iu":
            return result
        limits = np.iinfo(data.dtype)
        return np.floor(result + 0.5).clip(limits.min, limits.max)

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        down, across = self._matrices(data.shape[-3:-1])
        return _channels_last(d_out, down.T, across.T)

    def _is_exact_in(self, dtype: np.dtype) -> bool:
        return dtype == np.uint8

    def _size(self, old: Shape) -> Shape:
        if len(self.size) == 1 and self.keep_ratio:
            return tuple(side * self.size[0] // min(old) for side in old)
        return self.size[-1], self.size[0]

    def _matrices(self, old: Shape) -> list[np.ndarray]:
        sides = list(zip(old, self._size(old), strict=True))
        shrinks = all(before >= after for before, after in sides)
        return [self._weights(before, after, shrinks) for before, after in sides]

    def _weights(self, old: int, new: int, shrinks: bool) -> np.ndarray:
        edges = np.arange(new + 1) * (1 / (new / old))  # OpenCV's rounding picks the pixel
        if self.interp == _NEAREST:
            return linear_weights(np.floor(edges[:-1]), old)
        if self.interp == _LINEAR:
            return linear_weights(_centres(old, new), old)
        if self.interp == _AREA and shrinks:
            return mean_weights(edges[:-1], edges[1:], old)
        if self.interp == _AREA:  # then no more than two pixels are blended
            first = np.floor(edges[:-1])
            beyond = np.arange(1, new + 1) - (first + 1) * (new / old)
            return linear_weights(first + beyond.clip(0) % 1, old)
        kernel, reach = (_cubic, 2) if self.interp == _CUBIC else (_lanczos, 4)
        return _filter_weights(kernel, reach, _centres(old, new), old)


def _centres(old: int, new: int) -> np.ndarray:
    """Where the new pixels lie among the old, if the image's edges stay put."""
    return (np.arange(new) + 0.5) * old / new - 0.5


def _channels_last(images: Array, down: np.ndarray, across: np.ndarray) -> Array:
    return np.moveaxis(resampled(np.moveaxis(images, -1, -3), down, across), -3, -1)


def _filter_weights(
    kernel: Callable[[Array], Array], reach: int, positions: np.ndarray, size: int
) -> np.ndarray:
    pixels = np.floor(positions).astype(int)[:, None] + np.arange(1 - reach, reach + 1)
    taps = kernel(abs(pixels - positions[:, None]))
    weights = np.zeros((len(positions), size))
    places = np.arange(len(positions))[:, None], pixels.clip(0, size - 1)
    np.add.at(weights, places, taps / taps.sum(axis=1, keepdims=True))
    return weights


def _cubic(distance: Array) -> Array:
    """Keys's kernel, with a = -0.75."""
    near = (1.25 * distance - 2.25) * distance**2 + 1
    return np.where(distance <= 1, near, -0.75 * (distance - 1) * (distance - 2) ** 2)


def _lanczos(distance: Array) -> Array:
    return np.sinc(distance) * np.sinc(distance / 4)
