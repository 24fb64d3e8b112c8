"""safetensors files from anywhere, which may hold types that NumPy lacks."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import safetensors

from workbench.formats.damage import parsing
from workbench.formats.params import from_bfloat16

_DTYPES = {
    **{f"F{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)},
    **{f"{kind}{bits}": f"<{kind.lower()}{bits // 8}" for kind in "IU" for bits in (8, 16, 32, 64)},
    "BOOL": "?",
    "BF16": "<u2",
}
_KINDS = {np.dtype(dtype): kind for kind, dtype in _DTYPES.items() if kind != "BF16"}


def is_safetensors(content: bytes) -> bool:
    return content[8:9] == b"{"


def tensor_file_pieces(
    arrays: Mapping[str, np.ndarray], metadata: Mapping[str, str]
) -> Iterator[bytes | memoryview]:
    """A file's bytes, with no copy of a contiguous array.

    The library would build the file in memory twice over, or else hide why writing it failed.
    """
    header: dict[str, Any] = {"__metadata__": dict(metadata)}
    widest_first = sorted(arrays.items(), key=lambda item: (-item[1].itemsize, item[0]))
    end = 0
    for name, array in widest_first:  # that order keeps each aligned
        if array.dtype not in _KINDS:
            raise ValueError(f"array {name!r} has the type {array.dtype}, which cannot be stored")
        start, end = end, end + array.nbytes
        header[name] = {
            "dtype": _KINDS[array.dtype],
            "shape": array.shape,
            "data_offsets": (start, end),
        }
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    yield len(text).to_bytes(8, "little") + text
    for _, array in widest_first:
        yield array.ravel().view(np.uint8).data


def encode_tensors(arrays: Mapping[str, np.ndarray], metadata: Mapping[str, str]) -> bytes:
    return b"".join(tensor_file_pieces(arrays, metadata))


def decode_tensors(content: bytes) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The arrays by name, and the metadata."""
    with parsing("safetensors file"):
        tensors = safetensors.deserialize(content)  # type: ignore[no-untyped-call]
        header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    arrays = {}
    for name, tensor in sorted(tensors, key=lambda entry: entry[0]):
        if (kind := tensor["dtype"]) not in _DTYPES:
            raise ValueError(f"array {name!r} has the type {kind}, which is not supported")
        values = np.frombuffer(tensor["data"], _DTYPES[kind]).reshape(tensor["shape"])
        arrays[name] = from_bfloat16(values) if kind == "BF16" else values
    return arrays, header.get("__metadata__") or {}
