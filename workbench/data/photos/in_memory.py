"""Images in memory: an array that is needed in another size, or Pillow's pictures."""

import sys
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench.data.photos.geometry import Geometry, is_image, usual_shape
from workbench.data.photos.photos import Album, Photos
from workbench.formats.images import Picture, as_shown, as_stored, is_grey, upright_size


class ArrayAlbum(Album):
    def __init__(self, images: np.ndarray) -> None:
        self._images = np.ascontiguousarray(images)

    def __len__(self) -> int:
        return len(self._images)

    def pixels(self, number: int, geometry: Geometry) -> np.ndarray:
        from PIL import Image

        image = self._images[number]
        picture = Image.fromarray(image[0] if len(image) == 1 else image.transpose(1, 2, 0))
        size = geometry.covering(image.shape[1:])
        return geometry.scaled(as_stored(picture, geometry.shape[0]), size)

    def checksums(self) -> np.ndarray:
        return np.array([zlib.crc32(image.data) for image in self._images])


class PictureAlbum(Album):
    """They are taken as their files would be: upright, and on white where they are transparent."""

    def __init__(self, pictures: Sequence[Picture]) -> None:
        self._names = [getattr(picture, "filename", "") for picture in pictures]
        self._pictures = [as_shown(picture, 1 if is_grey(picture) else 3) for picture in pictures]

    def __len__(self) -> int:
        return len(self._pictures)

    def name(self, number: int) -> str:
        return str(self._names[number] or number)

    def pixels(self, number: int, geometry: Geometry) -> np.ndarray:
        picture = as_stored(self._pictures[number], geometry.shape[0])
        return geometry.scaled(picture, geometry.covering(picture.size[::-1]))

    def checksums(self) -> np.ndarray:
        return np.array([zlib.crc32(picture.tobytes()) for picture in self._pictures])


def as_photos(x: Any) -> Photos | None:
    """Pillow's images, one or in a list, at the size that photo files would get. Else None."""
    module, pictures = sys.modules.get("PIL.Image"), x if isinstance(x, list | tuple) else [x]
    if not (module and pictures and all(isinstance(own, module.Image) for own in pictures)):
        return None
    shapes = ((1 if is_grey(picture) else 3, *upright_size(picture)) for picture in pictures)
    return Photos.of(PictureAlbum(pictures), Geometry(usual_shape(shapes)))


def can_be_resized(x: np.ndarray | Photos) -> bool:
    return x.dtype == np.uint8 and is_image(x.shape[1:])


def resized(x: np.ndarray | Photos, geometry: Geometry) -> np.ndarray | Photos:
    """Nothing is decoded yet."""
    if isinstance(x, Photos):
        return Photos(x.album, geometry, x.numbers)
    if not can_be_resized(x):
        raise ValueError(
            "shape and resize are for images of bytes with 1 or 3 channels, "
            f"but these samples are {x.dtype} with shape {x.shape[1:]}"
        )
    return Photos.of(ArrayAlbum(x), geometry)
