"""safetensors files from anywhere, which may hold types that NumPy lacks."""

import json
from collections.abc import Mapping

import numpy as np
import safetensors.numpy

from workbench.formats.damage import parsing
from workbench.formats.params import from_bfloat16

_DTYPES = {
    **{f"F{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)},
    **{f"{kind}{bits}": f"<{kind.lower()}{bits // 8}" for kind in "IU" for bits in (8, 16, 32, 64)},
    "BOOL": "?",
    "BF16": "<u2",
}


def is_safetensors(content: bytes) -> bool:
    return content[8:9] == b"{"


def encode_tensors(arrays: Mapping[str, np.ndarray], metadata: Mapping[str, str]) -> bytes:
    # The library silently scrambles an array that is not contiguous.
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return safetensors.numpy.save(contiguous, dict(metadata))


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
