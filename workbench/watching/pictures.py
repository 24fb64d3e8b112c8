"""The pictures that a loop logs: the latest of each name, as a PNG file in its folder."""

import contextlib
import io
import math
import time
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

import numpy as np

from workbench.base.files import write_atomically
from workbench.runs.storage.folder import PICTURES, Folder
from workbench.watching.means import checked_name
from workbench.watching.values import as_array, as_numpy

_MOST_NAMES, _MOST_IN_A_ROW, _LONGEST_SIDE = 12, 8, 512
_LEAST_REST_SECONDS, _SHARE_OF_TIME = 1.0, 0.02
_GAP_LEVEL = 128


class Picture(NamedTuple):
    """The bytes of a PNG file, and the step that logged them. A notebook displays it."""

    png: bytes
    step: int

    def _repr_png_(self) -> bytes:
        return self.png


class Album:
    """Taking a picture only copies a bounded part of it. It is drawn and written when due."""

    def __init__(self) -> None:
        self._unwritten: dict[str, tuple[np.ndarray, int]] = {}
        self._names: set[str] = set()
        self._rests_until = 0.0

    @property
    def is_due(self) -> bool:
        return bool(self._unwritten) and time.perf_counter() >= self._rests_until

    def take(self, name: str, value: Any, step: int) -> None:
        if name not in self._names and len(self._names) == _MOST_NAMES:
            raise ValueError(f"{name} is one picture too many: a watch keeps {_MOST_NAMES} names")
        self._unwritten[checked_name(name)] = _small_copy(name, as_array(value)), step
        self._names.add(name)

    def write(self, folder: Folder) -> Iterator[str]:
        """Yields the name of each once it is on disk."""
        started = time.perf_counter()
        while self._unwritten:
            name, (images, step) = self._unwritten.popitem()
            png = _as_png(_grid(_as_levels(images)), step)
            folder.check()
            (folder.path / PICTURES).mkdir(exist_ok=True)
            write_atomically(folder.path / PICTURES / f"{quote(name, safe='')}.png", png)
            now = time.perf_counter()
            self._rests_until = now + max(_LEAST_REST_SECONDS, (now - started) / _SHARE_OF_TIME)
            yield name


def read_pictures(folder: Folder) -> dict[str, Picture]:
    """By name, without any that is damaged."""
    from PIL import Image

    found = {}
    for path in sorted(folder.path.glob(f"{PICTURES}/*.png")):
        with contextlib.suppress(OSError, ValueError, KeyError, Image.DecompressionBombError):
            png = path.read_bytes()
            step = int(Image.open(io.BytesIO(png), formats=["PNG"]).info["step"])
            found[unquote(path.stem)] = Picture(png, step)
    return found if folder.is_there else {}


def _small_copy(name: str, images: Any) -> np.ndarray:
    """The first images of a batch as (N, H, W, C), with so few pixels that their grid fits."""
    shape = tuple(images.shape)
    if len(shape) == 2 or (len(shape) == 3 and (shape[0] in (1, 3) or shape[2] in (1, 3, 4))):
        images = images[None]
    if images.ndim == 3:
        images = images[..., None]  # grey
    elif images.ndim == 4 and images.shape[1] in (1, 3):
        images = images.swapaxes(1, 2).swapaxes(2, 3)
    if images.ndim != 4 or images.shape[3] not in (1, 3, 4) or 0 in shape:
        raise ValueError(
            f"{name} has the shape {shape}, which is no picture. Give (H, W), (C, H, W) or "
            "(H, W, C) with 1 or 3 channels, or a batch of those; or log its mean."
        )
    images = images[: _MOST_IN_A_ROW**2]
    stride = math.ceil(max(images.shape[1:3]) * _columns(len(images)) / _LONGEST_SIDE)
    small = as_numpy(images[:, ::stride, ::stride, :3])
    if small.dtype.kind not in "biuf":
        raise TypeError(f"A picture needs numbers, but {name} holds {small.dtype}")
    return small.copy("K")


def _as_levels(images: np.ndarray) -> np.ndarray:
    """Bytes stay, as do the ranges 0 to 1 and −1 to 1. Any other is stretched. NaN is black."""
    if images.dtype == np.uint8:
        return images
    images = images.astype(np.float64)
    finite = images[is_finite := np.isfinite(images)]
    low, high = (finite.min(), finite.max()) if finite.size else (0, 1)
    if -1 <= low <= high <= 1:
        low, high = -1 if low < 0 else 0, 1
    shares = np.where(is_finite, images - low, 0) / (high - low or 1)
    return np.asarray(np.round(255 * shares), np.uint8)


def _columns(count: int) -> int:
    return count if count <= 4 else math.ceil(math.sqrt(count))


def _grid(images: np.ndarray) -> np.ndarray:
    count, height, width, channels = images.shape
    rows = math.ceil(count / (columns := _columns(count)))
    tiles = np.full((rows * columns, height + 1, width + 1, channels), _GAP_LEVEL, np.uint8)
    tiles[:count, :height, :width] = images
    by_row = tiles.reshape(rows, columns, *tiles.shape[1:]).swapaxes(1, 2)
    return by_row.reshape(rows * (height + 1), -1, channels)[:-1, :-1]


def _as_png(pixels: np.ndarray, step: int) -> bytes:
    from PIL import Image, PngImagePlugin

    (notes := PngImagePlugin.PngInfo()).add_text("step", str(step))
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    image.save(png := io.BytesIO(), "PNG", pnginfo=notes, compress_level=1)
    return png.getvalue()
