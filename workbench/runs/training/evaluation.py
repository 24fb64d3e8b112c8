"""Scoring a split. Every sample counts exactly once."""

from collections.abc import Iterator

from workbench.data.dataset import Split
from workbench.data.iterators.live import LiveSplit
from workbench.metrics.scoreboard import Scoreboard
from workbench.runs.step.learner import Learner


def score(learner: Learner, split: Split, scoreboard: Scoreboard) -> Iterator[None]:
    """Add `split` to `scoreboard`, and yield after each piece."""
    model = learner.model
    for part in split._batches(learner.config.seed) if isinstance(split, LiveSplit) else [split]:
        start = 0
        for outputs in learner.outputs(part._inputs):
            rows = slice(start, start := start + len(outputs))
            labels, weights = part.labels[rows], learner.manifest.weights_of(part, rows)
            estimates = model.readout.estimates(outputs)
            losses = model.losses(labels, outputs, estimates, learner.predicting_size)
            scoreboard.add_sums(
                {"loss": losses if weights is None else losses * weights}, len(labels)
            )
            scoreboard.update(labels, estimates, len(labels))
            yield


def evaluate(learner: Learner, split: Split, prefix: str = "") -> dict[str, float]:
    scoreboard = learner.scoreboard()
    for _ in score(learner, split, scoreboard):
        pass
    return scoreboard.values(prefix)
