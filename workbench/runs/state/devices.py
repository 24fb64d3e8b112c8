"""Which device a run trains on."""

import functools
import tempfile
from typing import Any, NamedTuple

import numpy as np

from workbench.backend import cuda_runtime as cuda
from workbench.backend.devices import Device, as_devices, cpu, gpu, named, why_unusable
from workbench.base.notes import warn

_CHECKED_LAYERS = "conv 8 3", "batchnorm", "tanh", "maxpool", "conv 8 3", "relu", "dropout"
_TOLERANCE = 1e-3  # of the largest change that the step makes


class DeviceChoice(NamedTuple):
    device: Device
    reason: str

    def __str__(self) -> str:
        return f"{self.device}, as {self.reason}"


@functools.cache
def auto_device() -> DeviceChoice:
    """What `device="auto"` means here, and why. It warns if a GPU is there but goes unused."""
    count, problem, remedy, is_fault = cuda.survey()
    if count:
        try:
            _check_against_cpu(gpu())
            return DeviceChoice(gpu(), "its training step agreed with the CPU's")
        except Exception as error:  # whatever is wrong, the CPU still works
            problem, is_fault = f"the GPU failed its self-check ({error})", True
            remedy = 'To use it all the same, pass device="gpu"'
    if is_fault:
        warn(f"Training on the CPU, as {problem}. {remedy}.")
    return DeviceChoice(cpu(), problem)


def device_text(choice: Any) -> str:
    """The usable devices that `choice` means, as a run stores them."""
    if choice is None or choice in ("auto", "all"):
        chosen = auto_device().device
        choice = "all" if choice == "all" and chosen != cpu() else chosen
    return ", ".join(map(str, as_devices(choice)))


def stand_ins_for(stored: str) -> str | None:
    """If this machine lacks one of a run's GPUs: as many CPU devices, with a warning."""
    if not (problem := why_unusable(devices := named(stored))):
        return None
    warn(f"{problem} The run goes on on the CPU; run.set(device=...) moves it.")
    return device_text([cpu(i) for i in range(len(devices))])


def _check_against_cpu(device: Device) -> None:
    (change, loss), (expected, expected_loss) = _first_step(device), _first_step(cpu())
    error = max(abs(change - expected).max() / abs(expected).max(), abs(loss / expected_loss - 1))
    if not (error <= _TOLERANCE and np.isfinite(loss)):
        raise ArithmeticError(f"its step differs from the CPU's by {error:.1%}")


def _first_step(device: Device) -> tuple[np.ndarray, float]:
    """How a small run's parameters change, and its loss."""
    from workbench.data.load import load
    from workbench.runs.run import Run  # late, as it imports this module

    x = np.random.default_rng(0).integers(0, 256, (16, 3, 8, 8), np.uint8)
    data, model = load((x, np.arange(16) % 4), val=0), {"name": "custom", "layers": _CHECKED_LAYERS}
    with tempfile.TemporaryDirectory() as folder:
        run = Run(model, data, optimizer="sgd", lr=1.0, epochs=1, device=device, dir=folder)
        before, after = run.params, run.fit(progress=False).params
    changes = [(after[name] - before[name]).ravel() for name in before]
    return np.concatenate(changes), run.history[0]["train_loss"]
