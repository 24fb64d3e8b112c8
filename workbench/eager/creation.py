"""Making NDArrays."""

import math
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape, new_array
from workbench.backend.cuda_runtime import wait_for_all
from workbench.backend.devices import Device, as_device, library_for, using
from workbench.backend.limits import require_room
from workbench.backend.transfers import copy_to, write
from workbench.eager.ndarray import NDArray, unwrap


def array(source_array: Any, ctx: Device | None = None, dtype: Any = None) -> NDArray:
    """A copy of `source_array`: float32 unless it is an NDArray or `dtype` says otherwise."""
    device = as_device(ctx)
    if dtype is None:
        dtype = source_array.dtype if isinstance(source_array, NDArray) else np.float32
    values = copy_to(unwrap(source_array), device, dtype)
    return NDArray(values if values.ndim else values.reshape(1), device)


def zeros(shape: int | Shape, ctx: Device | None = None, dtype: Any = None) -> NDArray:
    """An array of zeros, float32 by default."""
    return full(shape, 0, ctx, dtype)


def ones(shape: int | Shape, ctx: Device | None = None, dtype: Any = None) -> NDArray:
    """An array of ones, float32 by default."""
    return full(shape, 1, ctx, dtype)


def full(shape: int | Shape, val: float, ctx: Device | None = None, dtype: Any = None) -> NDArray:
    """An array filled with `val`, float32 by default."""
    device, sides = as_device(ctx), np.broadcast_shapes(shape) or (1,)
    with using(device):
        values = new_array(library_for(device), sides, np.float32 if dtype is None else dtype)
    write(values, unwrap(val))
    return NDArray(values, device)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    *,
    ctx: Device | None = None,
    dtype: Any = None,
) -> NDArray:
    """Evenly spaced values, as from `range`; float32 by default."""
    start, stop = (0, start) if stop is None else (start, stop)
    require_room([max(0, math.ceil((stop - start) / step))], np.float64)
    step = int(step) if float(step).is_integer() else step  # floats would round large integers
    return array(np.arange(start, stop, step), ctx, dtype)


def waitall() -> None:
    """Wait for the work that the GPUs have queued. CPU calls finish before they return."""
    wait_for_all()
