"""Moving values between the host and the devices. Nothing else crosses that line."""

from typing import Any

import numpy as np

from workbench.backend.arrays import Array, is_on_gpu
from workbench.backend.cuda_runtime import cupy
from workbench.backend.devices import Device, device_of, library_for, using
from workbench.backend.limits import require_room

_MOST_PINNED_BYTES = 1 << 28


def to_host(values: Any) -> np.ndarray:
    """Not copied if they are there already. From a GPU, this waits for all its work so far."""
    if not is_on_gpu(values):
        return np.asarray(_for_numpy(values))
    with using(device_of(values)):
        return np.asarray(values.get())


def to_device(values: Any, device: Device) -> Array:
    """Not copied if they are there already."""
    if device.device_type == "cpu":
        return to_host(values)
    return values if device_of(values) == device else copy_to(values, device)


def copy_to(values: Any, device: Device, dtype: Any = None) -> Array:
    """A new array in row order."""
    xp = library_for(device)
    if xp is np:
        values = to_host(values) if is_on_gpu(values) else _for_numpy(values)
        if isinstance(values, np.ndarray):  # a view, or a mapped file, may be of any size
            require_room(values.shape, values.dtype if dtype is None else dtype)
        return np.array(values, dtype, order="C")
    with using(device):
        if not is_on_gpu(values):
            return _upload(np.asarray(_for_numpy(values), dtype, order="C"))
        is_near = device_of(values) == device
        source = values if is_near else _from_peer(values, device)
        return source.astype(dtype or source.dtype, order="C", copy=is_near)


def write(target: Array, values: Any, key: Any = ...) -> None:
    """`target[key] = values`, wherever each of them is."""
    if type(target) is np.ndarray and type(values) in (np.ndarray, int):  # the quick way
        target[key] = values
        return
    device = device_of(target)
    with using(device):
        target[key] = beside(values, device)


def beside(values: Any, device: Device) -> Any:
    """As an operand for arrays on `device`. A number needs no moving."""
    return values if isinstance(values, int | float | np.generic) else to_device(values, device)


def _for_numpy(values: Any) -> Any:
    """Another library's tensor becomes an array. Numbers and lists stay, as they have no dtype."""
    if isinstance(values, np.ndarray):
        return values
    if getattr(values, "requires_grad", False):
        values = values.detach()
    if hasattr(values, "__array__"):
        return np.asarray(values)
    return np.from_dlpack(values) if hasattr(values, "__dlpack__") else values


def _upload(values: np.ndarray) -> Array:
    if values.nbytes <= _MOST_PINNED_BYTES:
        return cupy().array(values)  # through a pinned copy, without waiting for the GPU
    array = cupy().empty(values.shape, values.dtype)
    array.set(values)
    return array


def _from_peer(source: Array, device: Device) -> Array:
    """Unlike CuPy's own copies, memcpyPeer keeps its place in the work of both GPUs."""
    origin = device_of(source)
    with using(origin):
        source = source.astype(source.dtype, order="C", copy=False)
    array = cupy().empty(source.shape, source.dtype)
    if array.nbytes:
        cupy().cuda.runtime.memcpyPeer(
            array.data.ptr, device.device_id, source.data.ptr, origin.device_id, array.nbytes
        )
    return array
