"""Making NDArrays."""

from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.devices import Device, as_device, library_for
from workbench.eager.ndarray import NDArray, unwrap


def array(source_array: Any, ctx: Device | None = None, dtype: Any = None) -> NDArray:
    """A copy of `source_array`: float32 unless it is an NDArray or `dtype` says otherwise."""
    device = as_device(ctx)
    if dtype is None:
        dtype = source_array.dtype if isinstance(source_array, NDArray) else np.float32
    values = library_for(device).array(unwrap(source_array), dtype, order="C", ndmin=1)
    return NDArray(values, device)


def zeros(shape: int | Shape, ctx: Device | None = None, dtype: Any = None) -> NDArray:
    """An array of zeros, float32 by default."""
    return full(shape, 0, ctx, dtype)


def ones(shape: int | Shape, ctx: Device | None = None, dtype: Any = None) -> NDArray:
    """An array of ones, float32 by default."""
    return full(shape, 1, ctx, dtype)


def full(shape: int | Shape, val: float, ctx: Device | None = None, dtype: Any = None) -> NDArray:
    """An array filled with `val`, float32 by default."""
    return array(np.broadcast_to(val, shape), ctx, dtype)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    *,
    ctx: Device | None = None,
    dtype: Any = None,
) -> NDArray:
    """Evenly spaced values, as from `range`; float32 by default."""
    return array(np.arange(start, stop, step), ctx, dtype)


def waitall() -> None:
    """Wait for pending work. CPU calls finish before they return, so there never is any."""
