"""What a loop logs, from whichever library, as numbers and NumPy arrays."""

import math
from typing import Any

import numpy as np

from workbench.backend.transfers import to_host
from workbench.eager.ndarray import NDArray, unwrap

_NUMBERS = int, float, np.floating, np.integer


def is_tensor(value: Any) -> bool:
    """Whether it is one of PyTorch's."""
    return hasattr(value, "is_floating_point")


def as_array(value: Any) -> Any:
    """Something that has a shape and can be sliced, on whichever device it is."""
    if isinstance(value, NDArray):
        return unwrap(value)
    if is_tensor(value):
        return value.detach()
    return value if hasattr(value, "ndim") else np.asarray(value)


def as_numpy(value: Any) -> np.ndarray:
    """It may share their memory. Short floats such as bfloat16 are widened, which is exact."""
    if not is_tensor(array := as_array(value)):
        return to_host(array)
    is_short = array.is_floating_point() and array.element_size() < 4
    return np.asarray((array.float() if is_short else array).cpu().numpy())


def as_number(name: str, value: Any) -> float | None:
    """The mean of a batch, and None for a picture. A loss is never one, whatever its shape."""
    if isinstance(value, _NUMBERS):
        return float(value)
    array = unwrap(value) if isinstance(value, NDArray) else value
    if type(array) is not np.ndarray:
        if is_tensor(array) and array.numel() == 1:
            return float(array.item())
        array = as_array(array)
    if array.ndim > 1 and sum(side > 1 for side in array.shape) > 1 and "loss" not in name:
        return None
    numbers = array if type(array) is np.ndarray else as_numpy(array)
    if numbers.dtype.kind not in "biuf":
        raise TypeError(
            f"{name} must be a number, a batch of numbers or a picture, not {value!r:.60}"
        )
    if numbers.size == 1:
        return float(numbers.item())
    return float(np.add.reduce(numbers.astype(float), None)) / (numbers.size or math.nan)
