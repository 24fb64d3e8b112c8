"""The metrics of a run, kept together."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from workbench.backend.devices import cpu
from workbench.eager.ndarray import NDArray
from workbench.metrics.metric import ArrayMetric, EvalMetric
from workbench.metrics.state import Arrays, freeze, thaw


class Scoreboard:
    def __init__(self, metrics: Iterable[EvalMetric]) -> None:
        self._metrics: dict[str, EvalMetric] = {}
        for metric in metrics:
            if self._metrics.setdefault(metric.name, metric) is not metric:
                raise ValueError(f"Two of the run's metrics are named {metric.name!r}")

    def update(self, labels: np.ndarray, predictions: np.ndarray, batch_size: int) -> None:
        """Count several batches. A metric gets them at once only if that changes nothing."""
        for metric in self._metrics.values():
            size = len(labels) if type(metric).update is ArrayMetric.update else batch_size
            for start in range(0, len(labels), size):
                batch = (
                    NDArray(a[start : start + size].copy(), cpu()) for a in (labels, predictions)
                )
                metric.update(*([array] for array in batch))

    def values(self, prefix: str = "") -> dict[str, float]:
        return {
            prefix + name: float(np.asarray(metric.get()[1]).item())
            for name, metric in self._metrics.items()
        }

    def reset(self) -> None:
        for metric in self._metrics.values():
            metric.reset()

    def state(self) -> tuple[dict[str, Any], Arrays]:
        """What `restore` needs to go on counting: JSON, and the arrays that it refers to."""
        arrays: Arrays = {}
        return {name: freeze(metric, arrays) for name, metric in self._metrics.items()}, arrays

    def restore(self, state: Mapping[str, Any], arrays: Arrays) -> None:
        for name, metric in self._metrics.items():
            vars(metric).update(thaw(state.get(name, {}), arrays))
