"""Photo files, decoded to 8-bit grey or RGB."""

import io
from typing import Any

import numpy as np

from workbench.formats.damage import parsing
from workbench.formats.limits import MOST_PIXELS, check_count

Picture = Any
"""A Pillow image. Pillow is imported late, to keep importing the engine quick."""

# Pillow knows more, but some of those start other programs.
_FORMATS = "JPEG", "PNG", "BMP", "GIF", "TIFF", "WEBP", "AVIF", "HEIF", "PPM", "JPEG2000"
_READABLE = (
    ".jpg .jpeg .jpe .jfif .png .bmp .gif .tif .tiff .webp .avif .heic .heif .ppm .pgm .pbm .pnm "
    ".jp2"
)
_UNREADABLE = ".jxl .svg .psd .eps .tga .exr .dcm .raw .dng .cr2 .cr3 .nef .arw .orf"
_SIGNATURES = b"\xff\xd8\xff", b"\x89PNG", b"GIF8", b"II*\0", b"MM\0*"
_HEIC_BRANDS = b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1", b"ftypmsf1"
_GREY_MODES = "1", "L", "LA", "La", "I", "F"
_ORIENTATION, _FIRST_SIDEWAYS = 0x0112, 5
_WHITE = 255, 255, 255, 255


def has_photo_suffix(name: str) -> bool:
    """Formats that cannot be read count too, so that they are reported."""
    return name.lower().endswith((*_READABLE.split(), *_UNREADABLE.split()))


def starts_like_photo(content: bytes) -> bool:
    is_boxed = content[4:12] == b"ftypavif" or content[8:12] == b"WEBP"
    return is_boxed or starts_like_heic(content) or content.startswith(_SIGNATURES)


def starts_like_heic(content: bytes) -> bool:
    return content[4:12] in _HEIC_BRANDS


def open_picture(content: bytes) -> Picture:
    """Reads the header only."""
    from PIL import Image, UnidentifiedImageError

    Image.init()
    if starts_like_heic(content):
        _register_heic()
    formats = [name for name in _FORMATS if name in Image.OPEN]
    with parsing("image"):
        try:
            picture = Image.open(io.BytesIO(content), formats=formats)
        except UnidentifiedImageError:
            picture = None
        except Image.DecompressionBombError:
            raise ValueError(f"it has more than the limit of {MOST_PIXELS:,} pixels") from None
    if picture is None:
        if starts_like_heic(content):
            raise ValueError("it is no intact HEIC image")
        raise ValueError(f"it is in none of the formats {', '.join(_FORMATS)}")
    check_count(picture.width * picture.height, MOST_PIXELS, "pixels")
    return picture


def is_grey(picture: Picture) -> bool:
    return picture.mode.partition(";")[0] in _GREY_MODES


def orientation(picture: Picture) -> int:
    """EXIF's number for it. 1 is upright."""
    with parsing("image"):
        found = picture.getexif().get(_ORIENTATION)
    return int(found) if found in range(1, 9) else 1


def upright_size(picture: Picture) -> tuple[int, int]:
    """Height and width."""
    width, height = picture.size
    return (width, height) if orientation(picture) >= _FIRST_SIDEWAYS else (height, width)


def as_shown(picture: Picture, channels: int, least_side: int | None = None) -> Picture:
    """Decoded as a viewer shows it: upright, and on white where it is transparent. A JPEG is
    decoded at a half, a quarter or an eighth of its size, if that leaves `least_side`."""
    from PIL import Image, ImageOps

    with parsing("image"):
        if least_side is not None:
            picture.draft(None, (least_side, least_side))
        picture = _with_eight_bits(ImageOps.exif_transpose(picture))
        if picture.has_transparency_data:
            paper = Image.new("RGBA", picture.size, _WHITE)
            picture = Image.alpha_composite(paper, picture.convert("RGBA"))
    return as_stored(picture, channels)


def as_stored(picture: Picture, channels: int) -> Picture:
    """Decoded as MXNet does it, which heeds neither orientation nor transparency."""
    with parsing("image"):
        return _with_eight_bits(picture).convert("L" if channels == 1 else "RGB")


def _register_heic() -> None:
    from PIL import Image

    if "HEIF" not in Image.OPEN:  # a plugin of the user's own, which may also write, stays
        try:
            import pi_heif
        except ModuleNotFoundError:
            raise ValueError("it is a HEIC photo, which needs the package pi-heif") from None
        pi_heif.register_heif_opener()


def _with_eight_bits(picture: Picture) -> Picture:
    """Pillow's own conversion would clip every level above 255 to white."""
    from PIL import Image

    if not picture.mode.startswith(("I", "F")):
        return picture
    levels = np.asarray(picture)
    white = 1 if picture.mode == "F" else 65535
    if not (levels.min() >= 0 and levels.max() <= white):
        raise ValueError(f"its levels are not between 0 and {white}")
    return Image.fromarray(np.rint(levels * np.float32(255 / white)).astype(np.uint8))
