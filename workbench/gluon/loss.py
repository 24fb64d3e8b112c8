"""Losses. Each gives one value per sample; `backward` sums them, and `Trainer.step(n)` divides
the gradient by n. Call one as `loss(pred, label, sample_weight=None)`."""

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

_TINY = 1e-12  # keeps the logarithm of a probability finite


class Loss(HybridBlock, Configurable):
    """A loss is scaled by `weight`, and by any `sample_weight`: a vector with one number per
    sample, or an array that broadcasts to the loss's terms."""

    def __init__(self, weight: float | None = None, batch_axis: int = 0, **naming: Any) -> None:
        super().__init__(**naming)
        self._weight, self._batch_axis = weight, batch_axis

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        if len(args) > 2:
            args = *args[:2], self._lined_up(args[2], args[0]), *args[3:]
        elif "sample_weight" in kwargs:
            kwargs["sample_weight"] = self._lined_up(kwargs["sample_weight"], args[0])
        return super().forward(*args, **kwargs)

    def _lined_up(self, weights: Any, pred: Any) -> Any:
        """A vector with one weight per sample would otherwise broadcast along the last axis."""
        if not isinstance(weights, NDArray) or weights.shape != (pred.shape[self._batch_axis],):
            return weights
        return weights.reshape([-1 if i == self._batch_axis else 1 for i in range(pred.ndim)])

    def _per_sample(self, terms: Any, sample_weight: Any, reduction: str = "mean") -> Any:
        if sample_weight is not None:
            terms = terms * sample_weight
        if self._weight is not None:
            terms = terms * self._weight
        return getattr(terms, reduction)(axis=self._batch_axis, exclude=True)


class L1Loss(Loss):
    """The mean of |pred − label|."""

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._per_sample(abs(pred - label.reshape_like(pred)), sample_weight)


class L2Loss(Loss):
    """The mean of ½(pred − label)²."""

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._per_sample((pred - label.reshape_like(pred)).square() / 2, sample_weight)


class MSELoss(Loss):
    """The mean of (pred − label)² over each sample's values, or their sum."""

    def __init__(self, reduction: Literal["mean", "sum"] = "mean", **settings: Any) -> None:
        super().__init__(**settings)
        self._reduction = settings_of(MSELoss)["reduction"].parse(reduction)

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        squares = (pred - label.reshape_like(pred)).square()
        return self._per_sample(squares, sample_weight, self._reduction)


class SigmoidBinaryCrossEntropyLoss(Loss):
    """−ln of the probability given to the label. `pred` holds logits, unless `from_sigmoid`.

    A fourth argument, `pos_weight`, scales the terms of the positive labels.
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
            if_one, if_zero = -F.log(pred + _TINY), -F.log(1 - pred + _TINY)
        else:
            if_one, if_zero = (F.Activation(z, act_type="softrelu") for z in (-pred, pred))
        if pos_weight is not None:
            if_one = if_one * pos_weight
        return self._per_sample(if_one * label + if_zero * (1 - label), sample_weight)


class _ClassLoss(Loss):
    """The label holds class numbers, or without `sparse_label` a distribution along `axis`."""

    def __init__(self, axis: int = -1, sparse_label: bool = True, **settings: Any) -> None:
        super().__init__(**settings)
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
    """−ln softmax(pred)[label]. With `from_logits`, as MXNet calls it, `pred` holds ln p.

    `label_smoothing` is the share of each label that is spread evenly over all classes.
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
        super().__init__(axis, sparse_label, weight=weight, batch_axis=batch_axis, **naming)
        self._from_logits, self._smoothing = from_logits, label_smoothing

    def _log_probabilities(self, pred: Any) -> Any:
        return pred if self._from_logits else pred.log_softmax(axis=self._axis)

    def _log_likelihood(self, logs: Any, label: Any) -> Any:
        chosen, share = super()._log_likelihood(logs, label), self._smoothing
        if not share:
            return chosen
        return (1 - share) * chosen + share * logs.mean(axis=self._axis, keepdims=True)


class NLLLoss(_ClassLoss):
    """−pred[label], for a `pred` that holds log-probabilities."""


class CategoricalCrossEntropyLoss(_ClassLoss):
    """−ln pred[label], for a `pred` that holds probabilities."""

    def _log_probabilities(self, pred: Any) -> Any:
        return (pred + _TINY).log()


SigmoidBCELoss = SigmoidBinaryCrossEntropyLoss
SoftmaxCELoss = SoftmaxCrossEntropyLoss
