"""Samples that stay on a GPU. All runs and inspections share one copy, while any needs it."""

import weakref
from dataclasses import dataclass

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.devices import Device, free_memory
from workbench.backend.transfers import to_device
from workbench.data.dataset import Samples

_SHARE_OF_SPARE_MEMORY = 0.5


@dataclass(frozen=True)
class Resident:
    source: np.ndarray  # held, so that its id stays its own
    array: Array


_residents: "weakref.WeakValueDictionary[tuple[int, Device], Resident]" = (
    weakref.WeakValueDictionary()
)


def resident(x: Samples, device: Device, reserved: float = 0) -> Resident | None:
    """All of `x` on `device`, if it is an array that fits beside `reserved` bytes."""
    if not isinstance(x, np.ndarray):
        return None
    if device.device_type == "cpu":
        return Resident(x, x)
    if (found := _residents.get((id(x), device))) is None:
        if x.nbytes > _SHARE_OF_SPARE_MEMORY * (free_memory(device) - reserved):
            return None
        found = _residents[id(x), device] = Resident(x, to_device(x, device))
    return found
