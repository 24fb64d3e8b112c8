"""What a metric is."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from workbench.backend.transfers import to_host
from workbench.base.registry import Configurable, Registry


class EvalMetric(Configurable, ABC):
    """A running mean. A subclass's `update` adds to `sum_metric` and `num_inst`; one that is no
    mean also writes `reset` and `get`."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.reset()

    def reset(self) -> None:
        self.sum_metric = 0.0
        self.num_inst = 0

    @abstractmethod
    def update(self, labels: Any, preds: Any) -> None:
        """Count one batch. Both are lists with one array per output or per device."""

    def get(self) -> tuple[Any, Any]:
        """The name and the value, which is NaN before any update."""
        return self.name, self.sum_metric / self.num_inst if self.num_inst else math.nan

    def get_name_value(self) -> list[tuple[str, float]]:
        return [self.get()]

    def __repr__(self) -> str:
        return f"EvalMetric: {dict(self.get_name_value())}"


class ArrayMetric(EvalMetric):
    """A built-in metric. Unless asked to average over batches, it ignores where they end."""

    _is_for_classes = True

    @abstractmethod
    def _count(self, labels: np.ndarray, predictions: np.ndarray) -> None: ...

    def update(self, labels: Any, preds: Any) -> None:
        labels, preds = (v if isinstance(v, list | tuple) else [v] for v in (labels, preds))
        if len(labels) != len(preds):
            raise ValueError(f"{self.name} got {len(labels)} label arrays for {len(preds)} outputs")
        self._count_batch(zip(map(to_host, labels), map(to_host, preds), strict=True))

    def _count_batch(self, parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> None:
        for labels, predictions in parts:
            self._count(labels, predictions)


class SampleMean(ArrayMetric):
    """The mean of a score that each sample has by itself."""

    @abstractmethod
    def _scores(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray: ...

    def _count(self, labels: np.ndarray, predictions: np.ndarray) -> None:
        self._add(self._scores(labels, predictions))

    def _add(self, scores: np.ndarray, samples: int | None = None) -> None:
        # Adding strictly in order makes the total independent of how samples are batched.
        self.sum_metric = float(np.append(self.sum_metric, scores).cumsum()[-1])
        self.num_inst += samples or scores.size


class GivenMean(SampleMean):
    """The mean of scores that are worked out elsewhere, and handed to `Scoreboard.add_sums`."""

    def _scores(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return np.empty(0)


class CompositeEvalMetric(EvalMetric):
    """Several metrics, updated together."""

    def __init__(self, metrics: Iterable[Any] = (), name: str = "composite") -> None:
        self.metrics = [create(metric) for metric in metrics]
        super().__init__(name)

    def add(self, metric: Any) -> None:
        self.metrics.append(create(metric))

    def reset(self) -> None:
        for metric in self.metrics:
            metric.reset()

    def update(self, labels: Any, preds: Any) -> None:
        for metric in self.metrics:
            metric.update(labels, preds)

    def get(self) -> tuple[list[str], list[float]]:
        pairs = self.get_name_value()
        return [name for name, _ in pairs], [value for _, value in pairs]

    def get_name_value(self) -> list[tuple[str, float]]:
        return [pair for metric in self.metrics for pair in metric.get_name_value()]


METRICS: Registry[EvalMetric] = Registry("metric")


def create(metric: Any, *args: Any, **settings: Any) -> EvalMetric:
    """A metric from its name, or several as one from a list."""
    if isinstance(metric, list | tuple):
        return CompositeEvalMetric(create(each, *args, **settings) for each in metric)
    return metric if isinstance(metric, EvalMetric) else METRICS.create(metric, *args, **settings)
