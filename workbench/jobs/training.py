"""OpenMined's way to train: plain steps on the whole batch."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from workbench.backend.randomness import drawing_from
from workbench.base.notes import warn
from workbench.eager.creation import array
from workbench.eager.scopes import record
from workbench.formats.damage import blaming
from workbench.formats.openmined import Job, Layer
from workbench.gluon.trainer import Trainer
from workbench.jobs.layers import as_block, layers_of
from workbench.runs.errors import RunError

_BATCH_SIZE = 100  # what OpenMined divides the rate by, however many samples there are
_EARLIER_STEPS = 10

# Of the model's output y, and the target t.
_LOSSES: dict[str | None, Callable[[Any, Any], Any]] = {
    "mseloss": lambda y, t: (y - t).square().mean(),
    "categorical_crossentropy": lambda y, t: -(t * (y + (t == 0)).log()).sum(),  # 0·ln 0 is 0
    "cross_entropy_loss": lambda y, t: -(t * y.log_softmax(axis=1)).sum(),
    "nll_loss": lambda y, t: -(t * y).sum(),
    None: lambda y, t: (y - t).square().sum(),  # the earlier revision
}


def train(job: Job, input: np.ndarray, target: np.ndarray, seed: int) -> list[Layer]:
    """The layers afterwards. `seed` is for dropout."""
    _check_shapes(job, input, target)
    net, x, t = as_block(job.layers), array(input), array(target)
    steps, rate = (_EARLIER_STEPS, 1) if job.iters is None else (job.iters, job.lr / _BATCH_SIZE)
    trainer = Trainer(net.collect_params(), "sgd", {"learning_rate": rate})
    has_loss = True
    with drawing_from(np.random.default_rng(seed)), np.errstate(all="ignore"):
        for step in range(1, steps + 1):
            with record():
                loss = _LOSSES[job.criterion](net(x), t)
            loss.backward()  # which overwrites the gradients of the step before
            trainer.step(1)
            has_loss &= math.isfinite(loss.asscalar())
            if not all(np.isfinite(p._values()).all() for p in net.collect_params().values()):
                raise RunError(
                    f"The job diverged: its weights became NaN or infinite in step {step}. "
                    "Try a lower lr, and see that any logarithm gets positive values."
                )
    if not has_loss:
        warn("The job's loss was not finite, so its result may mean nothing")
    return list(layers_of(net))


def _check_shapes(job: Job, input: np.ndarray, target: np.ndarray) -> None:
    shape = input.shape
    if len(shape) < 2:
        raise ValueError(f"its input has shape {shape}, but needs a row for each sample")
    if not any(layer.arrays for layer in job.layers):
        raise ValueError("its Model has no Linear layer, so there is nothing to train")
    for number, layer in enumerate(job.layers, 1):
        with blaming(f"Model: layer {number}"):
            if (needed := layer.settings.get("input", shape[-1])) != shape[-1]:
                raise ValueError(f"it takes {needed} inputs, but gets shape {shape}")
            if not -len(shape) <= layer.settings.get("dim", 0) < len(shape):
                raise ValueError(f"its dim is {layer.settings['dim']}, but it gets shape {shape}")
        shape = *shape[:-1], layer.settings.get("output", shape[-1])
    if target.shape != shape:
        raise ValueError(f"its target has shape {target.shape}, but its Model gives {shape}")
