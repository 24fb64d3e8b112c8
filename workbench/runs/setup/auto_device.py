"""What `device="auto"` means: the GPU, if a training step there agrees with the CPU's."""

import functools
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from workbench.backend import cuda_runtime as cuda
from workbench.backend.devices import Device, cpu, gpu
from workbench.base.notes import warn
from workbench.data.load import load
from workbench.runs.model.parts import Parts
from workbench.runs.setup.matching import set_up
from workbench.runs.state.config import Config
from workbench.runs.state.devices import device_text
from workbench.runs.state.manifest import Manifest
from workbench.runs.state.progress import Position
from workbench.runs.step.feed import Batches
from workbench.runs.step.learner import Learner
from workbench.runs.step.tally import Tally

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


def chosen_devices(choice: Any) -> str:
    """`device_text`, for a choice that may also be "auto" or "all"."""
    if choice is None or choice in ("auto", "all"):
        chosen = auto_device().device
        choice = "all" if choice == "all" and chosen != cpu() else chosen
    return device_text(choice)


def _check_against_cpu(device: Device) -> None:
    (change, loss), (expected, expected_loss) = _first_step(device), _first_step(cpu())
    error = max(abs(change - expected).max() / abs(expected).max(), abs(loss / expected_loss - 1))
    if not (error <= _TOLERANCE and np.isfinite(loss)):
        raise ArithmeticError(f"its step differs from the CPU's by {error:.1%}")


def _first_step(device: Device) -> tuple[np.ndarray, float]:
    """How a small network's parameters change, and its loss."""
    x = np.random.default_rng(0).integers(0, 256, (16, 3, 8, 8), np.uint8)
    data, model = load((x, np.arange(16) % 4), val=0), {"name": "custom", "layers": _CHECKED_LAYERS}
    setup = set_up(model, data)
    settings: dict[str, Any] = dict.fromkeys(field.name for field in fields(Config))
    settings |= {"optimizer": "sgd", "lr": 1.0, "optimizer_params": {}, "groups": [], "frozen": []}
    settings |= {"initializer": {"name": "xavier"}, "initializer_for": {}, "metrics": [], "seed": 0}
    settings |= {"loss": setup.blueprint.loss, "reduction": "mean", "loader": setup.loader}
    settings |= {"batch_size": len(x), "sub_batches": 1, "device": str(device), "tf32": False}
    settings |= {"precision": "float32", "exclude": [], "relabel": {}}
    manifest = Manifest(Config(**settings), setup.facts, id="", has_given_start=False)
    learner = Learner(manifest, Parts(), lambda: setup.model, None)
    before, tally = learner.params(), Tally(learner, Position())
    tally.add(learner.train(data.train, Batches(np.arange(len(x)), len(x), 1, 0)))
    loss, after = tally.end_epoch()["train_loss"], learner.params()
    learner.release_plans()
    return np.concatenate([(after[name] - before[name]).ravel() for name in before]), loss
