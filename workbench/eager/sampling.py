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

__all__ = ["normal", "uniform"]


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


def _drawn(distribution: Callable[..., Any], first: float, second: float, shape: Any) -> Any:
    require_room(np.ravel(shape or ()).tolist(), np.float64)
    return distribution(first, second, shape)
