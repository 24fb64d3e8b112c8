"""Finding the last good state of a run that has diverged, and a rate to go on with."""

import math

import numpy as np

from workbench.optim.optimizer import OPTIMIZERS
from workbench.runs.inspection.divergence import collapse
from workbench.runs.inspection.snapshot import Snapshot
from workbench.runs.state.changes import checked, steered
from workbench.runs.storage.checkpoints import Checkpoint, find
from workbench.runs.storage.curves import Curves
from workbench.runs.training.controller import Controller
from workbench.runs.training.evaluation import evaluate

_SAMPLES, _CANDIDATES = 256, 6


def last_good(controller: Controller, curves: Curves) -> Checkpoint:
    """The newest checkpoint is finite, but may be far astray, so the candidates are scored."""
    checkpoints = controller.folder.checkpoints.listed()
    steps, losses = curves.get("train_loss", by="step")
    if collapsed := collapse(controller, curves):  # the loss of guessing would pass for calm
        steps, losses = (values[steps <= collapsed.sound_until] for values in (steps, losses))
    if not len(losses):
        return find(checkpoints[:1] if collapsed else checkpoints, None)
    calm = losses.min() + abs(losses.min()) + 0.1 * abs(losses[0])  # a user's loss may be negative
    calm_until = steps[min(np.flatnonzero(losses <= calm)[-1] + 1, len(steps) - 1)]
    # Of several at one step, the oldest is from before whatever was changed there.
    by_step = {c.step: c for c in checkpoints[::-1] if c.step <= calm_until}
    scores: dict[int, float] = {}
    sample = controller.loaded_data().train._some(_SAMPLES)
    for step in list(by_step)[:_CANDIDATES]:
        with np.errstate(all="ignore"):
            loss = evaluate(Snapshot.saved(controller, by_step[step]).learner, sample)["loss"]
        if loss <= calm:
            return by_step[step]
        scores[step] = loss if math.isfinite(loss) else math.inf
    return by_step[min(scores, key=scores.__getitem__)] if scores else find(checkpoints[:1], None)


def gentler_rate(controller: Controller, checkpoint: Checkpoint, factor: float) -> float:
    """`factor` times the rate that failed, but at most one that is known to work: the one that
    led to `checkpoint`, or at the start the optimizer's default."""
    config = controller.manifest.config
    checked(config, {"lr": 0}, 0)
    assert config.lr is not None
    earlier = controller.position.sets_before(checkpoint.step)
    proven = steered(controller.first_manifest.config, earlier).lr
    if not checkpoint.step:
        proven = OPTIMIZERS.create(config.optimizer, **config.optimizer_params).lr
    return float(f"{min(config.lr * factor, proven or math.inf):.6g}")
