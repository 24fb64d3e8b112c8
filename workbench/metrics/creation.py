"""Metrics from names, from functions and from other metrics."""

import json
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from workbench.backend.transfers import to_host
from workbench.metrics.metric import METRICS, EvalMetric, Names, as_list


def create(metric: Any, *args: Any, **settings: Any) -> EvalMetric:
    """Make a metric.

    Args:
        metric: A name such as "acc", a function as for `CustomMetric`, what `get_config` gave, or
            a list of these, which become one `CompositeEvalMetric`. A metric is returned as it is.
        *args: Arguments for the metric's class.
        **settings: Its keyword arguments.

    Examples:
        >>> both = wb.metric.create(["acc", "f1"])
        >>> both.update(wb.nd.array([1, 0]), wb.nd.array([[0.2, 0.8], [0.6, 0.4]]))
        >>> both.get()
        (['accuracy', 'f1'], [1.0, 1.0])
    """
    if isinstance(metric, EvalMetric):
        return metric
    if isinstance(metric, list | tuple):
        return CompositeEvalMetric([create(each, *args, **settings) for each in metric])
    if isinstance(metric, type) and issubclass(metric, EvalMetric):
        return metric(*args, **settings)
    if callable(metric):
        return CustomMetric(metric, *args, **settings)
    if isinstance(metric, str) and metric.startswith("{"):
        metric = json.loads(metric)
    if isinstance(metric, Mapping):
        return create(**metric, **settings)
    return METRICS.create(metric, *args, **settings)


@METRICS.named("composite", "CompositeEvalMetric", is_listed=False)
class CompositeEvalMetric(EvalMetric):
    """Several metrics, updated together. `get` gives a list of names and a list of values.

    Args:
        metrics: Each in any form that `create` takes.
        name: The name of the whole.
        output_names: The outputs that `update_dict` hands on. By default it hands on all.
        label_names: The labels that it hands on, likewise.
    """

    def __init__(
        self,
        metrics: Iterable[Any] | None = (),
        name: str = "composite",
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        self.metrics = [create(metric) for metric in metrics or ()]
        super().__init__(name, output_names, label_names)

    def add(self, metric: Any) -> None:
        """Add one more.

        Args:
            metric: In any form that `create` takes.
        """
        self.metrics.append(create(metric))

    def get_metric(self, index: int) -> EvalMetric:
        """One of the metrics.

        Args:
            index: Its place, counted from 0.
        """
        return self.metrics[index]

    def reset(self) -> None:
        for metric in self.metrics:
            metric.reset()

    def reset_local(self) -> None:
        for metric in self.metrics:
            metric.reset_local()

    def update(self, labels: Any, preds: Any) -> None:
        for metric in self.metrics:
            metric.update(labels, preds)

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        label, pred = (
            {key: array for key, array in arrays.items() if names is None or key in names}
            for arrays, names in ((label, self.label_names), (pred, self.output_names))
        )
        for metric in self.metrics:
            metric.update_dict(label, pred)

    def get(self) -> tuple[list[str], list[float]]:
        return _unzipped(metric.get_name_value() for metric in self.metrics)

    def get_global(self) -> tuple[list[str], list[float]]:
        return _unzipped(metric.get_global_name_value() for metric in self.metrics)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"metrics": [each.get_config() for each in self.metrics]}


class CustomMetric(EvalMetric):
    """The mean of what a function gives for each batch.

    Args:
        feval: Takes the labels and the predictions as NumPy arrays. It returns a score, or a sum
            of scores together with their number.
        name: By default the function's.
        allow_extra_outputs: Whether there may be more outputs than labels. The last are skipped.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.

    Examples:
        >>> worst = wb.metric.CustomMetric(lambda y, p: float(abs(y - p).max()), "worst")
        >>> worst.update(wb.nd.array([1, 2]), wb.nd.array([1, 5]))
        >>> worst.get()
        ('worst', 3.0)
    """

    def __init__(
        self,
        feval: Callable[[np.ndarray, np.ndarray], Any],
        name: str | None = None,
        allow_extra_outputs: bool = False,
        output_names: Names = None,
        label_names: Names = None,
    ) -> None:
        own = getattr(feval, "__name__", type(feval).__name__)
        name = name or (own if own.isidentifier() else f"custom({own})")
        super().__init__(name, output_names, label_names, has_global_stats=True)
        self._feval, self._allow_extra_outputs = feval, allow_extra_outputs

    def update(self, labels: Any, preds: Any) -> None:
        labels, preds = as_list(labels), as_list(preds)
        if len(labels) != len(preds) and not self._allow_extra_outputs:
            raise ValueError(
                f"{self.name} got {len(labels)} label arrays for {len(preds)} outputs; "
                "see allow_extra_outputs"
            )
        for label, pred in zip(labels, preds, strict=False):
            score = self._feval(to_host(label).copy(), to_host(pred).copy())  # it may change them
            total, count = score if isinstance(score, tuple) else (score, 1)
            self.sum_metric, self.num_inst = self.sum_metric + total, self.num_inst + count
            self.global_sum_metric += total
            self.global_num_inst += count

    def get_config(self) -> dict[str, Any]:
        raise NotImplementedError(f"{self.name} is made of a function, which no config can hold")


def _unzipped(lists: Iterable[list[tuple[str, float]]]) -> tuple[list[str], list[float]]:
    pairs = [pair for each in lists for pair in each]
    return [name for name, _ in pairs], [value for _, value in pairs]
