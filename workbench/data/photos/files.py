"""Photo files, each decoded once into a cache of bounded size."""

import functools
import threading
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.limits import free_memory
from workbench.data.photos.geometry import Geometry
from workbench.data.photos.photos import Album, DamagedImage
from workbench.formats import images

_MOST_CACHED_BYTES = 2e9
_SHARE_OF_FREE_MEMORY = 0.25


class PhotoFile(NamedTuple):
    """On disk, or in an archive. `read(n)` gives its first n bytes, and `read(-1)` all."""

    name: str
    read: Callable[[int], bytes]


class FileAlbum(Album):
    """The cache serves one geometry, and is never evicted from: an epoch visits every photo, so
    those that fit might as well stay. The rest are decoded again when needed."""

    def __init__(self, files: Sequence[PhotoFile]) -> None:
        self._files = files
        self._checksums = np.full(len(files), -1, np.int64)
        self._lock = threading.Lock()
        self._geometry: Geometry | None = None
        self._cache: dict[int, np.ndarray] = {}
        self._room = 0.0

    def __len__(self) -> int:
        return len(self._files)

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle is for another machine, so it holds the files themselves."""
        files = [
            PhotoFile(file.name, functools.partial(_start_of, _content_if_readable(file)))
            for file in self._files
        ]
        return FileAlbum, (files,), {"_checksums": self._checksums}

    def name(self, number: int) -> str:
        return self._files[number].name

    def checksums(self) -> np.ndarray:
        return self._checksums

    def shape(self, number: int) -> Shape | None:
        """From its header; None if that is damaged."""
        try:
            picture = images.open_picture(self._files[number].read(-1))
            return 1 if images.is_grey(picture) else 3, *images.upright_size(picture)
        except (ValueError, OSError):
            return None

    def pixels(self, number: int, geometry: Geometry) -> np.ndarray:
        with self._lock:
            if geometry != self._geometry:
                self._geometry, self._cache = geometry, {}
                self._room = min(_MOST_CACHED_BYTES, _SHARE_OF_FREE_MEMORY * free_memory())
            if number in self._cache:
                return self._cache[number]
        try:
            pixels = self._decode(number, geometry)
        except (ValueError, OSError) as error:
            raise DamagedImage(f"{self.name(number)}: {error}") from None
        with self._lock:
            if geometry == self._geometry and pixels.nbytes <= self._room:
                self._cache[number] = pixels
                self._room -= pixels.nbytes
        return pixels

    def _decode(self, number: int, geometry: Geometry) -> np.ndarray:
        content = self._files[number].read(-1)
        if self._checksums[number] not in (-1, checksum := zlib.crc32(content)):
            raise ValueError("it has changed since the data was loaded")
        self._checksums[number] = checksum
        picture = images.open_picture(content)
        size = geometry.covering(images.upright_size(picture))
        return geometry.scaled(images.as_shown(picture, geometry.shape[0], min(size)), size)


def _content_if_readable(file: PhotoFile) -> bytes:
    """One that is not counts as damaged there too."""
    try:
        return file.read(-1)
    except (ValueError, OSError):
        return b""


def _start_of(content: bytes, size: int) -> bytes:
    return content if size < 0 else content[:size]
