"""Losses. Each gives one value per sample; `backward` sums them, and `Trainer.step(n)` divides
the gradient by n. Call one as `loss(pred, label, sample_weight=None)`."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, Literal

from workbench.base.registry import Configurable
from workbench.base.settings import check_range, settings_of
from workbench.eager.ndarray import NDArray
from workbench.gluon.hybrid import HybridBlock

__all__ = [
    "CategoricalCrossEntropyLoss",
    "L1Loss",
    "L2Loss",
    "Loss",
    "MSELoss",
    "NLLLoss",
    "SigmoidBCELoss",
    "SigmoidBinaryCrossEntropyLoss",
    "SoftmaxCELoss",
    "SoftmaxCrossEntropyLoss",
]

TINY = 1e-12  # keeps the logarithm of a probability finite


class Loss(HybridBlock, Configurable):
    """Gives one value for each sample. Call one as `loss(pred, label, sample_weight=None)`.

    `sample_weight` is a vector with one number for each sample, or an array that broadcasts to the
    loss's terms. For a loss of your own, subclass this and write `hybrid_forward`.

    Args:
        weight: A number that scales the loss.
        batch_axis: The axis of the samples.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, weight: float | None = None, batch_axis: int = 0, **naming: Any) -> None:
        super().__init__(**naming)
        self._weight, self._batch_axis = weight, batch_axis

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        if len(args) > 2 and len(args) > (at := _place_of_weights(type(self).hybrid_forward)):
            args = *args[:at], self._lined_up(args[at], args[0]), *args[at + 1 :]
        elif "sample_weight" in kwargs:
            kwargs["sample_weight"] = self._lined_up(kwargs["sample_weight"], args[0])
        return super().forward(*args, **kwargs)

    def _lined_up(self, weights: Any, pred: Any) -> Any:
        """A vector with one weight per sample would otherwise broadcast along the last axis."""
        if not isinstance(weights, NDArray) or weights.shape != (pred.shape[self._batch_axis],):
            return weights
        return weights.reshape([-1 if i == self._batch_axis else 1 for i in range(pred.ndim)])

    def _weighted(self, terms: Any, sample_weight: Any) -> Any:
        if sample_weight is not None:
            terms = terms * sample_weight
        return terms if self._weight is None else terms * self._weight

    def _per_sample(self, terms: Any, sample_weight: Any, reduction: str = "mean") -> Any:
        terms = self._weighted(terms, sample_weight)
        return getattr(terms, reduction)(axis=self._batch_axis, exclude=True)


@functools.lru_cache(maxsize=64)
def _place_of_weights(hybrid_forward: Callable[..., Any]) -> int:
    """That of `sample_weight` among the arguments of a call. By another name, it is the third."""
    names = list(inspect.signature(hybrid_forward).parameters)[2:]
    return names.index("sample_weight") if "sample_weight" in names else 2


class L1Loss(Loss):
    """The mean of |pred − label|.

    Args:
        weight, batch_axis: As for `Loss`.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._per_sample(abs(pred - label.reshape_like(pred)), sample_weight)


class L2Loss(Loss):
    """The mean of ½(pred − label)².

    Args:
        weight, batch_axis: As for `Loss`.
        **naming: `prefix` and `params`, as for `Block`.

    Examples:
        >>> wb.gluon.loss.L2Loss()(wb.nd.array([1, 2]), wb.nd.array([1, 0])).tolist()
        [0.0, 2.0]
    """

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._per_sample((pred - label.reshape_like(pred)).square() / 2, sample_weight)


class MSELoss(Loss):
    """(pred − label)² over each sample's values.

    Args:
        reduction: Whether it is their "mean" or their "sum".
        weight, batch_axis: As for `Loss`.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(
        self,
        reduction: Literal["mean", "sum"] = "mean",
        weight: float | None = None,
        batch_axis: int = 0,
        **naming: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **naming)
        self._reduction = settings_of(MSELoss)["reduction"].parse(reduction)

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        squares = (pred - label.reshape_like(pred)).square()
        return self._per_sample(squares, sample_weight, self._reduction)


