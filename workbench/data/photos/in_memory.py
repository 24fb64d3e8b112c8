"""Images that are an array already, but are needed in another size."""

import zlib

import numpy as np

from workbench.data.photos.geometry import Geometry, is_image
from workbench.data.photos.photos import Album, Photos
from workbench.formats.images import as_stored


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
