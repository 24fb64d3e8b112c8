"""NumPy's `.npz` and `.npy`, without pickle."""

import io
import math
from pathlib import Path

import numpy as np
from numpy.lib import format as npy

from workbench.formats.archives import open_zip
from workbench.formats.damage import blaming, parsing


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """The arrays by name. That of a `.npy` file has the file's."""
    content, arrays = path.read_bytes(), {}
    with blaming(path):
        if content.startswith(npy.MAGIC_PREFIX):
            return {path.stem: _decode(content)}
        with open_zip(content, ".npz file") as archive:
            for member in archive.namelist():
                name = member.removesuffix(".npy")
                with blaming(f"array {name!r}"):
                    with parsing("array"):
                        stored = archive.read(member)
                    arrays[name] = _decode(stored)
    return arrays


def _decode(content: bytes) -> np.ndarray:
    file = io.BytesIO(content)
    with parsing("array"):
        is_old = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_old else npy.read_array_header_2_0
        shape, is_by_column, dtype = read_header(file)
    if dtype.hasobject:
        raise ValueError(
            "it holds pickled objects, which are never loaded. Save text with .astype(str)"
        )
    needed, present = math.prod(shape) * dtype.itemsize, len(content) - file.tell()
    if needed != present or min(shape, default=0) < 0:
        raise ValueError(f"its shape {shape} needs {needed:,} bytes, but it has {present:,}")
    values = np.frombuffer(content, dtype, offset=file.tell())
    values = values.reshape(shape, order="F" if is_by_column else "C")
    return values.astype(dtype.newbyteorder("="), copy=False)
