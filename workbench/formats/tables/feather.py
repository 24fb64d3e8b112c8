"""Feather, which is Arrow's own file."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from workbench.formats.damage import parsing
from workbench.formats.dialect import Dialect
from workbench.formats.limits import MOST_CELLS, check_count, check_unpacked
from workbench.formats.tables.buffers import arrow_copy
from workbench.formats.tables.frames import from_frame
from workbench.formats.tables.table import Table

FEATHER_MAGIC = b"ARROW1"

_KIND = "Feather file"
# Fields, numbered as in Arrow's File.fbs and Message.fbs.
_DICTIONARIES, _BATCHES, _HEADER, _DICTIONARY_DATA, _BUFFERS, _COMPRESSION = 2, 3, 2, 1, 2, 3


def read_feather(content: bytes, dialect: Dialect) -> Table:
    with parsing(_KIND):
        file = pa.ipc.open_file(pa.BufferReader(arrow_copy(content)))
        size = sum(_unpacked_sizes(content))
    check_unpacked(size, len(content))
    with parsing(_KIND):
        table = file.read_all()
        table.validate(full=True)
    check_count(len(table) * table.num_columns, MOST_CELLS, "cells")
    return from_frame(table, dialect)


def _unpacked_sizes(content: bytes) -> Iterator[int]:
    """Arrow takes as much memory as each compressed buffer declares, and cannot be asked first."""
    end = len(content) - len(FEATHER_MAGIC) - 4
    footer = _Record(content, end - _number(content, "<i", end)).followed()
    for kind in _DICTIONARIES, _BATCHES:
        for start, header_bytes in footer.structs(kind, "<qi12x"):
            prefix = 8 if _number(content, "<i", start) == -1 else 4
            batch = _Record(content, start + prefix).followed().child(_HEADER)
            batch = batch.child(_DICTIONARY_DATA) if kind == _DICTIONARIES else batch
            if batch.offset(_COMPRESSION):
                places = (offset for offset, size in batch.structs(_BUFFERS, "<qq") if size)
                yield from (abs(_number(content, "<q", start + header_bytes + p)) for p in places)


class _Record(NamedTuple):
    """A table of FlatBuffers."""

    content: bytes
    start: int

    def followed(self) -> "_Record":
        """What the pointer at `start` leads to."""
        return self._replace(start=self.start + _number(self.content, "<I", self.start))

    def offset(self, field: int) -> int:
        """0 if the field is absent."""
        offsets = self.start - _number(self.content, "<i", self.start)
        is_listed = 4 + 2 * field < _number(self.content, "<H", offsets)
        return _number(self.content, "<H", offsets + 4 + 2 * field) if is_listed else 0

    def child(self, field: int) -> "_Record":
        return self._replace(start=self.start + self.offset(field)).followed()

    def structs(self, field: int, layout: str) -> Iterator[tuple[int, ...]]:
        if self.offset(field):
            start = self.child(field).start
            size = _number(self.content, "<I", start) * struct.calcsize(layout)
            yield from struct.iter_unpack(layout, self.content[start + 4 : start + 4 + size])


def _number(content: bytes, layout: str, start: int) -> int:
    return int(struct.unpack_from(layout, content, start)[0])
