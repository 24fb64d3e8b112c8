"""Sharing an array's memory with another library."""

from typing import Any

import numpy as np

from workbench import nd
from workbench.backend.devices import cpu
from workbench.compat.namespaces import add, adds_to
from workbench.eager.ndarray import NDArray

_DLPACK_CPU = 1, 0


class _Capsule:
    """NumPy takes a capsule only from an object that offers it."""

    def __init__(self, capsule: Any) -> None:
        self._capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self._capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return _DLPACK_CPU


@adds_to(nd)
def from_numpy(ndarray: np.ndarray, zero_copy: bool = True) -> NDArray:
    """An array with the values and the dtype of a NumPy array.

    Args:
        ndarray: The NumPy array, in row order.
        zero_copy: Whether the two share their memory. As in MXNet, the NumPy array then becomes
            read-only.
    """
    if not zero_copy:
        return nd.array(ndarray, cpu(), ndarray.dtype)
    if not ndarray.flags.c_contiguous:
        raise ValueError("from_numpy can only share an array in row order; give zero_copy=False")
    shared = ndarray.reshape(ndarray.shape or 1)
    ndarray.flags.writeable = False
    return NDArray(shared, cpu())


@adds_to(nd)
def from_dlpack(dlpack: Any) -> NDArray:
    """An array that shares the memory of another library's tensor on the CPU.

    Args:
        dlpack: The tensor, or a DLPack capsule of it.
    """
    offer: Any = dlpack if hasattr(dlpack, "__dlpack__") else _Capsule(dlpack)
    return NDArray(np.atleast_1d(np.from_dlpack(offer)), cpu())


def to_dlpack(data: NDArray) -> Any:
    """A DLPack capsule, through which another library can share the array's memory.

    Args:
        data: The array.
    """
    return data.__dlpack__()


for _target in (nd, NDArray):
    add(_target, to_dlpack_for_read=to_dlpack, to_dlpack_for_write=to_dlpack)
