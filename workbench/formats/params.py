"""MXNet's `.params`: a list of arrays, with a name for each or for none."""

import math
import struct
from collections import Counter
from collections.abc import Sequence

import numpy as np

from workbench.formats.damage import blaming

_FILE_MAGIC = 0x112
_V1, _V2, _V3 = 0xF993FAC8, 0xF993FAC9, 0xF993FACA
_MOST_AXES = 32
DTYPES = [
    np.dtype(code)
    for code in ("<f4", "<f8", "<f2", "u1", "<i4", "i1", "<i8", "?", "<i2", "<u2", "<u4", "<u8")
]
"""In the order of MXNet's numbers for them."""
_BFLOAT16 = 12


def encode_params(arrays: Sequence[np.ndarray], names: Sequence[str]) -> bytes:
    """In the V2 layout, which has no scalars: they get shape (1,)."""
    parts = [struct.pack("<3Q", _FILE_MAGIC, 0, len(arrays))]
    for array in map(np.atleast_1d, arrays):
        dtype = array.dtype.newbyteorder("<")
        if dtype not in DTYPES:
            raise ValueError(f"A .params file cannot hold {array.dtype}")
        header = _V2, 0, array.ndim, *array.shape, 1, 0, DTYPES.index(dtype)
        parts += struct.pack(f"<I2i{array.ndim}q3i", *header), array.astype(dtype).tobytes()
    parts.append(struct.pack("<Q", len(names)))
    for name in map(str.encode, names):
        parts += struct.pack("<Q", len(name)), name
    return b"".join(parts)


def decode_params(content: bytes) -> tuple[list[np.ndarray], list[str]]:
    """Read-only arrays, in any of the four layouts, and their names."""
    if content.startswith(b"PK"):
        raise ValueError(
            "this is a zip archive. Read MXNet 2's .npz with numpy.load; PyTorch's files are "
            "pickles, which are never loaded, so save those as safetensors"
        )
    reader = _Reader(content)
    if len(content) < 8 or reader.numbers("Q") != (_FILE_MAGIC,):
        raise ValueError("this is not an MXNet .params file")
    _, count = reader.numbers("2Q")
    arrays = []
    for number in range(count):
        with blaming(f"array {number + 1:,} of {count:,}"):
            arrays.append(_read_array(reader))
    (named,) = reader.numbers("Q")
    if named not in (0, count):
        raise ValueError(f"it has {named} names for {count} arrays")
    try:
        names = [bytes(reader.take(*reader.numbers("Q"))).decode() for _ in range(named)]
    except UnicodeDecodeError:
        raise ValueError("the name of an array is not UTF-8 text") from None
    if len(set(names)) != len(names):
        raise ValueError(f"two arrays are named {Counter(names).most_common(1)[0][0]!r}")
    return arrays, names


def bare_name(name: str) -> str:
    """Without the "arg:" or "aux:" that a checkpoint puts in front."""
    return name[4:] if name.startswith(("arg:", "aux:")) else name


def from_bfloat16(bits: np.ndarray) -> np.ndarray:
    return np.asarray(bits.astype(np.uint32) << 16).view(np.float32)


class _Reader:
    def __init__(self, content: bytes) -> None:
        self._rest = memoryview(content)

    def take(self, size: int) -> memoryview:
        if size > len(self._rest):
            raise ValueError(
                f"the file is cut short or damaged: {size:,} bytes are needed, "
                f"but {len(self._rest):,} remain"
            )
        taken, self._rest = self._rest[:size], self._rest[size:]
        return taken

    def numbers(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(f"<{layout}", self.take(struct.calcsize(f"<{layout}")))


def _read_array(reader: _Reader) -> np.ndarray:
    (layout,) = reader.numbers("I")
    if layout in (_V2, _V3) and reader.numbers("i") != (0,):
        raise ValueError("it holds a sparse array, which is not supported")
    is_oldest = layout not in (_V1, _V2, _V3)
    (rank,) = (layout,) if is_oldest else reader.numbers("i")
    if rank == (-1 if layout == _V3 else 0):  # a placeholder, with nothing more
        return np.zeros(0, np.float32)
    if not 0 <= rank <= _MOST_AXES:
        raise ValueError(f"the file is damaged: an array claims {rank} axes")
    shape = reader.numbers(f"{rank}{'I' if is_oldest else 'q'}")
    *_, code = reader.numbers("3i")
    if min(shape, default=0) < 0 or not 0 <= code <= _BFLOAT16:
        raise ValueError(f"the file is damaged: an array claims shape {shape} and type {code}")
    dtype = np.dtype("<u2") if code == _BFLOAT16 else DTYPES[code]
    values = np.frombuffer(reader.take(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)
    return from_bfloat16(values) if code == _BFLOAT16 else values
