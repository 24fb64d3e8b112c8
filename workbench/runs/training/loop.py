"""The training loop. It knows nothing of threads, pauses, clocks or files."""

import math
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from workbench.data.dataset import Dataset
from workbench.data.iterators.loaders import LOADERS
from workbench.runs.errors import Diverged
from workbench.runs.state.corrections import with_stand_ins
from workbench.runs.state.manifest import Manifest
from workbench.runs.state.progress import Position
from workbench.runs.state.rng import SHUFFLE, stream
from workbench.runs.step.feed import Batches
from workbench.runs.step.learner import Learner
from workbench.runs.step.tally import Tally
from workbench.runs.training.evaluation import score

Stage = Literal["training", "validation", "epoch"]


def train(
    manifest: Manifest,
    learner: Learner,
    data: Dataset,
    position: Position,
    tally: Tally,
    steps_allowed: Callable[[], int],
) -> Iterator[Stage]:
    """Go on from `position`, and after each little piece of work yield what it was part of.

    All of its state is in its arguments, so a driver may drop it at any yield and make another.
    `steps_allowed` says how many batches the next piece takes, which changes no result.
    """
    if data.val:
        learner.keep_features(data.val)
    for epoch in range(len(position.history), manifest.config.epochs):
        order = epoch_order(manifest, len(data.train), epoch)
        for batches in _batches(order, manifest.config.batch_size, position, steps_allowed):
            tally.add(learner.train(data.train, batches))
            position.advance(batches.count)
            yield "training"

        val_scores = {}
        if data.val:
            scoreboard = learner.scoreboard()
            learner.keep_on_device(data.val)
            for _ in score(learner, data.val, scoreboard):
                yield "validation"
            val_scores = scoreboard.values("val_")
            if not math.isfinite(val_scores["val_loss"]):
                raise Diverged(
                    f"The validation loss became NaN or infinite at step {position.step}"
                )

        position.end_epoch(len(order), tally.end_epoch() | val_scores)
        yield "epoch"


def epoch_order(manifest: Manifest, count: int, epoch: int) -> np.ndarray:
    """The rows that an epoch trains on, of `count`."""
    config, generator = manifest.config, stream(manifest.config.seed, SHUFFLE, epoch)
    order = with_stand_ins(LOADERS.build(config.loader).order(count, generator), config, generator)
    return order[: manifest.data.samples_per_epoch]


def _batches(
    order: np.ndarray, batch_size: int, position: Position, steps_allowed: Callable[[], int]
) -> Iterator[Batches]:
    """Those from `position` on, which the caller advances. They come several at a time, for one
    call of compiled code, and a short last one comes alone."""
    while len(rest := order[position.batch * batch_size :]):
        size = min(batch_size, len(rest))
        count = min(steps_allowed(), len(rest) // size)
        yield Batches(rest, size, count, position.step)
