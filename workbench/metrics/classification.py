"""Metrics for class labels."""

import numpy as np

from workbench.metrics.metric import METRICS, SampleMean


@METRICS.named("accuracy", "acc")
class Accuracy(SampleMean):
    """The share of samples whose highest score, the first among equals, is at the label."""

    def __init__(self, axis: int = 1, name: str = "accuracy") -> None:
        super().__init__(name)
        self.axis = axis

    def _scores(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        if predictions.shape != labels.shape:
            predictions = predictions.argmax(axis=self.axis)
        _check_counts(labels.size, predictions.size)
        return np.equal(predictions.ravel().astype(np.int64), labels.ravel().astype(np.int64))


@METRICS.register
class LogLoss(SampleMean):
    """The mean of −ln p, where p is the probability given to the label, and at least `eps`."""

    def __init__(self, eps: float = 1e-15, name: str = "logloss") -> None:
        super().__init__(name)
        self.eps = eps

    def _scores(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        _check_counts(labels.size, len(predictions))
        classes = labels.ravel().astype(np.int64)
        if predictions.ndim != 2 or ((classes < 0) | (classes >= predictions.shape[1])).any():
            raise ValueError(f"The labels are not all columns of predictions {predictions.shape}")
        chosen = predictions[np.arange(len(classes)), classes].astype(np.float64)
        return -np.log(np.maximum(chosen, self.eps))


def _check_counts(labels: int, predictions: int) -> None:
    if labels != predictions:
        raise ValueError(f"There are {labels} labels for {predictions} predictions")
