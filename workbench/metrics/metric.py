"""What a metric is."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from workbench.base.registry import Configurable, Registry


class EvalMetric(Configurable, ABC):
    """A running mean. A subclass's `update` adds to `sum_metric` and `num_inst`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.reset()

    def reset(self) -> None:
        self.sum_metric = 0.0
        self.num_inst = 0

    @abstractmethod
    def update(self, labels: Any, preds: Any) -> None:
        """Count one batch. Both are lists with one array per output."""

    def get(self) -> tuple[str, float]:
        """The name and the value, which is NaN before any update."""
        return self.name, self.sum_metric / self.num_inst if self.num_inst else math.nan

    def get_name_value(self) -> list[tuple[str, float]]:
        return [self.get()]

    def __repr__(self) -> str:
        return f"EvalMetric: {dict(self.get_name_value())}"


class SampleMean(EvalMetric):
    """The mean of a score that each sample has by itself."""

    @abstractmethod
    def _scores(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray: ...

    def update(self, labels: Any, preds: Any) -> None:
        labels, preds = (v if isinstance(v, list | tuple) else [v] for v in (labels, preds))
        if len(labels) != len(preds):
            raise ValueError(f"{self.name} got {len(labels)} label arrays for {len(preds)} outputs")
        for label, prediction in zip(labels, preds, strict=True):
            scores = self._scores(np.asarray(label), np.asarray(prediction))
            # Adding strictly in order makes the total independent of how samples are batched.
            self.sum_metric = float(np.append(self.sum_metric, scores).cumsum()[-1])
            self.num_inst += scores.size


METRICS: Registry[EvalMetric] = Registry("metric")
