"""Metrics for numeric targets."""

from abc import abstractmethod
from typing import Literal

import numpy as np

from workbench.base.settings import settings_of
from workbench.metrics.metric import METRICS, SampleMean

Average = Literal["macro", "micro"]


class _Error(SampleMean):
    """As in MXNet, "macro" averages the batches' means. "micro" counts every sample once."""

    _is_for_classes = False

    def __init__(self, name: str, average: Average) -> None:
        super().__init__(name)
        self.average = settings_of(_Error)["average"].parse(average)

    @abstractmethod
    def _size(self, errors: np.ndarray) -> np.ndarray: ...

    def _scores(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        if len(labels) != len(predictions) or labels.size != predictions.size:
            raise ValueError(
                f"The labels have shape {labels.shape}, but the predictions {predictions.shape}"
            )
        errors = (predictions.ravel().astype(np.float64) - labels.ravel()).reshape(len(labels), -1)
        return np.asarray(self._size(errors).mean(axis=1 if self.average == "micro" else None))


@METRICS.register
class MSE(_Error):
    """The mean squared error."""

    def __init__(self, name: str = "mse", *, average: Average = "macro") -> None:
        super().__init__(name, average)

    def _size(self, errors: np.ndarray) -> np.ndarray:
        return np.asarray(errors**2)


@METRICS.register
class MAE(_Error):
    """The mean absolute error."""

    def __init__(self, name: str = "mae", *, average: Average = "macro") -> None:
        super().__init__(name, average)

    def _size(self, errors: np.ndarray) -> np.ndarray:
        return abs(errors)
