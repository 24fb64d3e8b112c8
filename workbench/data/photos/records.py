"""The photos in a `.rec` file, with MXNet's geometry. Each is read when it is needed."""

import array
import io
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.notes import Caution, left_out
from workbench.data.photos.geometry import Geometry, channels_first
from workbench.data.photos.photos import Album, DamagedImage
from workbench.data.photos.stretching import stretched
from workbench.formats import images
from workbench.formats.damage import blaming
from workbench.formats.images import Picture
from workbench.formats.records import read_index, read_list, read_record, unpack

_SAMPLED = 64
_LARGEST_EXACT = 1 << 24


@dataclass(frozen=True, eq=False)
class RecordAlbum(Album):
    """A photo larger than the geometry's shape is cropped, never shrunk; only `resize` shrinks."""

    path: Path
    offsets: np.ndarray
    crcs: np.ndarray
    numbers: np.ndarray  # of the records, in the file
    notes: tuple[str, ...]
    pad: int = 0
    fill_value: int = 255
    mirror: bool = False
    content: bytes | None = field(default=None, repr=False)  # of the file, on another machine

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"content": self.content or self.path.read_bytes()}

    def __len__(self) -> int:
        return len(self.offsets)

    def name(self, number: int) -> str:
        return f"Record {self.numbers[number]:,} of {self.path}"

    def checksums(self) -> np.ndarray:
        return self.crcs

    def centre(self, spare: int) -> int:
        return spare // 2

    def pixels(self, number: int, geometry: Geometry) -> np.ndarray:
        try:
            picture = images.as_stored(self._open(number), geometry.shape[0])
            pixels = self._scaled(channels_first(picture), geometry)
        except (ValueError, OSError) as error:
            raise DamagedImage(f"{self.name(number)}: {error}") from None
        if not self.mirror:
            return pixels
        # MXNet crops first, so an odd spare column is the last, and must be so after mirroring.
        spare = pixels.shape[2] - geometry.shape[2]
        return np.roll(pixels[..., ::-1], -(spare % 2), axis=2)

    def for_files(self, geometry: Geometry) -> Geometry:
        """Records are often packed with one shorter side, to which files must then be scaled."""
        sides = {min(shape[1:]) for shape in self.sampled_shapes}
        return (
            geometry if geometry.resize or len(sides) != 1 else replace(geometry, resize=min(sides))
        )

    @cached_property
    def sampled_shapes(self) -> list[Shape]:
        shapes: list[Shape] = []
        for number in np.unique(np.linspace(0, len(self) - 1, _SAMPLED).astype(int)):
            try:
                picture = self._open(number)
            except ValueError:
                continue  # it is reported when it is decoded
            shapes.append((1 if images.is_grey(picture) else 3, picture.height, picture.width))
        return shapes

    def content_of(self, number: int) -> bytes:
        """The bytes of an image's file."""
        with io.BytesIO(self.content) if self.content else self.path.open("rb") as file:
            file.seek(self.offsets[number])
            record = read_record(file) or b""
        if zlib.crc32(record) != self.crcs[number]:
            raise ValueError("it has changed since the file was opened")
        return unpack(record)[1]

    def _open(self, number: int) -> Picture:
        return images.open_picture(self.content_of(number))

    def _scaled(self, pixels: np.ndarray, geometry: Geometry) -> np.ndarray:
        _, height, width = geometry.shape
        if geometry.resize:
            pixels = stretched(pixels, geometry.resize, min(pixels.shape[1:]))
        if self.pad:
            margins = (0, 0), (self.pad, self.pad), (self.pad, self.pad)
            pixels = np.pad(pixels, margins, constant_values=self.fill_value)
        if pixels.shape[1] < height:
            pixels = stretched(pixels, height, pixels.shape[1])
        return stretched(pixels, width, pixels.shape[2]) if pixels.shape[2] < width else pixels


def scan(
    path: Path, index: Path | None = None, listing: Path | None = None, width: int | None = None
) -> tuple[RecordAlbum, np.ndarray]:
    """The records that `index` has, with `width` labels each. Those in `listing` replace the
    records' own. Sets of faces also have records of nothing but labels, which are left out."""
    listed = read_list(listing) if listing else None
    indexed = set(read_index(index).values()) if index else None
    offsets, crcs, labels = array.array("q"), array.array("I"), array.array("d")
    numbers, bare = array.array("q"), dict[int, str]()
    for number, (offset, record) in enumerate(_records(path)):
        with blaming(f"Record {number:,} of {path}"):
            header, image = unpack(record)
            if not image:
                bare[offset] = f"record {number:,}"
                continue
            if listed is not None and header.id not in listed:
                raise ValueError(f"{listing} has no line for its id, {header.id}")
            own = np.ravel(header.label if listed is None else listed[header.id]).tolist()
            if len(own) != (width := width or len(own)):
                raise ValueError(f"it has {len(own)} labels, but label_width is {width}")
            if not all(abs(label) < 1e38 for label in own):
                raise ValueError(f"its label {own} is not finite")
        if indexed is None or offset in indexed:
            offsets.append(offset)
            numbers.append(number)
            crcs.append(zlib.crc32(record))
            labels.extend(own)
    if indexed is not None and len(indexed - bare.keys()) != len(offsets):
        raise ValueError(f"{index} is not the index of {path}, or that is cut short")
    if not offsets:
        raise ValueError(f"{index or path} holds no records of images")
    rows = np.array(labels).reshape(len(offsets), -1)
    notes = [left_out("records without an image", list(bare.values()))] if bare else []
    if listed is None and abs(rows).max() >= _LARGEST_EXACT:
        notes.append(
            Caution(
                "Check the labels: a record holds them as float32, which rounds those above "
                f"{_LARGEST_EXACT:,}. A .lst file keeps them whole."
            )
        )
    album = RecordAlbum(path, np.array(offsets), np.array(crcs), np.array(numbers), tuple(notes))
    return album, rows[:, 0] if width == 1 else rows


def _records(path: Path) -> Iterator[tuple[int, bytes]]:
    with path.open("rb") as file:
        offset = 0
        while (record := read_record(file)) is not None:
            yield offset, record
            offset = file.tell()
