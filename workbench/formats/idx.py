"""IDX, the format of MNIST: a big-endian header and one array, plain or compressed."""

import math
import struct
from pathlib import Path

import numpy as np

from workbench.base.files import PathLike
from workbench.formats.archives import unpacked
from workbench.formats.damage import blaming

_DTYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_MOST_AXES = 8


def read_idx(path: PathLike) -> np.ndarray:
    with blaming(f"{path} is not a usable IDX file"):
        return _decode(unpacked(Path(path).read_bytes()))


def encode_idx(array: np.ndarray) -> bytes:
    """The IDX form of an array of bytes."""
    header = struct.pack(f">HBB{array.ndim}I", 0, 0x08, array.ndim, *array.shape)
    return header + array.astype(np.uint8, casting="safe").tobytes()


def _decode(content: bytes) -> np.ndarray:
    magic = content[:4].ljust(4, b"\0")
    if magic[:2] != b"\0\0" or magic[2] not in _DTYPES or not 0 < magic[3] <= _MOST_AXES:
        raise ValueError(f"it starts with the bytes {magic.hex(' ')}, where 00 00 08 03 is usual")
    if len(content) < (start := 4 + 4 * magic[3]):
        raise ValueError("it ends within its header")
    shape, dtype = struct.unpack_from(f">{magic[3]}I", content, 4), np.dtype(_DTYPES[magic[2]])
    needed, present = math.prod(shape) * dtype.itemsize, len(content) - start
    if present < needed:
        raise ValueError(f"its shape {shape} needs {needed:,} bytes, but only {present:,} remain")
    if present > needed:
        raise ValueError(f"it holds more than the array of shape {shape} that its header declares")
    values = np.frombuffer(content, dtype, offset=start).reshape(shape)
    return values.astype(dtype.newbyteorder("="), copy=False)
