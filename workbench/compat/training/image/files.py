"""Images from files and bytes, and into records."""

import io
from pathlib import Path
from typing import Any

import numpy as np

from workbench import recordio
from workbench.backend.devices import cpu
from workbench.backend.transfers import to_host
from workbench.base.errors import MXNetError, raises_mxnet_errors
from workbench.base.files import PathLike
from workbench.base.settings import Setting, check_range
from workbench.compat.namespaces import adds_to
from workbench.eager.ndarray import NDArray
from workbench.formats import images
from workbench.formats.damage import blaming, parsing
from workbench.formats.records import IRHeader, pack, unpack

_FORMATS = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG"}


class _NotFound(MXNetError, FileNotFoundError):
    """Programs for MXNet expect the first."""


@raises_mxnet_errors
def imread(
    filename: PathLike, flag: int = 1, to_rgb: bool = True, out: NDArray | None = None
) -> NDArray:
    """Read an image file as (H, W, C) bytes. As in MXNet, EXIF tags and transparency are ignored.

    Args:
        filename: A JPEG, a PNG or another common kind of file.
        flag: 1 gives three channels, and 0 one grey channel.
        to_rgb: Whether red comes first. Otherwise blue does, as in OpenCV.
        out: An array to fill, in place of a new one.
    """
    if not Path(filename).is_file():
        raise _NotFound(f"There is no file {filename}")
    with blaming(filename):
        return imdecode(Path(filename).read_bytes(), flag, to_rgb, out)


@raises_mxnet_errors
def imdecode(buf: Any, flag: int = 1, to_rgb: bool = True, out: NDArray | None = None) -> NDArray:
    """Like `imread`, for a file that is in memory.

    Args:
        buf: Its bytes, or an array of them.
        flag: 1 gives three channels, and 0 one grey channel.
        to_rgb: Whether red comes first. Otherwise blue does, as in OpenCV.
        out: An array to fill, in place of a new one.
    """
    if isinstance(buf, str):
        raise ValueError("imdecode takes a file's bytes; imread takes its name")
    content = to_host(buf).tobytes() if hasattr(buf, "dtype") else bytes(buf)
    channels = 3 if Setting("flag", int, choices=(0, 1)).parse(int(flag)) else 1
    pixels = _decoded(images.open_picture(content), channels)
    return delivered(pixels if to_rgb else _swapped(pixels), out)


def delivered(pixels: np.ndarray, out: NDArray | None) -> NDArray:
    if out is None:
        return NDArray(np.require(pixels, requirements=["C", "W"]), cpu())
    if out.shape != pixels.shape:
        raise ValueError(f"out has shape {out.shape}, but the image {pixels.shape}")
    out[:] = pixels
    return out


@adds_to(recordio)
def pack_img(header: IRHeader, img: Any, quality: int = 95, img_fmt: str = ".jpg") -> bytes:
    """Compress an image, and make a record of it.

    Args:
        header: Its `IRHeader`, with the label.
        img: (H, W) or (H, W, C) values from 0 to 255. As in OpenCV, blue comes first.
        quality: From 0 to 100 for a JPEG. For a PNG it is the effort, of which 9 is the most.
        img_fmt: ".jpg" or ".png".

    Examples:
        >>> header, image = wb.recordio.IRHeader(0, 7, 0, 0), np.ones((2, 2, 3))
        >>> record = wb.recordio.pack_img(header, image, img_fmt=".png")
        >>> header, image = wb.recordio.unpack_img(record)
        >>> header.label, image.shape
        (7.0, (2, 2, 3))
    """
    from PIL import Image

    kind = _FORMATS[Setting("img_fmt", str, choices=(*_FORMATS,)).parse(img_fmt.lower())]
    check_range("quality", quality, at_least=0, at_most=100)
    pixels = np.atleast_3d(np.rint(to_host(img)).clip(0, 255).astype(np.uint8))
    if pixels.ndim != 3 or pixels.shape[2] not in (1, 3, 4):
        raise ValueError(f"img needs 1, 3 or 4 channels last, but has shape {pixels.shape}")
    pixels = _swapped(pixels[..., :3] if kind == "JPEG" else pixels)
    picture = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)
    picture.save(file := io.BytesIO(), kind, quality=quality, compress_level=min(quality, 9))
    return pack(header, file.getvalue())


@adds_to(recordio)
def unpack_img(s: bytes, iscolor: int = -1) -> tuple[IRHeader, np.ndarray]:
    """The header of a record, and its image as bytes. As in OpenCV, blue comes first.

    Args:
        s: The record.
        iscolor: 1 gives (H, W, 3), and 0 gives (H, W) in grey. With -1 it stays as it was stored.
    """
    header, content = unpack(s)
    picture = images.open_picture(content)
    iscolor = Setting("iscolor", int, choices=(-1, 0, 1)).parse(int(iscolor))
    if iscolor == -1 and picture.has_transparency_data:
        with parsing("image"):
            return header, _swapped(np.asarray(picture.convert("RGBA")))
    if iscolor == 0 or (iscolor == -1 and images.is_grey(picture)):
        return header, _decoded(picture, 1)[..., 0]
    return header, _swapped(_decoded(picture, 3))


def _decoded(picture: images.Picture, channels: int) -> np.ndarray:
    if channels == 1:
        picture.draft("L", picture.size)  # as OpenCV does, take a JPEG's own grey
    return np.atleast_3d(np.array(images.as_stored(picture, channels)))


def _swapped(pixels: np.ndarray) -> np.ndarray:
    """Red for blue."""
    channels = pixels.shape[2]
    return pixels if channels == 1 else pixels.take([2, 1, 0, 3][:channels], axis=2)
