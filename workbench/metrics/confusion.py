"""Metrics made of each class's counts."""

import math
from typing import Literal

import numpy as np

from workbench.base.settings import settings_of
from workbench.metrics.decisions import as_columns, decide, positive_class
from workbench.metrics.metric import METRICS, Names, Parts, Pooled


class _Counting(Pooled):
    def __init__(
        self,
        name: str,
        output_names: Names,
        label_names: Names,
        positive: int | None,
        threshold: float | None,
    ) -> None:
        super().__init__(name, output_names, label_names)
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
    """The mean of the classes' recalls, so that a rare class counts as much as a common one.

    Args:
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
        positive: The number of the class that counts as positive.
        threshold: With two classes, the positive one is answered when it scores above this.
    """

    def __init__(
        self,
        name: str = "balanced_accuracy",
        output_names: Names = None,
        label_names: Names = None,
        *,
        positive: int | None = None,
        threshold: float | None = None,
    ) -> None:
        super().__init__(name, output_names, label_names, positive, threshold)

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

    Args:
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
        positive: The number of the class that counts as positive.
        threshold: With two classes, the positive one is answered when it scores above this.
    """

    def __init__(
        self,
        name: str = "iou",
        output_names: Names = None,
        label_names: Names = None,
        *,
        positive: int | None = None,
        threshold: float | None = None,
    ) -> None:
        super().__init__(name, output_names, label_names, positive, threshold)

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
    all that occur. All the arrays of one `update` are one batch.

    Args:
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
        average: As in MXNet, "macro" averages over batches, and "micro" pools their counts.
        positive: The number of the class that counts as positive.
        threshold: With two classes, the positive one is answered when it scores above this.
    """

    def __init__(
        self,
        name: str = "f1",
        output_names: Names = None,
        label_names: Names = None,
        average: Literal["macro", "micro"] = "macro",
        *,
        positive: int | None = None,
        threshold: float | None = None,
    ) -> None:
        super().__init__(name, output_names, label_names, positive, threshold)
        self.average = settings_of(F1)["average"].parse(average)

    def get(self) -> tuple[str, float]:
        return super().get() if self._totals is None else (self.name, self._score(self._totals))

    def _count_batch(self, parts: Parts) -> None:
        if self.average == "micro":
            super()._count_batch(parts)
        elif counts := [self._counts(*part) for part in parts]:
            self._add(np.array(self._score(np.sum(counts, axis=0))))

    def _score(self, counts: np.ndarray) -> float:
        right, labelled, answered = counts
        scores = 2 * right / np.maximum(labelled + answered, 1)
        positive = positive_class(self.positive, len(scores))
        return float(
            scores[labelled + answered > 0].mean() if positive is None else scores[positive]
        )
