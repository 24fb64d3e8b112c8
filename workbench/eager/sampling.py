"""Random NDArrays: `nd.random`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.devices import Device
from workbench.backend.limits import require_room
from workbench.backend.randomness import shared_generator
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray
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
    low: float = 0,
    high: float = 1,
    shape: int | Shape = 1,
    dtype: Any = None,
    ctx: Device | None = None,
) -> NDArray:
    """Values spread evenly from `low` to `high`."""
    return array(_drawn(shared_generator().uniform, low, high, shape), ctx, dtype)


def normal(
    loc: float = 0,
    scale: float = 1,
    shape: int | Shape = 1,
    dtype: Any = None,
    ctx: Device | None = None,
) -> NDArray:
    """Gaussian values with mean `loc` and standard deviation `scale`."""
    return array(_drawn(shared_generator().normal, loc, scale, shape), ctx, dtype)


def randn(
    *shape: int, loc: float = 0, scale: float = 1, dtype: Any = None, ctx: Device | None = None
) -> NDArray:
    """The same as `normal`, with each side of the `shape` as an argument."""
    return normal(loc, scale, shape, dtype, ctx)


def randint(
    low: int, high: int, shape: int | Shape = 1, dtype: Any = None, ctx: Device | None = None
) -> NDArray:
    """Whole numbers from `low` to below `high`, all equally likely; int32 by default."""
    dtype = np.dtype(dtype or np.int32)
    if dtype.kind not in "iu":
        raise ValueError(f"randint needs a dtype of integers, not {dtype}")
    if not np.iinfo(dtype).min <= low < high <= np.iinfo(dtype).max + 1:
        raise ValueError(f"randint needs low below high, both within {dtype}, not {low} and {high}")
    return array(_drawn(shared_generator().integers, low, high, shape), ctx, dtype)


def _drawn(distribution: Callable[..., Any], first: float, second: float, shape: Any) -> Any:
    require_room(np.ravel(shape or ()).tolist(), np.float64)
    return distribution(first, second, shape)
