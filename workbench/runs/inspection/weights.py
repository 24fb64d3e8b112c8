"""How large each layer's weights are, and how much the next step moves them."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.devices import cpu
from workbench.backend.transfers import copy_to, to_host
from workbench.ops.windows import Sliding
from workbench.runs.inspection.snapshot import Snapshot
from workbench.runs.model.graph import Model
from workbench.runs.step.feed import Batches
from workbench.runs.step.learner import Learner
from workbench.runs.storage.checkpoints import Checkpoint
from workbench.runs.training.loop import epoch_order

Row = dict[str, Any]

_CHECKPOINTS_MEASURED, _MOST_MOMENTS = 10, 200


def sizes(snapshot: Snapshot) -> list[Row]:
    """Takes the very step that the run takes next."""
    manifest, step = snapshot.manifest, snapshot.position.step
    config, train = manifest.config, snapshot.data.train
    epoch, batch = divmod(step, manifest.steps_per_epoch)
    rows = epoch_order(manifest, len(train), epoch)[batch * config.batch_size :][
        : config.batch_size
    ]
    learner, before = snapshot.new_learner(), snapshot.learner.parameters.values
    learner.train(train, Batches(rows, len(rows), 1, step))
    after, gradients = learner.parameters.values, learner.parameters.gradients
    count = len(rows) if config.reduction == "mean" else 1
    return [
        {
            "step": step,
            "epoch": step / manifest.steps_per_epoch,
            "layer": layer,
            "weights": _rms(before[name]),
            "gradients": _rms(gradients[name]) / count if name in gradients else np.nan,
            "updates": _rms(to_host(after[name]) - to_host(before[name])),
        }
        for layer, name in _weights_by_layer(learner.model).items()
    ]


class SizesOverTime:
    """Remembers what it has measured, and fills wide gaps from checkpoints."""

    def __init__(self) -> None:
        self._measured: dict[int, list[Row]] = {}

    def until(
        self, now: Snapshot, past: Iterable[Checkpoint], load: Callable[[Checkpoint], Snapshot]
    ) -> list[Row]:
        end = now.position.step
        measured = {step: rows for step, rows in self._measured.items() if step < end}
        if len(measured) > _MOST_MOMENTS:
            measured = dict(sorted(measured.items())[::2])
        measured[end] = sizes(now)
        for checkpoint in past:
            gap = min(abs(checkpoint.step - step) for step in measured)
            if checkpoint.step < end and gap >= end // _CHECKPOINTS_MEASURED + (not gap):
                try:
                    snapshot = load(checkpoint)
                except ValueError:  # it has just been pruned
                    continue
                measured[checkpoint.step] = sizes(snapshot)
        self._measured = measured
        return [row for _, rows in sorted(measured.items()) for row in rows]


def first_filters(learner: Learner) -> np.ndarray:
    if not (names := list(_weights_by_layer(learner.model).values())):
        raise ValueError("This network has no layer with weights")
    weights: np.ndarray = copy_to(learner.parameters.values[names[0]], cpu())
    users = (n.operator for n in learner.model.nodes if names[0] in (v.name for v in n.inputs))
    if any(isinstance(user, Sliding) and user._has_channels_last for user in users):
        return np.moveaxis(weights, -1, 1)
    shape = learner.model.data.intake.shape
    is_dense = weights.shape[1:] == (np.prod(shape),)
    return weights.reshape(-1, *shape) if is_dense else weights


def _weights_by_layer(model: Model) -> dict[str, str]:
    """A layer with several weights, such as an untraced block, goes by their names."""
    found: dict[str, str] = {}
    for node in model.nodes:
        own = [model.parameters.get(v.name) for v in node.inputs if v.operator is None]
        learnt = (p for p in own if p and float(p.annotations.get("__lr_mult__", 1)))
        names = [parameter.name for parameter in learnt if parameter.role == "weight"]
        found |= {node.name if len(names) == 1 else name: name for name in names}
    return found


def _rms(values: Array) -> float:
    flat = to_host(values).ravel()
    return float(np.sqrt(np.einsum("i,i", flat, flat, dtype=np.float64) / flat.size))
