"""Random NDArrays: `nd.random`."""

from typing import Any

from workbench.backend.arrays import Shape
from workbench.backend.devices import Device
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
    return array(shared_generator().uniform(low, high, shape), ctx, dtype)


def normal(
    loc: float = 0,
    scale: float = 1,
    shape: int | Shape = 1,
    dtype: Any = None,
    ctx: Device | None = None,
) -> NDArray:
    """Gaussian values with mean `loc` and standard deviation `scale`."""
    return array(shared_generator().normal(loc, scale, shape), ctx, dtype)
