"""Where arrays live and kernels run."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.backend.limits import confine_blas, usable_cpus
from workbench.backend.memory import Pool
from workbench.backend.program import Program


@dataclass(frozen=True)
class Device:
    """A place for arrays, made by `cpu` or `gpu`."""

    device_type: str
    device_id: int

    def __repr__(self) -> str:
        return f"{self.device_type}({self.device_id})"


def cpu(device_id: int = 0) -> Device:
    """The processor. Each id is a distinct device, though all share the same cores."""
    return Device("cpu", device_id)


def gpu(device_id: int = 0) -> Device:
    """A GPU. Naming one always works; using one needs `num_gpus()` to exceed its id."""
    return Device("gpu", device_id)


def num_gpus() -> int:
    """How many GPUs the engine can use: none, as its only back end is the CPU's."""
    return 0


def as_device(choice: Device | str | None) -> Device:
    """The usable device meant by a `Device`, or by text such as "auto", "cpu" or "cpu(1)"."""
    if choice is None or choice == "auto":
        return cpu()
    match = re.fullmatch(r"(cpu|gpu)(?::(\d+)|\((\d+)\))?", str(choice).strip().lower())
    if match is None:
        raise ValueError(f"Unknown device {choice!r}; use 'auto', 'cpu' or wb.cpu(i)")
    device = Device(match[1], int(match[2] or match[3] or 0))
    if device.device_type == "gpu" and device.device_id >= num_gpus():
        raise ValueError(f"{device} is not available: this version has no GPU back end. Use 'cpu'.")
    return device


def as_devices(choice: Any) -> list[Device]:
    """One device or several: a list, or text such as "cpu(0), cpu(1)" or "all"."""
    if choice == "all":
        return [gpu(i) for i in range(num_gpus())] or [cpu()]
    choices = choice.split(",") if isinstance(choice, str) else choice
    devices = list(map(as_device, choices if isinstance(choices, list | tuple) else [choices]))
    if not devices or len(set(devices)) != len(devices):
        raise ValueError(f"Give at least one device, and each only once, not {choice!r}")
    return devices


def library_for(device: Device) -> Any:
    """The NumPy-like module whose arrays live on `device`."""
    as_device(device)
    confine_blas()
    return np


def new_pool(device: Device) -> Pool:
    return Pool(library_for(device))


def new_program(device: Device, pool: Pool, threads: int | None = None) -> Program:
    """An empty program that uses the best kernels that `device` has, and scratch from `pool`."""
    from workbench.backend.cpu import CpuProgram  # late, because it loads LLVM

    as_device(device)
    return CpuProgram(threads or usable_cpus(), pool)
