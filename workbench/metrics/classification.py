"""Metrics for class labels in which each sample has its own score."""

import math

import numpy as np

from workbench.base.settings import check_range
from workbench.metrics.decisions import as_columns, check_counts, decide
from workbench.metrics.metric import METRICS, Names, SampleMean


@METRICS.named("accuracy", "acc")
class Accuracy(SampleMean):
    """The share of samples whose highest score, the first among equals, is at the label.

    Args:
        axis: The axis of the predictions along which the classes lie.
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
        positive: The number of the class that counts as positive.
        threshold: With two classes, the positive one is answered when it scores above this.

    Examples:
        >>> accuracy = wb.metric.Accuracy()
        >>> accuracy.update(wb.nd.array([0, 0]), wb.nd.array([[0.9, 0.1], [0.3, 0.7]]))
        >>> accuracy.get()
        ('accuracy', 0.5)
    """

    def __init__(
        self,
        axis: int = 1,
        name: str = "accuracy",
        output_names: Names = None,
        label_names: Names = None,
        *,
        positive: int | None = None,
        threshold: float | None = None,
    ) -> None:
        super().__init__(name, output_names, label_names)
        self.axis, self.positive, self.threshold = axis, positive, threshold

    def _scores(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        if self.threshold is not None:
            labels, scores = as_columns(labels, predictions)
            predictions = decide(scores, self.positive, self.threshold)
        elif predictions.shape != labels.shape:
            predictions = predictions.argmax(axis=self.axis)
        check_counts(labels.size, predictions.size)
        return np.equal(predictions.ravel().astype(np.int64), labels.ravel().astype(np.int64))


@METRICS.named("top_k_accuracy", "top_k_acc", "top_k", "top-k", "TopKAccuracy")
class TopKAccuracy(SampleMean):
    """The share of samples whose label is among the `top_k` highest scores.

    Its name ends in k. Among equal scores, the first classes count as higher. A sample with a NaN
    score counts as wrong.

    Args:
        top_k: How many guesses each sample has.
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
    """

    def __init__(
        self,
        top_k: int = 5,
        name: str = "top_k_accuracy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        check_range("top_k", top_k, at_least=1)
        super().__init__(f"{name}_{top_k}", output_names, label_names)
        self.top_k = top_k

    def _scores(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        classes, scores = as_columns(labels, predictions)
        own = np.take_along_axis(scores, classes[:, None], axis=1)
        is_earlier = np.arange(scores.shape[1]) < classes[:, None]
        ahead = (scores > own) | ((scores == own) & is_earlier)
        return np.asarray((ahead.sum(axis=1) < self.top_k) & ~np.isnan(scores).any(axis=1))


@METRICS.named("logloss", "log_loss")
class LogLoss(SampleMean):
    """The mean of −ln p, where p is the probability given to the label.

    Args:
        eps: The least that p counts as.
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
    """

    def __init__(
        self,
        eps: float = 1e-15,
        name: str = "logloss",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names)
        self.eps = eps

    def _scores(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        classes, scores = as_columns(labels, predictions)
        chosen = scores[np.arange(len(classes)), classes].astype(np.float64)
        return np.asarray(-np.log(np.maximum(chosen, self.eps)))


@METRICS.register
class Perplexity(LogLoss):
    """e to the log loss: among how many equally likely classes the network seems to guess.

    Args:
        ignore_label: Samples with this label, such as padding, do not count.
        axis: The axis of the predictions along which the classes lie.
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
    """

    def __init__(
        self,
        ignore_label: int | None = None,
        axis: int = -1,
        name: str = "perplexity",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(1e-10, name, output_names, label_names)
        self.ignore_label, self.axis = ignore_label, axis

    def get(self) -> tuple[str, float]:
        return self.name, math.exp(super().get()[1])

    def _scores(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        rows = np.moveaxis(predictions, self.axis, -1).reshape(-1, predictions.shape[self.axis])
        check_counts(labels.size, len(rows))
        counts = slice(None) if self.ignore_label is None else labels.ravel() != self.ignore_label
        return super()._scores(labels.ravel()[counts], rows[counts])
