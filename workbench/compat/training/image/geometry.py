"""Resizing, cropping and turning images. Sizes are (width, height), as in OpenCV."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench import nd
from workbench.backend.randomness import shared_generator
from workbench.backend.transfers import to_host
from workbench.base.errors import raises_mxnet_errors
from workbench.base.settings import Setting, check_range
from workbench.compat.training.image.files import delivered
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray

Size = Sequence[int]
Cropped = tuple[NDArray, tuple[int, int, int, int]]

_LINEAR, _CUBIC, _AREA, _BY_SIZE, _AT_RANDOM = 1, 2, 3, 9, 10
_BORDERS: tuple[Any, ...] = "constant", "edge", "symmetric", "wrap", "reflect"
_ATTEMPTS = 10


@raises_mxnet_errors
def imresize(src: NDArray, w: int, h: int, interp: int = 1, out: NDArray | None = None) -> NDArray:
    """Resize an image as OpenCV does. The dtype stays the same.

    Args:
        src: An (H, W, C) image.
        w: The new width.
        h: The new height.
        interp: 0 takes the nearest pixel, 1 is bilinear, 2 bicubic, 3 averages over each new
            pixel's area, and 4 is Lanczos's filter. 9 chooses by the sizes, and 10 at random.
        out: An array to fill, in place of a new one.

    Examples:
        >>> wb.image.imresize(wb.nd.ones((4, 4, 3), dtype="uint8"), 8, 6).shape
        (6, 8, 3)
    """
    width, height = _size_of(src)
    check_range("The new size", min(w, h), at_least=1)
    if interp == _AT_RANDOM:
        interp = int(shared_generator().integers(5))
    elif interp == _BY_SIZE:
        grows, shrinks = w > width and h > height, w < width and h < height
        interp = _CUBIC if grows else _AREA if shrinks else _LINEAR
    resized: NDArray = nd._image_resize(src, size=(w, h), interp=interp)
    return resized if out is None else delivered(to_host(resized), out)


def resize_short(src: NDArray, size: int, interp: int = 2) -> NDArray:
    """Resize an image in proportion.

    Args:
        src: An (H, W, C) image.
        size: The new length of its shorter side.
        interp: How it is resized, as for `imresize`.
    """
    width, height = (side * size // min(src.shape[:2]) for side in _size_of(src))
    return imresize(src, width, height, interp)


def scale_down(src_size: Size, size: Size) -> tuple[int, int]:
    """Shrink a (width, height) in proportion, if it does not fit into another.

    Args:
        src_size: The room that there is.
        size: What is to fit into it.
    """
    width: float = size[0]
    height: float = size[1]
    if height > src_size[1]:
        width, height = width * src_size[1] / height, src_size[1]
    if width > src_size[0]:
        width, height = src_size[0], height * src_size[0] / width
    return int(width), int(height)


def fixed_crop(
    src: NDArray, x0: int, y0: int, w: int, h: int, size: Size | None = None, interp: int = 2
) -> NDArray:
    """Cut a rectangle out of an image.

    Args:
        src: An (H, W, C) image.
        x0: The rectangle's first column.
        y0: Its first row.
        w: Its width.
        h: Its height.
        size: A (width, height) to which it is then resized.
        interp: How it is resized, as for `imresize`.
    """
    part: NDArray = src[y0 : y0 + h, x0 : x0 + w]
    # A copy, since augmenters change their image in place.
    return (
        part.copy()
        if size is None or (w, h) == tuple(size)
        else imresize(part, size[0], size[1], interp)
    )


def center_crop(src: NDArray, size: Size, interp: int = 2) -> Cropped:
    """The middle of an image, and its (x, y, width, height). Too small an image is enlarged.

    Args:
        src: An (H, W, C) image.
        size: The (width, height) of the result.
        interp: How it is resized, as for `imresize`.

    Examples:
        >>> wb.image.center_crop(wb.nd.ones((6, 10, 3)), (4, 2))[1]
        (3, 2, 4, 2)
    """
    width, height = _size_of(src)
    w, h = scale_down((width, height), size)
    box = (width - w) // 2, (height - h) // 2, w, h
    return fixed_crop(src, *box, size, interp), box


def random_crop(src: NDArray, size: Size, interp: int = 2) -> Cropped:
    """Like `center_crop`, at a random place.

    Args:
        src: An (H, W, C) image.
        size: The (width, height) of the result.
        interp: How it is resized, as for `imresize`.
    """
    return _anywhere(src, *scale_down(_size_of(src), size), size, interp)


def random_size_crop(
    src: NDArray, size: Size, area: float | Sequence[float], ratio: Sequence[float], interp: int = 2
) -> Cropped:
    """A part of random size, shape and place, resized, and its (x, y, width, height).

    Args:
        src: An (H, W, C) image.
        size: The (width, height) of the result.
        area: The least share of the image that the part covers, or the least and the most.
        ratio: The least and the most that its width is, divided by its height.
        interp: How it is resized, as for `imresize`.
    """
    (width, height), generator = _size_of(src), shared_generator()
    least, most = area if isinstance(area, Sequence) else (area, 1.0)
    for _ in range(_ATTEMPTS):
        pixels = generator.uniform(least, most) * width * height
        aspect = math.exp(generator.uniform(math.log(ratio[0]), math.log(ratio[1])))
        w, h = round(math.sqrt(pixels * aspect)), round(math.sqrt(pixels / aspect))
        if 0 < w <= width and 0 < h <= height:
            return _anywhere(src, w, h, size, interp)
    return center_crop(src, size, interp)


@raises_mxnet_errors
def copyMakeBorder(
    src: NDArray,
    top: int,
    bot: int,
    left: int,
    right: int,
    type: int = 0,
    value: float = 0.0,
    values: float | Sequence[float] = (),
    out: NDArray | None = None,
) -> NDArray:
    """Give an image a border.

    Args:
        src: An (H, W, C) image.
        top: The number of rows above it.
        bot: The number below it.
        left: The number of columns to its left.
        right: The number to its right.
        type: 0 fills in a colour, 1 repeats the edge, 2 mirrors the image, 3 wraps it round, and
            4 mirrors it without repeating the edge.
        value: The level of all the colour's channels, if there are no `values`.
        values: The colour's channels. As in OpenCV, any that are left out are 0.
        out: An array to fill, in place of a new one.
    """
    (width, height), pixels = _size_of(src), to_host(src)
    mode = _BORDERS[Setting("type", int, choices=(*range(len(_BORDERS)),)).parse(type)]
    framed = np.pad(pixels, [(top, bot), (left, right), (0, 0)], mode)
    if mode == "constant":
        colour = np.ravel(values) if np.size(values) else [value] * pixels.shape[2]
        framed[...] = np.pad(colour, (0, pixels.shape[2]))[: pixels.shape[2]]
        framed[top : top + height, left : left + width] = pixels
    return delivered(framed, out)


def imrotate(
    src: NDArray, rotation_degrees: Any, zoom_in: bool = False, zoom_out: bool = False
) -> NDArray:
    """Turn images anticlockwise about their centres. What lay outside them is 0.

    Args:
        src: A float32 (C, H, W) image, or a batch of them.
        rotation_degrees: An angle, or for a batch also an array with one for each image.
        zoom_in: Whether to enlarge them until no corner is empty.
        zoom_out: Whether to shrink them until nothing is cut off.
    """
    if zoom_in and zoom_out:
        raise ValueError("Choose zoom_in or zoom_out, not both")
    if src.dtype != np.float32:
        raise TypeError(
            f"Only float32 images can be turned, not {np.dtype(src.dtype)}; use ToTensor"
        )
    if src.ndim not in (3, 4):
        raise ValueError(f"src must be ([N,] C, H, W), not {src.shape}")
    angles = np.radians(to_host(rotation_degrees))
    if angles.ndim and src.ndim == 3:
        raise TypeError("One image takes one angle, as a number")
    if angles.ndim and angles.shape != src.shape[:1]:
        raise ValueError(f"There are {angles.size} angles for {len(src)} images")
    batch = src.reshape((-1, *src.shape[-3:]))
    angles = np.broadcast_to(angles, len(batch)).reshape(-1, 1, 1)
    (height, width), cos, sin = src.shape[-2:], np.cos(angles), np.sin(angles)
    needed = abs(cos) + abs(sin) * max(height / width, width / height)
    zoom = needed if zoom_out else 1 / needed if zoom_in else 1
    middle_y, middle_x = (height - 1) / 2, (width - 1) / 2
    y, x = np.arange(height)[:, None] - middle_y, np.arange(width) - middle_x
    grid = [zoom * (x * cos - y * sin) / middle_x, zoom * (x * sin + y * cos) / middle_y]
    turned: NDArray = nd.BilinearSampler(batch, array(np.stack(grid, axis=1), src.context)).reshape(
        src.shape
    )
    return turned


def random_rotate(
    src: NDArray, angle_limits: Sequence[float], zoom_in: bool = False, zoom_out: bool = False
) -> NDArray:
    """Like `imrotate`, with a random angle for each image.

    Args:
        src: A float32 (C, H, W) image, or a batch of them.
        angle_limits: The least angle and the greatest, in degrees.
        zoom_in: Whether to enlarge them until no corner is empty.
        zoom_out: Whether to shrink them until nothing is cut off.
    """
    angles = shared_generator().uniform(angle_limits[0], angle_limits[1], src.shape[:-3])
    return imrotate(src, angles, zoom_in, zoom_out)


def _size_of(image: NDArray) -> tuple[int, int]:
    if image.ndim != 3:
        raise ValueError(f"An image must be (height, width, channels), not {image.shape}")
    return image.shape[1], image.shape[0]


def _anywhere(src: NDArray, w: int, h: int, size: Size, interp: int) -> Cropped:
    x, y = shared_generator().integers(np.subtract(_size_of(src), (w, h)), endpoint=True).tolist()
    return fixed_crop(src, x, y, w, h, size, interp), (x, y, w, h)
