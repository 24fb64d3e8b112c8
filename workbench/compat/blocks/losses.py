"""The rest of MXNet's losses."""

import math
from typing import Any, Literal

import numpy as np

from workbench import nd
from workbench.base.settings import check_range, settings_of
from workbench.compat.namespaces import adds_to
from workbench.eager.ndarray import NDArray
from workbench.gluon import loss
from workbench.gluon.loss import TINY, Loss


@adds_to(loss)
class KLDivLoss(Loss):
    """The sum of label·(ln label − pred): how far one distribution is from another.

    Args:
        from_logits: Whether `pred` holds log-probabilities, rather than scores before a softmax.
        axis: The axis of that softmax.
        weight, batch_axis, **naming: As for `Loss`.
    """

    def __init__(
        self,
        from_logits: bool = True,
        axis: int = -1,
        weight: float | None = None,
        batch_axis: int = 0,
        **naming: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **naming)
        self._from_logits, self._axis = from_logits, axis

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        logs = pred if self._from_logits else pred.log_softmax(axis=self._axis)
        return self._per_sample(label * ((label + TINY).log() - logs), sample_weight, "sum")


@adds_to(loss)
class HuberLoss(Loss):
    """The mean of e²/(2·rho) for errors e up to rho, and of |e| − rho/2 for larger ones.

    Args:
        rho: The error from which the loss grows only in a straight line.
        weight, batch_axis, **naming: As for `Loss`.

    Examples:
        >>> wb.gluon.loss.HuberLoss()(wb.nd.array([0.5, 3]), wb.nd.zeros(2)).tolist()
        [0.125, 2.5]
    """

    def __init__(
        self, rho: float = 1, weight: float | None = None, batch_axis: int = 0, **naming: Any
    ) -> None:
        check_range("rho", rho, above=0)
        super().__init__(weight, batch_axis, **naming)
        self._rho = rho

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        error, rho = abs(pred - label.reshape_like(pred)), self._rho
        terms = F.where(error > rho, error - rho / 2, error.square() / (2 * rho))
        return self._per_sample(terms, sample_weight)


class _MarginLoss(Loss):
    def __init__(
        self, margin: float = 1, weight: float | None = None, batch_axis: int = 0, **naming: Any
    ) -> None:
        super().__init__(weight, batch_axis, **naming)
        self._margin = margin

    def _shortfall(self, lead: Any) -> Any:
        return (self._margin - lead).relu()


@adds_to(loss)
class HingeLoss(_MarginLoss):
    """The mean of max(0, margin − pred·label), for labels of −1 and 1.

    Args:
        margin: How far on the right side a score must be to cost nothing.
        weight, batch_axis, **naming: As for `Loss`.
    """

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        return self._per_sample(self._shortfall(pred * label.reshape_like(pred)), sample_weight)


@adds_to(loss)
class SquaredHingeLoss(_MarginLoss):
    """The mean of max(0, margin − pred·label)², for labels of −1 and 1.

    Args:
        margin, weight, batch_axis, **naming: As for `HingeLoss`.
    """

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        shortfall = self._shortfall(pred * label.reshape_like(pred))
        return self._per_sample(shortfall.square(), sample_weight)


@adds_to(loss)
class TripletLoss(_MarginLoss):
    """Draws vectors towards some examples and away from others: `loss(pred, positive, negative)`.

    Args:
        margin: By how much the squared distance to the negative must be the larger.
        weight, batch_axis, **naming: As for `Loss`.
    """

    def hybrid_forward(self, F: Any, pred: Any, positive: Any, negative: Any) -> Any:
        near, far = ((pred - other.reshape_like(pred)).square() for other in (positive, negative))
        lead = (far - near).sum(axis=self._batch_axis, exclude=True)
        return self._weighted(self._shortfall(lead), None)


@adds_to(loss)
class LogisticLoss(Loss):
    """The mean of ln(1 + exp(−pred·label)), for labels of −1 and 1.

    Args:
        weight, batch_axis, **naming: As for `Loss`.
        label_format: "signed" for those labels, or "binary" for 0 and 1.
    """

    def __init__(
        self,
        weight: float | None = None,
        batch_axis: int = 0,
        label_format: Literal["signed", "binary"] = "signed",
        **naming: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **naming)
        self._is_signed = settings_of(LogisticLoss)["label_format"].parse(label_format) == "signed"

    def hybrid_forward(self, F: Any, pred: Any, label: Any, sample_weight: Any = None) -> Any:
        label = label.reshape_like(pred)
        share = (label + 1) / 2 if self._is_signed else label
        if_one, if_zero = (F.Activation(z, act_type="softrelu") for z in (-pred, pred))
        return self._per_sample(if_one * share + if_zero * (1 - share), sample_weight)


@adds_to(loss)
class PoissonNLLLoss(Loss):
    """rate − target·ln(rate), for counts. As in MXNet, it gives one mean for the whole batch.

    Args:
        weight, batch_axis, **naming: As for `Loss`.
        from_logits: Whether `pred` holds the logarithm of the rate, rather than the rate.
        compute_full: Whether to add ln(target!) by Stirling's formula. No gradient depends on it.
    """

    def __init__(
        self,
        weight: float | None = None,
        from_logits: bool = True,
        batch_axis: int = 0,
        compute_full: bool = False,
        **naming: Any,
    ) -> None:
        super().__init__(weight, batch_axis, **naming)
        self._from_logits, self._is_full = from_logits, compute_full

    def hybrid_forward(
        self, F: Any, pred: Any, target: Any, sample_weight: Any = None, epsilon: float = 1e-8
    ) -> Any:
        target = target.reshape_like(pred)
        rate, log_rate = (pred.exp(), pred) if self._from_logits else (pred, (pred + epsilon).log())
        terms = rate - target * log_rate
        if self._is_full:
            n = F.maximum(target, 1)
            terms = terms + (target > 1) * (n * n.log() - n + (2 * math.pi * n).log() / 2)
        return self._weighted(terms, sample_weight).mean()


