"""MXNet's RecordIO: `.rec` chunks, the header of an image record, and `.idx` and `.lst` lines."""

import io
import os
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from workbench.formats.text import read_lines

_MAGIC = struct.pack("<I", 0xCED7230A)
_LENGTH_BITS = 29
_WHOLE, _FIRST, _MIDDLE, _LAST = range(4)
_HEADER = struct.Struct("<IfQQ")


class IRHeader(NamedTuple):
    """What comes before the image in a record.

    Args:
        flag: The number of labels, or 0 for one alone. `pack` sets it.
        label: A number, or an array of numbers.
        id: The image's number, as in a `.lst` file.
        id2: A second number, which is usually 0.
    """

    flag: int
    label: Any
    id: int
    id2: int


def encode_record(record: bytes) -> bytes:
    """A record is cut wherever it holds the magic number at a multiple of four bytes."""
    if len(record) >> _LENGTH_BITS:
        raise ValueError(f"A record must be under 512 MiB, but this has {len(record):,} bytes")
    words = np.frombuffer(record, "V4", len(record) // 4)
    cuts = (4 * np.flatnonzero(words == np.void(_MAGIC))).tolist()
    starts, ends = [0, *(cut + 4 for cut in cuts)], [*cuts, len(record)]
    flags = [_FIRST, *[_MIDDLE] * (len(cuts) - 1), _LAST] if cuts else [_WHOLE]
    return b"".join(
        _MAGIC
        + struct.pack("<I", flag << _LENGTH_BITS | end - start)
        + record[start:end]
        + bytes(-(end - start) % 4)
        for flag, start, end in zip(flags, starts, ends, strict=True)
    )


def read_record(file: BinaryIO) -> bytes | None:
    """The record that starts here, or None at the end of the file."""
    start, parts = file.tell(), list[bytes]()
    while (opening := file.read(8)) or parts:
        flag, length = divmod(int.from_bytes(opening[4:], "little"), 1 << _LENGTH_BITS)
        expected = (_MIDDLE, _LAST) if parts else (_WHOLE, _FIRST)
        if len(opening) < 8 or opening[:4] != _MAGIC or flag not in expected:
            raise ValueError(f"{file.name} has no intact record at byte {start:,}")
        if length > _size(file) - file.tell():
            raise ValueError(f"{file.name} is cut short in the record at byte {start:,}")
        parts.append(file.read(length + -length % 4)[:length])
        if flag in (_WHOLE, _LAST):
            return _MAGIC.join(parts)
    return None


def _size(file: BinaryIO) -> int:
    if isinstance(file, io.BytesIO):
        return len(file.getvalue())  # which copies nothing, as it is never written to
    return os.fstat(file.fileno()).st_size


def pack(header: IRHeader, s: bytes) -> bytes:
    """Make an image record.

    Args:
        header: Its `IRHeader`, with the label.
        s: The bytes of the image's file.
    """
    _, label, number, second_number = header
    if np.ndim(label) == 0:
        return _HEADER.pack(0, label, number, second_number) + s
    labels = np.asarray(label, "<f4")
    return _HEADER.pack(labels.size, 0, number, second_number) + labels.tobytes() + s


def unpack(s: bytes) -> tuple[IRHeader, bytes]:
    """The header of an image record, and the bytes of its image's file.

    Args:
        s: The record.
    """
    end = _HEADER.size + 4 * int.from_bytes(s[:4], "little")
    if len(s) < end:
        raise ValueError(f"A record of {len(s)} bytes is too short for its header and labels")
    header = IRHeader(*_HEADER.unpack_from(s))
    if header.flag:
        header = header._replace(label=np.frombuffer(s, "<f4", header.flag, _HEADER.size))
    return header, s[end:]


def read_index(path: Path) -> dict[str, int]:
    """Each key with the offset of its record."""
    offsets = {}
    for number, fields in _lines(path):
        if len(fields) != 2 or not fields[1].strip().isdecimal():
            raise ValueError(f"Line {number} of {path} is not a key, a tab and an offset")
        offsets[fields[0]] = int(fields[1])
    return offsets


class Listed(NamedTuple):
    """One line of a `.lst` file."""

    line: int
    id: int
    labels: list[float]
    file: str


def read_listed(path: Path) -> Iterator[Listed]:
    for number, fields in _lines(path):
        try:
            key, first, *more, file = fields
            listed = Listed(number, int(key), [float(label) for label in (first, *more)], file)
        except ValueError:
            raise ValueError(
                f"Line {number} of {path} is not an id, labels and a path, between tabs"
            ) from None
        yield listed


def read_list(path: Path) -> dict[int, list[float]]:
    """Each image's id with its labels."""
    labels: dict[int, list[float]] = {}
    for number, image, values, _ in read_listed(path):
        if labels.setdefault(image, values) != values:
            raise ValueError(f"Line {number} of {path} gives the id {image} other labels again")
    return labels


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    lines = enumerate(read_lines(path), 1)
    return ((number, line.rstrip().split("\t")) for number, line in lines if line.strip())
