"""The metrics of a run, kept together."""

from collections.abc import Callable, Container, Iterable, Mapping
from itertools import product
from typing import Any

import numpy as np

from workbench.backend.devices import cpu
from workbench.eager.attributes import Arrays, freeze, thaw
from workbench.eager.ndarray import NDArray
from workbench.metrics.metric import ArrayMetric, EvalMetric, SampleMean

Decisions = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


class Scoreboard:
    """`decisions` turns labels and predictions into the rows that the metrics get."""

    def __init__(self, metrics: Iterable[EvalMetric], decisions: Decisions) -> None:
        self._decisions = decisions
        self._metrics: dict[str, EvalMetric] = {}
        for metric in metrics:
            if self._metrics.setdefault(metric.name, metric) is not metric:
                raise ValueError(f"Two of the run's metrics are named {metric.name!r}")

    def update(
        self,
        labels: np.ndarray,
        predictions: np.ndarray,
        batch_size: int,
        *others: "Scoreboard",
        skip: Container[str] = (),
    ) -> None:
        """Count several batches, here and on `others` with the same metrics. A metric gets them at
        once only if that changes nothing."""
        samples, (labels, predictions) = len(labels), self._decisions(labels, predictions)
        batch_size *= len(labels) // max(1, samples)
        for name, metric in self._metrics.items():
            if name in skip:
                continue
            copies: list[Any] = [metric, *(other._metrics[name] for other in others)]
            is_built_in = type(metric).update is ArrayMetric.update
            if is_built_in and isinstance(metric, SampleMean):
                scores = metric._scores(labels, predictions)
                for copy in copies:
                    copy._add(scores)
                continue
            size = len(labels) if is_built_in else batch_size
            for copy, start in product(copies, range(0, len(labels), size)):
                batch = (
                    NDArray(a[start : start + size].copy(), cpu()) for a in (labels, predictions)
                )
                copy.update(*([array] for array in batch))

    def add_sums(self, sums: Mapping[str, np.ndarray], samples: int) -> None:
        """Count batches whose scores have been added up elsewhere, for metrics that are means."""
        for name, each in sums.items():
            metric: Any = self._metrics[name]
            metric._add(each, samples)

    def kinds(self) -> dict[str, type]:
        return {name: type(metric) for name, metric in self._metrics.items()}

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
