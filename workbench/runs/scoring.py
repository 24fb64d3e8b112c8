"""Scoring a split. Every sample counts exactly once."""

from collections.abc import Iterator

from workbench.data.dataset import Split
from workbench.metrics.scoreboard import Scoreboard
from workbench.runs.learner import Learner


def score(learner: Learner, split: Split, scores: Scoreboard) -> Iterator[int]:
    """Add `split` to `scores` in pieces; after each, yield how many samples remain."""
    remaining = split.labels
    for predictions in learner.predict(split._x):
        scores.update(remaining[: len(predictions)], predictions, len(predictions))
        remaining = remaining[len(predictions) :]
        yield len(remaining)


def evaluate(learner: Learner, split: Split, prefix: str = "") -> dict[str, float]:
    scores = learner.scoreboard()
    for _ in score(learner, split, scores):
        pass
    return scores.values(prefix)
