"""Random NDArrays: `nd.random`."""

from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.devices import Device
from workbench.backend.limits import require_room
from workbench.backend.randomness import shared_generator
from workbench.base.errors import raises_mxnet_errors
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray, invoke
from workbench.ops.distributions import check_integer_range
from workbench.ops.random import multinomial, normal_like, shuffle, uniform_like

__all__ = [
    "multinomial",
    "normal",
    "normal_like",
    "randint",
    "randn",
    "shuffle",
    "uniform",
    "uniform_like",
]


def uniform(
    low: float | NDArray = 0,
    high: float | NDArray = 1,
    shape: int | Shape = 1,
    dtype: Any = None,
    ctx: Device | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Values spread evenly from `low` to `high`.

    Args:
        low: The lower bound. It may be an array, if `high` is one too.
        high: The upper bound.
        shape: The sides of the result, or of what is drawn for each element of array parameters.
        dtype: Its dtype, by default float32.
        ctx: Its device, by default the current one.
        out: An array to fill, which gives the shape.
        name: Unused. It lets one call serve `nd` and `sym`.

    Examples:
        >>> wb.nd.random.uniform(-1, 1, shape=(2, 3)).shape
        (2, 3)
    """
    return _drawn("uniform", low, high, shape, dtype, ctx, out)


def normal(
    loc: float | NDArray = 0,
    scale: float | NDArray = 1,
    shape: int | Shape = 1,
    dtype: Any = None,
    ctx: Device | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Gaussian values.

    Args:
        loc: The mean. It may be an array, if `scale` is one too.
        scale: The standard deviation.
        shape: The sides of the result, or of what is drawn for each element of array parameters.
        dtype: Its dtype, by default float32.
        ctx: Its device, by default the current one.
        out: An array to fill, which gives the shape.
        name: Unused. It lets one call serve `nd` and `sym`.
    """
    return _drawn("normal", loc, scale, shape, dtype, ctx, out)


def randn(
    *shape: int,
    loc: float = 0,
    scale: float = 1,
    dtype: Any = None,
    ctx: Device | None = None,
    out: NDArray | None = None,
) -> NDArray:
    """Gaussian values, with each side as an argument.

    Args:
        *shape: The sides of the result.
        loc: The mean.
        scale: The standard deviation.
        dtype: Its dtype, by default float32.
        ctx: Its device, by default the current one.
        out: An array to fill.
    """
    return normal(loc, scale, shape, dtype, ctx, out)


@raises_mxnet_errors
def randint(
    low: int,
    high: int,
    shape: int | Shape = 1,
    dtype: Any = None,
    ctx: Device | None = None,
    out: NDArray | None = None,
    name: str | None = None,
) -> NDArray:
    """Whole numbers, all equally likely.

    Args:
        low: The smallest.
        high: The first that is too large.
        shape: The sides of the result.
        dtype: Its dtype, by default int32.
        ctx: Its device, by default the current one.
        out: An array to fill, which gives the shape.
        name: Unused. It lets one call serve `nd` and `sym`.
    """
    check_integer_range(low, high, dtype := np.dtype(dtype or np.int32))
    return _drawn("integers", low, high, shape, dtype, ctx, out)


@raises_mxnet_errors
def _drawn(
    distribution: str, first: Any, second: Any, shape: Any, dtype: Any, ctx: Any, out: Any
) -> NDArray:
    if isinstance(dtype, Device):  # the order of MXNet's `nd.uniform` and `nd.normal`
        dtype, ctx = ctx, dtype
    is_unset = isinstance(shape, int | None) and shape in (1, None)
    if isinstance(first, NDArray) or isinstance(second, NDArray):
        settings = {"shape": () if is_unset else shape, "dtype": dtype, "out": out}
        result: NDArray = invoke(f"_sample_{distribution}", first, second, **settings)
        return result
    sides = (
        out.shape if is_unset and out is not None else np.ravel(1 if is_unset else shape).tolist()
    )
    require_room(sides, np.float64)
    values = getattr(shared_generator(), distribution)(first, second, sides)
    return array(values, ctx, dtype) if out is None else array(values, ctx, out.dtype).copyto(out)
