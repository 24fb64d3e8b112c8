"""An object's attributes as JSON and arrays, so that any metric or optimizer can resume."""

import contextlib
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np

from workbench.backend.devices import cpu
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray

Arrays = dict[str, np.ndarray]

_COLLECTIONS: dict[str, Any] = {"list": list, "tuple": tuple, "set": set}
_MAPPINGS: dict[str, Any] = {"dict": dict, "Counter": Counter}


def freeze(owner: object, arrays: Arrays) -> dict[str, Any]:
    """Attributes that are not numbers, text, arrays or collections of them are left out."""
    frozen = {}
    for name, value in vars(owner).items():
        with contextlib.suppress(TypeError):
            frozen[name] = encode(value, arrays)
    frozen.pop("_arguments", None)
    return frozen


def thaw(frozen: Mapping[str, Any], arrays: Arrays) -> dict[str, Any]:
    return {name: decode(value, arrays) for name, value in frozen.items()}


def encode(value: Any, arrays: Arrays) -> Any:
    """As JSON, which refers to what it adds to `arrays`."""
    kind = type(value).__name__
    is_array = isinstance(value, np.ndarray | np.generic | NDArray)
    if is_array and np.dtype(value.dtype).kind in "biuf":
        arrays[str(len(arrays))] = np.array(value, order="C")
        return ["scalar" if isinstance(value, np.generic) else kind, str(len(arrays) - 1)]
    if kind in _COLLECTIONS:
        return [kind, [encode(item, arrays) for item in value]]
    if kind in _MAPPINGS:
        return [kind, encode(list(value.items()), arrays)]
    if isinstance(value, int | float | str | None):
        return value
    raise TypeError(f"A {kind} cannot be stored")


def decode(value: Any, arrays: Arrays) -> Any:
    if not isinstance(value, list):
        return value
    kind, content = value
    if kind in _COLLECTIONS:
        return _COLLECTIONS[kind](decode(item, arrays) for item in content)
    if kind in _MAPPINGS:
        return _MAPPINGS[kind](dict(decode(content, arrays)))
    values = arrays[content].copy()
    if kind == "NDArray":
        return array(values, cpu(), values.dtype)
    return values[()] if kind == "scalar" else values
