"""Making NDArrays."""

import math
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape, new_array
from workbench.backend.cuda_runtime import wait_for_all
from workbench.backend.devices import Device, as_device, library_for, using
from workbench.backend.limits import require_room
from workbench.backend.transfers import copy_to, write
from workbench.base.errors import check_dense, raises_mxnet_errors
from workbench.base.settings import check_range
from workbench.eager.ndarray import NDArray, unwrap


def array(source_array: Any, ctx: Device | None = None, dtype: Any = None) -> NDArray:
    """A new array with a copy of some values.

    Args:
        source_array: Nested lists, a number, or an array of any library.
        ctx: Its device, by default the current one.
        dtype: Its dtype. By default that is float32, or an NDArray's own.

    Examples:
        >>> wb.nd.array([[1, 2], [3, 4]]).shape
        (2, 2)
    """
    device = as_device(ctx)
    if hasattr(source_array, "tocsr"):
        check_dense("csr")
    if dtype is None:
        dtype = source_array.dtype if isinstance(source_array, NDArray) else np.float32
    values = copy_to(unwrap(source_array), device, dtype)
    return NDArray(values if values.ndim else values.reshape(1), device)


def zeros(
    shape: int | Shape,
    ctx: Device | None = None,
    dtype: Any = None,
    stype: str | None = None,
    *,
    out: NDArray | None = None,
    name: str | None = None,
    **attributes: str,
) -> NDArray:
    """An array of zeros.

    Args:
        shape: Its sides.
        ctx: Its device, by default the current one.
        dtype: Its dtype, by default float32.
        stype: Only "default", since all arrays are dense.
        out: An array to write the result into.
        name: Unused. It lets one call serve `nd` and `sym`.
        **attributes: Likewise, such as `__layout__`.

    Examples:
        >>> wb.nd.zeros((1, 2)).tolist()
        [[0.0, 0.0]]
    """
    check_dense(stype)
    if unknown := [key for key in attributes if not key.startswith("__")]:
        raise TypeError(f"zeros has no argument {unknown[0]!r}")
    return full(shape, 0, ctx, dtype, out)


def ones(
    shape: int | Shape,
    ctx: Device | None = None,
    dtype: Any = None,
    *,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """An array of ones.

    Args:
        shape: Its sides.
        ctx: Its device, by default the current one.
        dtype: Its dtype, by default float32.
        out: An array to write the result into.
        name: Unused. It lets one call serve `nd` and `sym`.
    """
    return full(shape, 1, ctx, dtype, out)


@raises_mxnet_errors
def full(
    shape: int | Shape,
    val: float,
    ctx: Device | None = None,
    dtype: Any = None,
    out: NDArray | None = None,
) -> NDArray:
    """An array that holds one value everywhere.

    Args:
        shape: Its sides.
        val: The value.
        ctx: Its device, by default the current one.
        dtype: Its dtype, by default float32.
        out: An array to write the result into.
    """
    device, sides = as_device(ctx), np.broadcast_shapes(shape) or (1,)
    dtype = dtype if dtype is not None else np.float32 if out is None else out.dtype
    with using(device):
        values = new_array(library_for(device), sides, dtype)
    write(values, unwrap(val))
    return NDArray(values, device) if out is None else NDArray(values, device).copyto(out)


@raises_mxnet_errors
def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool | None = None,
    ctx: Device | None = None,
    dtype: Any = None,
) -> NDArray:
    """Evenly spaced values, as from `range`.

    Args:
        start: The first value, or without a `stop` the end of a range from 0.
        stop: The end, which is left out.
        step: The distance between two values.
        repeat: How often each value appears.
        infer_range: Only False, since nothing else could tell an array's length.
        ctx: Its device, by default the current one.
        dtype: Its dtype, by default float32.

    Examples:
        >>> wb.nd.arange(1, 3, repeat=2).tolist()
        [1.0, 1.0, 2.0, 2.0]
    """
    if infer_range or step == 0:
        raise ValueError("arange needs a step other than 0, and cannot take infer_range=True")
    check_range("repeat", repeat, at_least=1)
    start, stop = (0, start) if stop is None else (start, stop)
    require_room([max(0, math.ceil((stop - start) / step)), repeat], np.float64)
    step = int(step) if float(step).is_integer() else step  # floats would round large integers
    return array(np.arange(start, stop, step).repeat(repeat), ctx, dtype)


def waitall() -> None:
    """Wait for the work that the GPUs have queued. CPU calls finish before they return."""
    wait_for_all()
