"""The devices of a run, as it stores them."""

from typing import Any

from workbench.backend.devices import as_devices, cpu, named, why_unusable
from workbench.base.notes import warn


def device_text(choice: Any) -> str:
    """Raises unless all are usable."""
    return ", ".join(map(str, as_devices(choice)))


def stand_ins_for(stored: str) -> str | None:
    """If this machine lacks one of a run's GPUs: as many CPU devices, with a warning."""
    if not (problem := why_unusable(devices := named(stored))):
        return None
    warn(f"{problem} The run goes on on the CPU; run.set(device=...) moves it.")
    return device_text([cpu(i) for i in range(len(devices))])
