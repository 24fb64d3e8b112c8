"""Metrics for numeric targets."""

import math
from abc import abstractmethod
from typing import Literal

import numpy as np

from workbench.base.settings import settings_of
from workbench.metrics.metric import METRICS, Names, Pooled, SampleMean

Average = Literal["macro", "micro"]


class _Error(SampleMean):
    _is_for_classes = False

    def __init__(
        self, name: str, output_names: Names, label_names: Names, average: Average
    ) -> None:
        super().__init__(name, output_names, label_names)
        self.average = settings_of(_Error)["average"].parse(average)

    @abstractmethod
    def _size(self, errors: np.ndarray) -> np.ndarray: ...

    def _scores(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        sizes = self._size(_errors(labels, predictions))
        return np.asarray(sizes.mean(axis=1 if self.average == "micro" else None))


@METRICS.register
class MSE(_Error):
    """The mean squared error.

    Args:
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
        average: As in MXNet, "macro" averages the batches' scores. "micro" pools their samples.
    """

    def __init__(
        self,
        name: str = "mse",
        output_names: Names = None,
        label_names: Names = None,
        *,
        average: Average = "macro",
    ) -> None:
        super().__init__(name, output_names, label_names, average)

    def _size(self, errors: np.ndarray) -> np.ndarray:
        return np.asarray(errors**2)


@METRICS.register
class MAE(_Error):
    """The mean absolute error.

    Args:
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
        average: As in MXNet, "macro" averages the batches' scores. "micro" pools their samples.
    """

    def __init__(
        self,
        name: str = "mae",
        output_names: Names = None,
        label_names: Names = None,
        *,
        average: Average = "macro",
    ) -> None:
        super().__init__(name, output_names, label_names, average)

    def _size(self, errors: np.ndarray) -> np.ndarray:
        return abs(errors)


@METRICS.register
class RMSE(MSE):
    """The root of the mean squared error, which has the targets' units.

    Args:
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
        average: As in MXNet, "macro" averages the batches' scores. "micro" pools their samples.
    """

    def __init__(
        self,
        name: str = "rmse",
        output_names: Names = None,
        label_names: Names = None,
        *,
        average: Average = "macro",
    ) -> None:
        super().__init__(name, output_names, label_names, average=average)

    def _scores(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        squares = super()._scores(labels, predictions)
        return np.asarray(np.sqrt(squares)) if self.average == "macro" else squares

    def get(self) -> tuple[str, float]:
        name, mean = super().get()
        return name, mean if self.average == "macro" else math.sqrt(mean)


@METRICS.register
class R2(Pooled):
    """The share of the targets' variance that is explained: 1 is perfect, and 0 is as good as
    their mean. Several targets count by their variances.

    Args:
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
    """

    _is_for_classes = False

    def __init__(
        self, name: str = "r2", output_names: Names = None, label_names: Names = None
    ) -> None:
        super().__init__(name, output_names, label_names)

    def reset(self) -> None:
        super().reset()
        self._origin: np.ndarray | None = None  # measuring from a label keeps the variance exact
        self._sums = np.zeros(1)  # of squared errors, of squared labels, and of each label

    def _count(self, labels: np.ndarray, predictions: np.ndarray) -> None:
        errors = _errors(labels, predictions)
        labels = labels.reshape(errors.shape).astype(np.float64)
        self._origin = labels[0].copy() if self._origin is None else self._origin
        labels -= self._origin
        terms = np.column_stack([(errors**2).sum(axis=1), (labels**2).sum(axis=1), labels])
        terms[0] += self._sums  # adding strictly in order, as `SampleMean` does
        self._sums = terms.cumsum(axis=0)[-1]

    def get(self) -> tuple[str, float]:
        if not self.num_inst:
            return self.name, math.nan
        errors, squares, *sums = self._sums.tolist()
        spread = squares - math.fsum(total**2 for total in sums) / self.num_inst
        return self.name, 1 - errors / spread if spread > 0 else float(not errors)


def _errors(labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """A row for each sample."""
    if len(labels) != len(predictions) or labels.size != predictions.size:
        raise ValueError(
            f"The labels have shape {labels.shape}, but the predictions {predictions.shape}"
        )
    errors = predictions.ravel().astype(np.float64) - labels.ravel()
    return np.reshape(errors, (len(labels), -1))
