"""Where arrays live and kernels run."""

import re
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from workbench.backend import cuda_runtime as cuda
from workbench.backend import limits
from workbench.backend.arrays import Array, Shape, is_on_gpu
from workbench.backend.limits import confine_blas
from workbench.backend.memory import Pool
from workbench.base.errors import MXNetValueError

_TYPES = {"cpu": "cpu", "cpu_pinned": "cpu", "cpu_shared": "cpu", "gpu": "gpu"}


@dataclass(frozen=True, init=False)
class Device:
    """A place for arrays, made by `cpu` or `gpu`. Within `with device:`, arrays and parameters
    go there unless they are given a `ctx`.

    Args:
        device_type: "cpu", "gpu", or another device to copy.
        device_id: Which one of that type, counted from 0.

    Examples:
        >>> with wb.cpu(1):
        ...     wb.nd.zeros(3).context
        cpu(1)
    """

    device_type: str
    device_id: int

    def __init__(self, device_type: "str | Device", device_id: int = 0) -> None:
        if isinstance(device_type, Device):
            device_id, device_type = device_type.device_id, device_type.device_type
        if device_type not in _TYPES:
            raise MXNetValueError(f"Unknown device type {device_type!r}; use 'cpu' or 'gpu'")
        object.__setattr__(self, "device_type", _TYPES[device_type])
        object.__setattr__(self, "device_id", device_id)

    def __enter__(self) -> Self:
        _entered.set((*_entered.get(), self))
        return self

    def __exit__(self, *error: object) -> None:
        _entered.set(_entered.get()[:-1])

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"


_HOST, _ANYWHERE = Device("cpu", 0), nullcontext()
_entered: ContextVar[tuple[Device, ...]] = ContextVar("devices", default=(_HOST,))


def current_context() -> Device:
    """The device of the innermost `with device:` block on this thread, or else the CPU."""
    return _entered.get()[-1]


def cpu(device_id: int = 0) -> Device:
    """The processor. Each id is a distinct device, though all share the same cores.

    Args:
        device_id: Which one, counted from 0.
    """
    return Device("cpu", device_id) if device_id else _HOST


def gpu(device_id: int = 0) -> Device:
    """A GPU. Naming one always works; using one needs `num_gpus()` to exceed its id.

    Args:
        device_id: Which one, counted from 0.
    """
    return Device("gpu", device_id)


def num_gpus() -> int:
    """How many GPUs the engine can use: none without an NVIDIA driver and CuPy."""
    return cuda.survey().gpus


def named(choice: Any) -> list[Device]:
    """The devices in a `Device`, a list, or text such as "gpu" or "cpu(0), cpu(1)". They need
    not be usable here."""
    choices = choice.split(",") if isinstance(choice, str) else choice
    devices = list(map(_parsed, choices if isinstance(choices, list | tuple) else [choices]))
    if not devices or len(set(devices)) != len(devices):
        raise ValueError(f"Give at least one device, and each only once, not {choice!r}")
    return devices


def why_unusable(devices: Iterable[Device]) -> str | None:
    for device in devices:
        if device.device_type == "gpu" and device.device_id >= (count := num_gpus()):
            _, problem, remedy, _ = cuda.survey()
            usable = ", ".join(str(gpu(i)) for i in range(count))
            cause = f"choose from {usable}" if count else f"{problem}. {remedy}"
            return f"{device} is not available: {cause}."
    return None


def as_devices(choice: Any) -> list[Device]:
    """Like `named`, but all are usable. "all" is every GPU, or else the CPU."""
    if choice == "all":
        return [gpu(i) for i in range(num_gpus())] or [cpu()]
    if problem := why_unusable(devices := named(choice)):
        raise MXNetValueError(problem)
    return devices


def as_device(choice: Device | str | None) -> Device:
    """None is the current one."""
    choice = _entered.get()[-1] if choice is None else choice
    if isinstance(choice, Device) and choice.device_type == "cpu":  # the quick way
        return choice
    return as_devices([choice])[0]


def device_of(array: Array) -> Device:
    return gpu(array.device.id) if is_on_gpu(array) else _HOST


def using(device: Device) -> AbstractContextManager[None]:
    """Whatever makes or computes on a GPU's arrays must be within this block."""
    return cuda.current(device.device_id) if device.device_type == "gpu" else _ANYWHERE


def library_for(device: Device) -> Any:
    """The NumPy-like module whose arrays live on `device`."""
    if as_device(device).device_type == "gpu":
        return cuda.cupy()
    confine_blas()
    return np


def zeros_on(device: Device, shape: int | Shape, dtype: Any = np.float32) -> Array:
    with using(device):
        return library_for(device).zeros(shape, dtype)


def free_memory(device: Device) -> float:
    is_gpu = device.device_type == "gpu"
    return cuda.free_memory(device.device_id) if is_gpu else limits.free_memory()


def new_pool(device: Device) -> Pool:
    return Pool(library_for(device))


def _parsed(choice: Device | str | None) -> Device:
    text = str(current_context() if choice is None else choice).strip().lower()
    if (match := re.fullmatch(r"(cpu|gpu)(?::(\d+)|\((\d+)\))?", text)) is None:
        raise ValueError(f"Unknown device {choice!r}; use 'cpu', 'gpu', wb.cpu(i) or wb.gpu(i)")
    return (cpu if match[1] == "cpu" else gpu)(int(match[2] or match[3] or 0))