class SigmoidBinaryCrossEntropyLoss(Loss):
    """−ln of the probability given to a label of 0 or 1.

    A fourth argument of a call, `pos_weight`, scales the terms of the positive labels.

    Args:
        from_sigmoid: Whether `pred` holds probabilities, rather than the scores before a sigmoid.
        weight, batch_axis: As for `Loss`.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(
        self,
        from_sigmoid: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        **naming: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **naming)
        self._from_sigmoid = from_sigmoid

    def hybrid_forward(
        self, F: Any, pred: Any, label: Any, sample_weight: Any = None, pos_weight: Any = None
    ) -> Any:
        label = label.reshape_like(pred)
        if self._from_sigmoid:
            if_one, if_zero = -F.log(pred + TINY), -F.log(1 - pred + TINY)
        else:
            if_one, if_zero = (F.Activation(z, act_type="softrelu") for z in (-pred, pred))
        if pos_weight is not None:
            if_one = if_one * pos_weight
        return self._per_sample(if_one * label + if_zero * (1 - label), sample_weight)


class _ClassLoss(Loss):
    """The label holds class numbers, or without `sparse_label` a distribution along `axis`."""

    def __init__(
        self,
        axis: int = -1,
        sparse_label: bool = True,
        weight: float | None = None,
        batch_axis: int = 0,
        **naming: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **naming)
        self._axis, self._sparse_label = axis, sparse_label

    def _log_probabilities(self, pred: Any) -> Any:
        return pred

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        chosen = self._log_likelihood(self._log_probabilities(pred), label)
        return self._per_sample(-chosen, sample_weight)

    def _log_likelihood(self, logs: Any, label: Any) -> Any:
        if self._sparse_label:
            return logs.pick(label, axis=self._axis, keepdims=True)
        return (logs * label.reshape_like(logs)).sum(axis=self._axis, keepdims=True)


class SoftmaxCrossEntropyLoss(_ClassLoss):
    """−ln softmax(pred)[label], the usual loss for classes.

    Args:
        axis: The axis of the classes.
        sparse_label: Whether a label is a class's number, rather than a probability for each.
        from_logits: Whether `pred` already holds log-probabilities.
        weight, batch_axis: As for `Loss`.
        label_smoothing: The share of each label that is spread evenly over all classes.
        **naming: `prefix` and `params`, as for `Block`.

    Examples:
        >>> loss = wb.gluon.loss.SoftmaxCrossEntropyLoss()
        >>> round(loss(wb.nd.zeros((1, 2)), wb.nd.array([1])).item(), 3)
        0.693
    """

    def __init__(
        self,
        axis: int = -1,
        sparse_label: bool = True,
        from_logits: bool = False,
        weight: float | None = None,
        batch_axis: int = 0,
        label_smoothing: float = 0.0,
        **naming: Any,
    ) -> None:
        check_range("label_smoothing", label_smoothing, at_least=0, at_most=1)
        super().__init__(axis, sparse_label, weight, batch_axis, **naming)
        self._from_logits, self._smoothing = from_logits, label_smoothing

    def _log_probabilities(self, pred: Any) -> Any:
        return pred if self._from_logits else pred.log_softmax(axis=self._axis)

    def _log_likelihood(self, logs: Any, label: Any) -> Any:
        chosen, share = super()._log_likelihood(logs, label), self._smoothing
        if not share:
            return chosen
        return (1 - share) * chosen + share * logs.mean(axis=self._axis, keepdims=True)


class NLLLoss(_ClassLoss):
    """−pred[label], for a `pred` that holds log-probabilities.

    Args:
        axis, sparse_label: As for `SoftmaxCrossEntropyLoss`.
        weight, batch_axis: As for `Loss`.
        **naming: `prefix` and `params`, as for `Block`.
    """


class CategoricalCrossEntropyLoss(_ClassLoss):
    """−ln pred[label], for a `pred` that holds probabilities.

    Args:
        axis, sparse_label: As for `SoftmaxCrossEntropyLoss`.
        weight, batch_axis: As for `Loss`.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def _log_probabilities(self, pred: Any) -> Any:
        return (pred + TINY).log()


SigmoidBCELoss = SigmoidBinaryCrossEntropyLoss
SoftmaxCELoss = SoftmaxCrossEntropyLoss
