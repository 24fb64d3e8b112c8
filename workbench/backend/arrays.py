"""Array helpers that work on every device."""

import math
import sys
from typing import Any

Array = Any
"""An array of any device's array library."""

Shape = tuple[int, ...]


def library_of(array: Array) -> Any:
    """The NumPy-like module that `array` belongs to, by convention called `xp`."""
    return sys.modules[type(array).__module__.partition(".")[0]]


def is_on_gpu(values: Any) -> bool:
    return hasattr(type(values), "__cuda_array_interface__")


def lay_out(flat: Array, shape: Shape) -> Array:
    """View the start of `flat` as `shape`, storing images channels-last.

    The view keeps MXNet's (N, C, H, W) indices; only its strides differ. Array code is
    therefore correct for both layouts, and tuned kernels read the layout from the strides.
    """
    flat = flat[: math.prod(shape)]
    if len(shape) != 4:
        return flat.reshape(shape)
    n, c, h, w = shape
    return flat.reshape(n, h, w, c).transpose(0, 3, 1, 2)
