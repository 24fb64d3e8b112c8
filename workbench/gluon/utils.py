"""Sharing a batch among devices."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from workbench.backend.devices import Device
from workbench.data.batches import even_sizes
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray
from workbench.ops.operator import axis_in

__all__ = ["split_and_load", "split_data"]


def split_data(
    data: NDArray, num_slice: int, batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """`num_slice` parts, which along the first axis are views. Without `even_split`, the first
    may be one longer than the rest, and there are never more parts than samples."""
    axis = axis_in(data.shape, batch_axis)
    if even_split and data.shape[axis] % num_slice:
        raise ValueError(
            f"{data.shape[axis]} samples do not split evenly into {num_slice} parts; "
            "pass even_split=False"
        )
    edges = accumulate(even_sizes(data.shape[axis], num_slice), initial=0)
    return [data[(slice(None),) * axis + (slice(*part),)] for part in pairwise(edges)]


def split_and_load(
    data: Any, ctx_list: Sequence[Device], batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """One part of `data` on each device."""
    whole = data if isinstance(data, NDArray) else array(data)
    parts = split_data(whole, len(ctx_list), batch_axis, even_split)
    return [part.as_in_context(device) for part, device in zip(parts, ctx_list, strict=False)]
