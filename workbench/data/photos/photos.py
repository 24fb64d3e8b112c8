"""A sequence of images that behaves like an array of them, but holds none."""

import hashlib
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from workbench.backend.arrays import Shape
from workbench.data.photos.geometry import Geometry


class DamagedImage(ValueError):
    """Its message names the image."""


class Album(ABC):
    """Where images come from. Any thread may ask for one."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def pixels(self, number: int, geometry: Geometry) -> np.ndarray:
        """(C, H, W) bytes, scaled but not yet cropped."""

    @abstractmethod
    def checksums(self) -> np.ndarray:
        """One for each image's content."""

    def name(self, number: int) -> str:
        return str(number)

    def centre(self, spare: int) -> int:
        """Where a central crop starts."""
        return round(spare / 2)  # as PyTorch has it, so that its networks get the same pixels

    def for_files(self, geometry: Geometry) -> Geometry:
        """The geometry that makes photo files look like these images."""
        return geometry


@dataclass(frozen=True, eq=False)
class Photos:
    """`photos[rows]` decodes those images, and crops them at their centres."""

    album: Album
    geometry: Geometry
    numbers: np.ndarray

    dtype: ClassVar[np.dtype] = np.dtype(np.uint8)

    @classmethod
    def of(cls, album: Album, geometry: Geometry) -> "Photos":
        return cls(album, geometry, np.arange(len(album)))

    @property
    def shape(self) -> Shape:
        return len(self), *self.geometry.shape

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        images = np.empty((len(rows), *self.geometry.shape), np.uint8)
        height, width = self.geometry.shape[1:]
        for image, row in zip(images, rows, strict=True):
            pixels = self.uncropped(row)
            top, left = map(self.album.centre, (pixels.shape[1] - height, pixels.shape[2] - width))
            image[...] = pixels[:, top : top + height, left : left + width]
        return images

    def uncropped(self, row: int) -> np.ndarray:
        return self.album.pixels(int(self.numbers[row]), self.geometry)

    def subset(self, rows: np.ndarray) -> "Photos":
        return replace(self, numbers=self.numbers[rows])

    def names(self) -> list[str]:
        return [self.album.name(number) for number in self.numbers.tolist()]

    def for_files(self) -> Geometry:
        return self.album.for_files(self.geometry)

    def fingerprint(self) -> bytes:
        geometry = self.geometry
        digest = hashlib.sha256(f"{geometry.resize} {geometry.interpolation}".encode())
        digest.update(self.album.checksums()[self.numbers].astype("<u4").data)
        return digest.digest()