@adds_to(loss)
class CosineEmbeddingLoss(Loss):
    """For pairs of vectors: `loss(input1, input2, label)`, which gives (N, 1).

    It is 1 − cos where the label is 1, and max(0, cos − margin) where it is −1.

    Args:
        weight, batch_axis, **naming: As for `Loss`.
        margin: The cosine up to which a pair that should differ costs nothing.
    """

    def __init__(
        self, weight: float | None = None, batch_axis: int = 0, margin: float = 0, **naming: Any
    ) -> None:
        super().__init__(weight, batch_axis, **naming)
        self._margin = margin

    def hybrid_forward(
        self, F: Any, input1: Any, input2: Any, label: Any, sample_weight: Any = None
    ) -> Any:
        input1, label = input1.reshape_like(input2), label.reshape(-1, 1)
        lengths = F.maximum(input1.norm(axis=-1) * input2.norm(axis=-1), TINY)
        cos = ((input1 * input2).sum(axis=-1) / lengths).reshape(-1, 1)
        terms = (label == 1) * (1 - cos) + (label == -1) * (cos - self._margin).relu()
        return self._weighted(terms, sample_weight)

    def _lined_up(self, weights: Any, pred: Any) -> Any:
        return weights.reshape(-1, 1) if getattr(weights, "ndim", 0) == 1 else weights


@adds_to(loss)
class SDMLLoss(Loss):
    """Makes each row of x1 nearest to the same row of x2: `loss(x1, x2)`.

    The softmax of a row's negative squared distances is compared with a smoothed label.

    Args:
        smoothing_parameter: The share of the label that goes to the other rows.
        weight, batch_axis, **naming: As for `Loss`. The samples must come first.
    """

    def __init__(
        self,
        smoothing_parameter: float = 0.3,
        weight: float = 1.0,
        batch_axis: Literal[0] = 0,
        **naming: Any,
    ) -> None:
        check_range("smoothing_parameter", smoothing_parameter, at_least=0, at_most=1)
        super().__init__(weight, settings_of(SDMLLoss)["batch_axis"].parse(batch_axis), **naming)
        self.smoothing_parameter = smoothing_parameter

    def hybrid_forward(self, F: Any, x1: Any, x2: Any) -> Any:
        if (count := x1.shape[0]) < 2 or x1.shape != x2.shape:
            raise ValueError(f"SDMLLoss needs two or more pairs, not {x1.shape} and {x2.shape}")
        shares = np.full((count, count), self.smoothing_parameter / (count - 1))
        np.fill_diagonal(shares, 1 - self.smoothing_parameter)
        label = nd.array(shares, x1.context, x1.dtype)
        distances = (x1.expand_dims(1) - x2.expand_dims(0)).square().sum(axis=2)
        terms = label * ((label + TINY).log() - (-distances).log_softmax(axis=1))
        return self._per_sample(terms, None, "sum")


@adds_to(loss)
class CTCLoss(Loss):
    """For sequences whose labels are not aligned with their steps, as in speech.

    Call it as `loss(pred, label, pred_lengths=None, label_lengths=None, sample_weight=None)`.
    `pred` holds scores before a softmax, of which the last is for the blank. Without
    `label_lengths`, short labels are filled up with −1.

    Args:
        layout: The order of the batch (N), the time (T) and the scores (C) in `pred`.
        label_layout: The order of the batch and the time in `label`.
        weight, **naming: As for `Loss`.
    """

    def __init__(
        self,
        layout: Literal["NTC", "TNC"] = "NTC",
        label_layout: Literal["NT", "TN"] = "NT",
        weight: float | None = None,
        **naming: Any,
    ) -> None:
        settings = settings_of(CTCLoss)
        super().__init__(weight, settings["label_layout"].parse(label_layout).index("N"), **naming)
        self._layout = settings["layout"].parse(layout)

    def hybrid_forward(
        self,
        F: Any,
        pred: Any,
        label: Any,
        pred_lengths: Any = None,
        label_lengths: Any = None,
        sample_weight: Any = None,
    ) -> Any:
        pred = pred if self._layout == "TNC" else pred.swapaxes(0, 1)
        label = label if self._batch_axis == 0 else label.swapaxes(0, 1)
        lengths = {"data_lengths": pred_lengths, "label_lengths": label_lengths}
        uses = {f"use_{name}": given is not None for name, given in lengths.items()}
        terms = F.CTCLoss(pred, label, **lengths, **uses, blank_label="last")
        return self._weighted(terms, sample_weight)

    def _lined_up(self, weights: Any, pred: Any) -> Any:
        return weights.reshape(-1) if isinstance(weights, NDArray) else weights


# Losses written for MXNet import these two.


@adds_to(loss)
def _apply_weighting(F: Any, loss: Any, weight: Any = None, sample_weight: Any = None) -> Any:
    if isinstance(sample_weight, NDArray) and sample_weight.size == loss.size:
        sample_weight = sample_weight.reshape_like(loss)
    if sample_weight is not None:
        loss = loss * sample_weight
    return loss if weight is None else loss * weight


@adds_to(loss)
def _reshape_like(F: Any, x: Any, y: Any) -> Any:
    return x.reshape_like(y)
