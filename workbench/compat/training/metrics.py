"""MXNet's further metrics, and its helpers for writing one."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from workbench import metric
from workbench.backend.transfers import to_host
from workbench.base.settings import settings_of
from workbench.compat.namespaces import add, adds_to
from workbench.metrics.confusion import F1, _Counting
from workbench.metrics.creation import CustomMetric
from workbench.metrics.decisions import as_columns
from workbench.metrics.metric import METRICS, GivenMean, Names, Parts, Pooled, SampleMean, as_list
from workbench.metrics.regression import Average


@adds_to(metric)
@METRICS.named("crossentropy", "ce", "cross-entropy", is_listed=False)
class CrossEntropy(SampleMean):
    """The mean of −ln(p + eps), where p is the probability given to the label.

    Args:
        eps: Keeps the logarithm finite.
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
    """

    def __init__(
        self,
        eps: float = 1e-12,
        name: str = "cross-entropy",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(name, output_names, label_names)
        self.eps = eps

    def _scores(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        classes, scores = as_columns(labels, predictions)
        chosen = scores[np.arange(len(classes)), classes].astype(np.float64)
        return np.asarray(-np.log(chosen + self.eps))


@adds_to(metric)
@METRICS.named("nll_loss", "NegativeLogLikelihood", "nll-loss", is_listed=False)
class NegativeLogLikelihood(CrossEntropy):
    """The same as `CrossEntropy`, under another name.

    Args:
        eps: Keeps the logarithm finite.
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
    """

    def __init__(
        self,
        eps: float = 1e-12,
        name: str = "nll-loss",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        super().__init__(eps, name, output_names, label_names)


@adds_to(metric, "Torch", "Caffe")
@METRICS.named("loss", "torch", "caffe", is_listed=False)
class Loss(GivenMean):
    """The mean of the outputs themselves, for a network that ends in its loss. It needs no labels.

    Args:
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
    """

    def __init__(
        self, name: str = "loss", output_names: Names = None, label_names: Names = None
    ) -> None:
        super().__init__(name, output_names, label_names)

    def update(self, labels: Any, preds: Any) -> None:
        for losses in map(to_host, as_list(preds)):
            self._add(losses.sum(dtype=np.float64), losses.size)


@adds_to(metric)
@METRICS.named("mcc", is_listed=False)
class MCC(F1):
    """Matthews' correlation of the answers with the labels: from −1 to 1, and 0 where undefined.

    Args:
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
        average: "macro" averages over batches, and "micro" pools their counts.
        positive: The number of the class that a `threshold` is for.
        threshold: With two classes, the positive one is answered when it scores above this.
    """

    def __init__(
        self,
        name: str = "mcc",
        output_names: Names = None,
        label_names: Names = None,
        average: Average = "macro",
        *,
        positive: int | None = None,
        threshold: float | None = None,
    ) -> None:
        super().__init__(
            name, output_names, label_names, average, positive=positive, threshold=threshold
        )

    def _score(self, counts: np.ndarray) -> float:
        return float(np.nan_to_num(_correlation_of_counts(counts)))


@adds_to(metric)
@METRICS.named("pcc", is_listed=False)
class PCC(_Counting):
    """Matthews' correlation for any number of classes, over all batches; NaN where undefined.

    The predictions are scores for each class, or else the answered classes' numbers.

    Args:
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
    """

    def __init__(
        self, name: str = "pcc", output_names: Names = None, label_names: Names = None
    ) -> None:
        super().__init__(name, output_names, label_names, None, None)

    def get(self) -> tuple[str, float]:
        return self.name, math.nan if self._totals is None else _correlation_of_counts(self._totals)

    def _count(self, labels: np.ndarray, predictions: np.ndarray) -> None:
        if predictions.shape == labels.shape and (predictions == predictions.round()).all():
            classes = np.arange(max(labels.max(), predictions.max(), 1) + 1)
            predictions = predictions.reshape(-1, 1) == classes
        tables = [t for t in (self._totals, self._counts(labels, predictions)) if t is not None]
        width = max(table.shape[1] for table in tables)  # a later batch may bring a new class
        self._totals = np.sum([np.pad(t, [(0, 0), (0, width - t.shape[1])]) for t in tables], 0)


@adds_to(metric)
@METRICS.named("pearsonr", "PearsonCorrelation", is_listed=False)
class PearsonCorrelation(Pooled):
    """The correlation of the predictions with the targets: from −1 to 1, and NaN where undefined.

    Args:
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
        average: "macro" averages over batches, and "micro" pools their samples.
    """

    _is_for_classes = False

    def __init__(
        self,
        name: str = "pearsonr",
        output_names: Names = None,
        label_names: Names = None,
        average: Average = "macro",
    ) -> None:
        super().__init__(name, output_names, label_names)
        self.average = settings_of(PearsonCorrelation)["average"].parse(average)

    def reset(self) -> None:
        super().reset()
        self._origin: np.ndarray | None = None  # measuring from a sample keeps the variances exact
        self._sums = np.zeros(6)

    def get(self) -> tuple[str, float]:
        return super().get() if self._origin is None else (self.name, _correlation(self._sums))

    def _count_batch(self, parts: Parts) -> None:
        if self.average == "micro":
            super()._count_batch(parts)
        else:
            for pairs in (_paired(*part) for part in parts):
                self._add(np.array(_correlation(_terms(pairs - pairs[0]).sum(axis=0))))

    def _count(self, labels: np.ndarray, predictions: np.ndarray) -> None:
        pairs = _paired(labels, predictions)
        self._origin = pairs[0].copy() if self._origin is None else self._origin
        self._sums = np.vstack([self._sums, _terms(pairs - self._origin)]).cumsum(axis=0)[-1]


@adds_to(metric)
def check_label_shapes(
    labels: Any, preds: Any, wrap: bool = False, shape: bool = False
) -> tuple[Any, Any]:
    """Return the labels and the predictions, or raise a `ValueError` if they do not match.

    Args:
        labels: An array, or a list of them.
        preds: Likewise.
        wrap: Whether a lone array comes back in a list.
        shape: Whether two arrays' shapes must match, and not only the lengths.
    """
    ours, theirs = (each.shape if shape else len(each) for each in (labels, preds))
    if ours != theirs:
        raise ValueError(f"The labels ({ours}) do not match the predictions ({theirs})")
    return (as_list(labels), as_list(preds)) if wrap else (labels, preds)


def from_numpy(
    numpy_feval: Callable[[np.ndarray, np.ndarray], Any],
    name: str | None = None,
    allow_extra_outputs: bool = False,
) -> CustomMetric:
    """Make a `CustomMetric`.

    Args:
        numpy_feval: Takes the labels and the predictions as NumPy arrays, and returns a score.
        name: By default the function's.
        allow_extra_outputs: Whether there may be more outputs than labels.
    """
    return CustomMetric(numpy_feval, name, allow_extra_outputs)


add(metric, np=from_numpy)


def _correlation_of_counts(counts: np.ndarray) -> float:
    right, labelled, answered = counts.astype(np.float64)
    square = labelled.sum() ** 2
    spread = (square - labelled @ labelled) * (square - answered @ answered)
    together = labelled.sum() * right.sum() - labelled @ answered
    return float(together / math.sqrt(spread)) if spread > 0 else math.nan


def _paired(labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    if labels.size != predictions.size or len(labels) != len(predictions):
        raise ValueError(
            f"The labels have shape {labels.shape}, but the predictions {predictions.shape}"
        )
    return np.column_stack([labels.ravel(), predictions.ravel()]).astype(np.float64)


def _terms(pairs: np.ndarray) -> np.ndarray:
    """1, x, y, x², y² and xy for each pair."""
    return np.column_stack([np.ones(len(pairs)), pairs, pairs**2, pairs.prod(axis=1)])


def _correlation(sums: np.ndarray) -> float:
    count, x, y, xx, yy, xy = sums.tolist()
    spread = (count * xx - x * x) * (count * yy - y * y)
    return float((count * xy - x * y) / math.sqrt(spread)) if spread > 0 else math.nan
