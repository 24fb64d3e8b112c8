"""Heads that make their own gradient: regression outputs, and losses built by hand."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import activation, elementwise, movement
from workbench.ops.operator import Backward, Operator, Role, defines
from workbench.ops.plan import Plan


class Head(Operator):
    @property
    def is_loss(self) -> bool:
        return True

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"output": data}


@dataclass(frozen=True, kw_only=True)
class _Regression(Head):
    """The loss is summed over the batch, and averaged over each sample's outputs."""

    _sign_only: ClassVar[bool] = False

    grad_scale: float = 1.0

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "label": "label"}

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"label": data[:1] if data[1:] == (1,) else data, "output": data}

    def apply(self, plan: Plan, out: Array, data: Array, label: Array) -> Backward:
        self._predict(plan, out, data)
        scale = self.grad_scale / math.prod(out.shape[1:])
        return lambda _, d_data, d_label: plan.launch(
            elementwise.residual, d_data, out, label, scale, self._sign_only
        )

    def _predict(self, plan: Plan, out: Array, data: Array) -> None:
        plan.launch(movement.copy, out, data)

    def _also_accepts(self, given: Shape, shapes: Mapping[str, Shape]) -> bool:
        data = shapes["output"]
        return given[0] == data[0] and math.prod(given) == math.prod(data)


@defines("LinearRegressionOutput")
class LinearRegressionOutput(_Regression):
    """Outputs its data. Its gradient is that of half the squared error.

    Args:
        data: The predictions.
        label: The targets, as many for each sample.
        grad_scale: What the gradient is multiplied by.
    """


@defines("MAERegressionOutput")
class MAERegressionOutput(_Regression):
    """Outputs its data. Its gradient is that of the absolute error.

    Args:
        data: The predictions.
        label: The targets, as many for each sample.
        grad_scale: What the gradient is multiplied by.
    """

    _sign_only = True


@defines("LogisticRegressionOutput")
class LogisticRegressionOutput(_Regression):
    """Outputs p = sigmoid(data). Its gradient is that of the binary cross-entropy: p − label.

    Args:
        data: The scores.
        label: The targets from 0 to 1, as many for each sample.
        grad_scale: What the gradient is multiplied by.
    """

    def _predict(self, plan: Plan, out: Array, data: Array) -> None:
        plan.launch(activation.forward, out, data, "sigmoid")


@defines("MakeLoss", "make_loss")
class MakeLoss(Head):
    """Outputs its data, and makes their sum the loss.

    Args:
        data: The terms of the loss.
        grad_scale: What the gradient is multiplied by.
        normalization: What it is divided by: nothing ("null"), the "batch" size, or the number of
            "valid" terms.
        valid_thresh: The value above which a term is valid.
    """

    grad_scale: float = 1.0
    normalization: Literal["null", "batch", "valid"] = "null"
    valid_thresh: float = 0.0

    def apply(self, plan: Plan, out: Array, data: Array) -> Backward:
        plan.launch(movement.copy, out, data)
        if self.normalization == "valid":
            return lambda _, d_data: plan.launch(self._share_among_valid, d_data, data)
        scale = self.grad_scale / (out.shape[0] if self.normalization == "batch" else 1)
        return lambda _, d_data: plan.launch(movement.fill, d_data, scale)

    def _share_among_valid(self, d_data: Array, data: Array) -> None:
        d_data[...] = self.grad_scale / np.maximum((data > self.valid_thresh).sum(), 1)


@defines("BlockGrad", "stop_gradient")
class BlockGrad(Head):
    """Outputs its data, and lets no gradient through."""

    _takes_integers = True
    _moves_values = True

    _stops_gradients = True

    def apply(self, plan: Plan, out: Array, data: Array) -> Backward:
        plan.launch(movement.copy, out, data)
        return lambda _, d_data: plan.launch(movement.fill, d_data, 0.0)
