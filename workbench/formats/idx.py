"""IDX, the format of MNIST: a big-endian header and one array, plain or gzipped."""

import gzip
import math
import struct
import zlib
from io import BufferedIOBase
from pathlib import Path

import numpy as np

from workbench.base.files import PathLike
from workbench.formats.archives import GZIP_MAGIC
from workbench.formats.limits import check_unpacked

_DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_MOST_AXES = 8
_CHUNK = 1 << 22


def read_idx(path: PathLike) -> np.ndarray:
    """Read an IDX file. Compression is recognised by content, whatever the name."""
    with Path(path).open("rb") as raw:
        try:
            if raw.peek(2).startswith(GZIP_MAGIC):
                return _parse(gzip.GzipFile(fileobj=raw), Path(path).stat().st_size)
            return _parse(raw, None)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(f"{path} is a damaged or incomplete gzip file: {error}") from None
        except ValueError as error:
            raise ValueError(f"{path} is not a usable IDX file: {error}") from None


def encode_idx(array: np.ndarray) -> bytes:
    """The IDX form of an array of bytes."""
    header = struct.pack(f">HBB{array.ndim}I", 0, 0x08, array.ndim, *array.shape)
    return header + array.astype(np.uint8, casting="safe").tobytes()


def _parse(file: BufferedIOBase, packed_bytes: int | None) -> np.ndarray:
    magic = _read(file, 4, "magic number")
    if magic[:2] != b"\0\0" or magic[2] not in _DTYPES or not 0 < magic[3] <= _MOST_AXES:
        raise ValueError(f"it starts with the bytes {magic.hex(' ')}, where 00 00 08 03 is usual")
    shape = struct.unpack(f">{magic[3]}I", _read(file, 4 * magic[3], "shape"))
    dtype = np.dtype(_DTYPES[magic[2]])
    size = math.prod(shape) * dtype.itemsize
    if packed_bytes is not None:
        check_unpacked(size, packed_bytes)
    content = _read(file, size, f"array of shape {shape}")
    if file.read(1):
        raise ValueError(f"it holds more than the array of shape {shape} that its header declares")
    return np.frombuffer(content, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)


def _read(file: BufferedIOBase, size: int, what: str) -> bytearray:
    content = bytearray()
    while len(content) < size:  # in chunks, so that a false header cannot claim memory
        chunk = file.read(min(_CHUNK, size - len(content)))
        if not chunk:
            raise ValueError(f"its {what} needs {size:,} bytes, but only {len(content):,} remain")
        content += chunk
    return content
