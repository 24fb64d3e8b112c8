"""The area under the ROC curve."""

import math

import numpy as np

from workbench.metrics.decisions import as_columns, positive_class
from workbench.metrics.metric import METRICS, Names, Pooled


@METRICS.named("roc_auc", "auc", "ROCAUC")
class ROCAUC(Pooled):
    """The chance that a positive sample scores above a negative one, with ties counting half.

    Of more than two classes, the default is the mean of each against the rest. It is exact, so it
    keeps every score. It is NaN until both kinds of sample have been seen, or if a score is.

    Args:
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
        positive: The number of the class that counts as positive.
    """

    def __init__(
        self,
        name: str = "roc_auc",
        output_names: Names = None,
        label_names: Names = None,
        *,
        positive: int | None = None,
    ) -> None:
        super().__init__(name, output_names, label_names)
        self.positive = positive

    def reset(self) -> None:
        super().reset()
        self._scores: list[np.ndarray] = []
        self._matches: list[np.ndarray] = []

    def get(self) -> tuple[str, float]:
        if not self._scores:
            return self.name, math.nan
        scores, matches = np.concatenate(self._scores), np.concatenate(self._matches)
        self._scores, self._matches = [scores], [matches]
        areas = [
            _area(column[is_match], column[~is_match])
            for column, is_match in zip(scores.T, matches.T, strict=True)
            if 0 < is_match.sum() < len(is_match)
        ]
        return self.name, sum(areas) / len(areas) if areas else math.nan

    def _count(self, labels: np.ndarray, predictions: np.ndarray) -> None:
        classes, scores = as_columns(labels, predictions)
        positive = positive_class(self.positive, scores.shape[1])
        columns = np.arange(scores.shape[1]) if positive is None else [positive]
        self._scores.append(scores[:, columns])
        self._matches.append(classes[:, None] == columns)


def _area(positives: np.ndarray, negatives: np.ndarray) -> float:
    if np.isnan(positives).any() or np.isnan(negatives).any():
        return math.nan
    ordered = np.sort(negatives)
    below, not_above = (ordered.searchsorted(positives, side).sum() for side in ("left", "right"))
    return float((below + not_above) / (2 * len(positives) * len(negatives)))
