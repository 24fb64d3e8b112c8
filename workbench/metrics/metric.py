"""What a metric is."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from workbench.backend.transfers import to_host
from workbench.base.registry import Configurable, Registry
from workbench.base.settings import settings_of

Names = Sequence[str] | None
Parts = Sequence[tuple[np.ndarray, np.ndarray]]
"""One batch: the labels and the predictions of each output, or of each device."""


class EvalMetric(Configurable, ABC):
    """A score that adds up over batches, by default a running mean.

    A subclass's `update` adds to `sum_metric` and `num_inst`. One that is no mean also writes
    `reset` and `get`.

    Args:
        name: What `get` calls the score.
        output_names: The outputs that `update_dict` picks. By default it takes them all.
        label_names: The labels that `update_dict` picks, likewise.
        **kwargs: A subclass's own settings, for `get_config`. With `has_global_stats=True`, its
            `update` must also add to `global_sum_metric` and `global_num_inst`.

    Examples:
        >>> class Largest(wb.metric.EvalMetric):
        ...     def update(self, labels, preds):
        ...         self.sum_metric += float(preds[0].max().asscalar())
        ...         self.num_inst += 1
        >>> metric = Largest("largest")
        >>> metric.update(None, [wb.nd.array([1, 3])])
        >>> metric.get()
        ('largest', 3.0)
    """

    _by_hand = "output_names", "label_names"
    _has_global_stats = False
    output_names: Names = None
    label_names: Names = None

    def __init__(
        self, name: str, output_names: Names = None, label_names: Names = None, **kwargs: Any
    ) -> None:
        self.name, self.output_names, self.label_names = name, output_names, label_names
        self._has_global_stats, self._kwargs = kwargs.pop("has_global_stats", False), kwargs
        self.reset()

    def reset(self) -> None:
        """Forget every batch."""
        self.sum_metric = self.global_sum_metric = 0.0
        self.num_inst = self.global_num_inst = 0

    def reset_local(self) -> None:
        """Start `get` afresh, while `get_global` goes on counting."""
        self.sum_metric, self.num_inst = 0.0, 0

    @abstractmethod
    def update(self, labels: Any, preds: Any) -> None:
        """Count one batch.

        Args:
            labels: An array of targets, or a list with one for each output or device.
            preds: The network's outputs, in the same form.
        """

    def update_dict(self, label: Mapping[str, Any], pred: Mapping[str, Any]) -> None:
        """Count one batch whose arrays have names, as a module gives them.

        Args:
            label: The targets by name, of which `label_names` picks some.
            pred: The outputs by name, of which `output_names` picks some.
        """
        self.update(self._picked(label, self.label_names), self._picked(pred, self.output_names))

    def get(self) -> tuple[Any, Any]:
        """The name and the value, which is NaN before any update."""
        return self.name, self.sum_metric / self.num_inst if self.num_inst else math.nan

    def get_global(self) -> tuple[Any, Any]:
        """Like `get`, over all batches since `reset`, whatever `reset_local` has done."""
        if not self._has_global_stats:
            return self.get()
        count = self.global_num_inst
        return self.name, self.global_sum_metric / count if count else math.nan

    def get_name_value(self) -> list[tuple[str, float]]:
        """What `get` gives, as a list of pairs."""
        return _pairs(*self.get())

    def get_global_name_value(self) -> list[tuple[str, float]]:
        """What `get_global` gives, as a list of pairs."""
        return _pairs(*self.get_global())

    def get_config(self) -> dict[str, Any]:
        """The class's name and the settings, from which `create` makes the metric again."""
        defaults = {s.name: s.default for s in settings_of(type(self)).values() if not s.required}
        known = {"metric": type(self).__name__, "name": self.name}
        return known | defaults | self._kwargs | self._arguments

    def __repr__(self) -> str:
        return f"EvalMetric: {dict(self.get_name_value())}"

    def _picked(self, arrays: Mapping[str, Any], names: Names) -> list[Any]:
        if missing := [name for name in names or () if name not in arrays]:
            raise KeyError(f"The metric {self.name} asks for {missing[0]!r}; there are {[*arrays]}")
        return [arrays[name] for name in (arrays if names is None else names)]


class ArrayMetric(EvalMetric):
    """A built-in metric. Unless asked to average over batches, it ignores where they end."""

    _is_for_classes = True
    _whole: Self | None = None
    """From the first `reset_local` on, a copy that has forgotten nothing."""

    @abstractmethod
    def _count_batch(self, parts: Parts) -> None: ...

    def reset(self) -> None:
        super().reset()
        self._whole = None

    def reset_local(self) -> None:
        whole: Any = self._whole or copy.deepcopy(self)
        totals = self.global_sum_metric, self.global_num_inst
        self.reset()
        self.global_sum_metric, self.global_num_inst = totals
        if type(self).update.__module__.startswith("workbench."):  # a user's would not feed it
            self._whole = whole

    def get_global(self) -> tuple[Any, Any]:
        return (self._whole or self).get()

    def update(self, labels: Any, preds: Any) -> None:
        labels, preds = as_list(labels), as_list(preds)
        if len(labels) != len(preds):
            raise ValueError(f"{self.name} got {len(labels)} label arrays for {len(preds)} outputs")
        self._count_batch(list(zip(map(to_host, labels), map(to_host, preds), strict=True)))

    def _tallies(self) -> tuple[Self, ...]:
        return (self, self._whole) if self._whole else (self,)

    def _add(self, scores: np.ndarray | np.generic, samples: int | None = None) -> None:
        for tally in self._tallies():
            # Adding strictly in order makes the total independent of how samples are batched.
            tally.sum_metric = float(np.append(tally.sum_metric, scores).cumsum()[-1])
            tally.num_inst += scores.size if samples is None else samples
            self.global_sum_metric, self.global_num_inst = tally.sum_metric, tally.num_inst


class SampleMean(ArrayMetric):
    """The mean of a score that each sample has by itself."""

    @abstractmethod
    def _scores(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray: ...

    def _count_batch(self, parts: Parts) -> None:
        for labels, predictions in parts:
            self._add(self._scores(labels, predictions))


class Pooled(ArrayMetric):
    """No mean: `get` works it out from whatever `_count` has gathered."""

    @abstractmethod
    def _count(self, labels: np.ndarray, predictions: np.ndarray) -> None: ...

    def _count_batch(self, parts: Parts) -> None:
        for labels, predictions in parts:
            for tally in self._tallies():
                tally._count(labels, predictions)
                tally.num_inst += len(labels)
                self.global_num_inst = tally.num_inst


class GivenMean(SampleMean):
    """The mean of scores that are worked out elsewhere, and handed to `Scoreboard.add_sums`."""

    def _scores(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        return np.empty(0)


METRICS: Registry[EvalMetric] = Registry("metric")


def as_list(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def _pairs(names: Any, values: Any) -> list[tuple[str, float]]:
    return (
        list(zip(names, as_list(values), strict=True))
        if isinstance(names, list | tuple)
        else [(names, values)]
    )
