"""Scoring a split. Every sample counts exactly once."""

from collections.abc import Iterator

from workbench.data.dataset import Split
from workbench.data.iterators.live import LiveSplit
from workbench.metrics.scoreboard import Scoreboard
from workbench.runs.step.learner import Learner


def score(learner: Learner, split: Split, scores: Scoreboard) -> Iterator[int]:
    """Add `split` to `scores` in pieces; after each, yield how many samples remain."""
    remaining = len(split)
    for part in split._batches(learner.config.seed) if isinstance(split, LiveSplit) else [split]:
        labels = part.labels
        for predictions in learner.predict(part._x):
            scores.update(labels[: len(predictions)], predictions, len(predictions))
            labels, remaining = labels[len(predictions) :], remaining - len(predictions)
            yield remaining


def evaluate(learner: Learner, split: Split, prefix: str = "") -> dict[str, float]:
    scores = learner.scoreboard()
    for _ in score(learner, split, scores):
        pass
    return scores.values(prefix)
