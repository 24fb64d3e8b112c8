"""Metrics made of each class's counts."""

import math
from collections.abc import Iterable
from typing import Literal

import numpy as np

from workbench.base.settings import settings_of
from workbench.metrics.decisions import as_columns, decide, positive_class
from workbench.metrics.metric import METRICS, ArrayMetric


class _Counting(ArrayMetric):
    def __init__(self, name: str, positive: int | None, threshold: float | None) -> None:
        super().__init__(name)
        self.positive, self.threshold = positive, threshold

    def reset(self) -> None:
        super().reset()
        self._totals: np.ndarray | None = None

    def _count(self, labels: np.ndarray, predictions: np.ndarray) -> None:
        counts = self._counts(labels, predictions)
        self._totals = counts if self._totals is None else self._totals + counts

    def _counts(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        """Three rows: how often each class was right, was the label, and was the answer."""
        classes, scores = as_columns(labels, predictions)
        answers = decide(scores, self.positive, self.threshold)
        rows = classes[classes == answers], classes, answers
        return np.stack([np.bincount(row, minlength=scores.shape[1]) for row in rows])


@METRICS.named("balanced_accuracy", "BalancedAccuracy")
class BalancedAccuracy(_Counting):
    """The mean of the classes' recalls, so that a rare class counts as much as a common one."""

    def __init__(
        self,
        name: str = "balanced_accuracy",
        *,
        positive: int | None = None,
        threshold: float | None = None,
    ) -> None:
        super().__init__(name, positive, threshold)

    def get(self) -> tuple[str, float]:
        if self._totals is None:
            return self.name, math.nan
        right, labelled, _ = self._totals[:, self._totals[1] > 0]
        return self.name, float((right / labelled).mean())


@METRICS.register
class IoU(_Counting):
    """Intersection over union: of all that has a class or is given it, the share where both hold.

    It is the mean over the classes that occur, or else for the `positive` one. For masks, the
    predictions are (N, classes, H, W).
    """

    def __init__(
        self, name: str = "iou", *, positive: int | None = None, threshold: float | None = None
    ) -> None:
        super().__init__(name, positive, threshold)

    def get(self) -> tuple[str, float]:
        if self._totals is None:
            return self.name, math.nan
        right, labelled, answered = self._totals
        union = labelled + answered - right
        scores = right / np.maximum(union, 1)
        return self.name, float(
            scores[union > 0 if self.positive is None else self.positive].mean()
        )

    def _counts(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        if predictions.ndim > 2:
            predictions = np.moveaxis(predictions, 1, -1).reshape(-1, predictions.shape[1])
        return super()._counts(labels, predictions)


@METRICS.register
class F1(_Counting):
    """The harmonic mean of precision and recall for the positive class; 0 where undefined.

    Of two classes, the positive one is by default class 1. Of more, the default is the mean over
    all that occur. As in MXNet, "macro" averages over batches, and "micro" pools their counts.
    All the arrays of one `update` are one batch.
    """

    def __init__(
        self,
        name: str = "f1",
        *,
        average: Literal["macro", "micro"] = "macro",
        positive: int | None = None,
        threshold: float | None = None,
    ) -> None:
        super().__init__(name, positive, threshold)
        self.average = settings_of(F1)["average"].parse(average)

    def get(self) -> tuple[str, float]:
        return super().get() if self._totals is None else (self.name, self._score(self._totals))

    def _count_batch(self, parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
        if self.average == "micro":
            super()._count_batch(parts)
        elif counts := [self._counts(*part) for part in parts]:
            self.sum_metric += self._score(np.sum(counts, axis=0))
            self.num_inst += 1

    def _score(self, counts: np.ndarray) -> float:
        right, labelled, answered = counts
        scores = 2 * right / np.maximum(labelled + answered, 1)
        positive = positive_class(self.positive, len(scores))
        return float(
            scores[labelled + answered > 0].mean() if positive is None else scores[positive]
        )
