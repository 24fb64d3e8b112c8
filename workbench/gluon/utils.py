"""Sharing a batch among devices, and clipping gradients."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from workbench.backend.devices import Device
from workbench.base.notes import warn
from workbench.base.settings import check_range
from workbench.data.batches import even_sizes
from workbench.eager.creation import array
from workbench.eager.ndarray import NDArray, invoke
from workbench.eager.scopes import pause
from workbench.ops.operand import minimum
from workbench.ops.operator import axis_in

__all__ = ["clip_global_norm", "split_and_load", "split_data"]


def split_data(
    data: NDArray, num_slice: int, batch_axis: int = 0, even_split: bool = True
) -> list[NDArray]:
    """Cut a batch into parts, which along the first axis are views.

    Args:
        data: The batch.
        num_slice: The number of parts.
        batch_axis: The axis of its samples.
        even_split: Whether the parts must be of one size. Otherwise the first may be one longer
            than the rest, and there are never more parts than samples.
    """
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
    """Cut a batch into one part for each device, and put it there.

    Args:
        data: The batch, as an NDArray or a NumPy array.
        ctx_list: The devices.
        batch_axis, even_split: As for `split_data`.

    Examples:
        >>> parts = wb.gluon.utils.split_and_load(np.arange(4), [wb.cpu(0), wb.cpu(1)])
        >>> [part.tolist() for part in parts]
        [[0.0, 1.0], [2.0, 3.0]]
    """
    whole = data if isinstance(data, NDArray) else array(data)
    parts = split_data(whole, len(ctx_list), batch_axis, even_split)
    return [part.as_in_context(device) for part, device in zip(parts, ctx_list, strict=False)]


def clip_global_norm(
    arrays: Sequence[NDArray], max_norm: float, check_isfinite: bool = True
) -> Any:
    """Scale arrays in place by one factor, to limit the norm of all their values together.

    It returns the norm that they had.

    Args:
        arrays: Usually the gradients of all learned parameters.
        max_norm: The limit.
        check_isfinite: Whether to warn if the norm is not finite. Without that the result is an
            NDArray, so nothing waits for a GPU.
    """
    check_range("max_norm", max_norm, at_least=0)
    if not (arrays := list(arrays)):
        raise ValueError("clip_global_norm needs at least one array")
    with pause():
        home = arrays[0].context
        norms = [a.astype(np.float64).norm().as_in_context(home) for a in arrays]
        total = invoke("concat", *norms, dim=0).norm()
        factor = minimum(max_norm / (total + 1e-8), 1)
        for values in arrays:
            values *= factor.as_in_context(values.context)
        total = total.astype(np.result_type(arrays[0].dtype, np.float32))
    if not check_isfinite:
        return total
    if not np.isfinite(norm := total.asscalar()):
        warn(f"The norm of the arrays is {norm}, so clipping cannot mend them")
    return norm
