"""Array helpers that work on every device."""

import math
import sys
from typing import Any

import numpy as np

from workbench.backend.cuda_runtime import is_cupys
from workbench.backend.limits import require_room

Array = Any
"""An array of any device's array library."""

Shape = tuple[int, ...]


def library_of(array: Array) -> Any:
    """The NumPy-like module that `array` belongs to, by convention called `xp`."""
    return sys.modules[type(array).__module__.partition(".")[0]]


def is_on_gpu(values: Any) -> bool:
    """CUDA's interface alone does not tell: PyTorch's tensors have it on the CPU too."""
    kind = type(values)
    return kind is not np.ndarray and hasattr(kind, "__cuda_array_interface__") and is_cupys(values)


def new_array(xp: Any, shape: Shape, dtype: Any) -> Array:
    """`xp.empty`, for a shape that a user chose. A GPU refuses by itself what does not fit."""
    if xp is np:
        require_room(shape, dtype)
    return xp.empty(shape, dtype)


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
