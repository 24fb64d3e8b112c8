"""What `fit` tells a watch: each step's own scores, and a row for each epoch."""

import copy
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any

from workbench.metrics.creation import CompositeEvalMetric
from workbench.metrics.metric import EvalMetric
from workbench.watching.watch import Watch

Scores = Iterable[tuple[str, Any]]


class Reporter:
    """A metric holds the mean of the epoch so far, but a curve should show the latest batches. So
    this looks at what each batch has added to the metric's sums."""

    def __init__(self, watch: Watch, metric: EvalMetric) -> None:
        self._watch, self._metrics = watch, list(_members(metric))
        self.before_step()

    def before_step(self) -> None:
        self._sums = [_sums(metric) for metric in self._metrics]

    def scores_of_step(self) -> dict[str, float]:
        scores: dict[str, float] = {}
        for metric, before in zip(self._metrics, self._sums, strict=True):
            if before and (now := _sums(metric)):
                if now[1] == before[1]:
                    continue
                metric = copy.copy(metric)
                metric.sum_metric, metric.num_inst = now[0] - before[0], now[1] - before[1]
            scores |= _named("train", metric.get_name_value())
        return scores

    def end_step(self, scores: dict[str, float]) -> None:
        self._watch.step(**scores)

    def end_epoch(self, training: Scores, validation: Scores) -> None:
        self._watch.epoch(**_named("train", training), **_named("val", validation))


def _members(metric: EvalMetric) -> Iterator[EvalMetric]:
    if isinstance(metric, CompositeEvalMetric):
        for member in metric.metrics:
            yield from _members(member)
    else:
        yield metric


def _sums(metric: EvalMetric) -> tuple[Any, Any] | None:
    """None for a metric that keeps its counts in another way."""
    sums = getattr(metric, "sum_metric", None), getattr(metric, "num_inst", None)
    return sums if isinstance(sums[0], Real) and isinstance(sums[1], Real) else None


def _named(split: str, scores: Scores) -> dict[str, float]:
    return {f"{split}_{name}": float(value) for name, value in scores if isinstance(value, Real)}
