"""The metrics of a run, kept together."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from workbench.backend.devices import cpu
from workbench.eager.ndarray import NDArray
from workbench.metrics.metric import METRICS, SampleMean


class Scoreboard:
    """Accuracy, log loss, and any `extra` metrics. For classes, the loss is the log loss."""

    def __init__(self, extra: Iterable[Mapping[str, Any]] = ()) -> None:
        self._metrics = {name: METRICS.create(name) for name in ("accuracy", "logloss")}
        self._metrics |= {spec["name"]: METRICS.build(spec) for spec in extra}

    def update(self, labels: np.ndarray, probabilities: np.ndarray, batch_size: int) -> None:
        """Count several batches. A metric gets them at once only if that changes nothing."""
        for metric in self._metrics.values():
            size = len(labels) if isinstance(metric, SampleMean) else batch_size
            for start in range(0, len(labels), size):
                batch = (NDArray(a[start : start + size], cpu()) for a in (labels, probabilities))
                metric.update(*([array] for array in batch))

    def values(self, prefix: str = "") -> dict[str, float]:
        scores = {name: float(metric.get()[1]) for name, metric in self._metrics.items()}
        return {prefix + name: v for name, v in ({"loss": scores["logloss"]} | scores).items()}

    def reset(self) -> None:
        for metric in self._metrics.values():
            metric.reset()

    def totals(self) -> dict[str, tuple[float, int]]:
        """What `restore` needs to go on counting."""
        return {k: (float(m.sum_metric), int(m.num_inst)) for k, m in self._metrics.items()}

    def restore(self, totals: Mapping[str, tuple[float, int]]) -> None:
        for name, metric in self._metrics.items():
            metric.sum_metric, metric.num_inst = totals[name]
