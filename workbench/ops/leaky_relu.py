"""The relatives of ReLU."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import activation, dropout, elementwise, movement
from workbench.ops.array_operator import FormulaOperator, reshaped
from workbench.ops.operator import Backward, Role, defines
from workbench.ops.plan import Plan

_SELU_SCALE, _SELU_ALPHA = 1.0507009873554805, 1.6732632423543772


@defines("LeakyReLU")
class LeakyReLU(FormulaOperator):
    """Like ReLU above 0. Below, the slope is fixed (leaky), learned for each channel (prelu) or
    drawn in training (rrelu), or the function curves (elu, selu, gelu).

    Args:
        data: The values.
        gamma: For prelu, a slope for each channel, one for all, or an array that broadcasts along
            the data's leading axes.
        act_type: Which of those functions it is.
        slope: That of leaky, or the depth to which elu falls.
        lower_bound: The least slope that rrelu draws.
        upper_bound: The greatest. In inference, the slope is halfway between the two.
    """

    _takes_integers = False

    act_type: Literal["leaky", "prelu", "rrelu", "elu", "selu", "gelu"] = "leaky"
    slope: float = 0.25
    lower_bound: float = 0.125
    upper_bound: float = 0.334

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "gamma": "slope"} if self.act_type == "prelu" else {"data": "data"}

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"gamma": data[1:2] or data, "output": data}

    def forward(self, data: Array, gamma: Array = None) -> Array:
        if self.act_type in ("elu", "selu"):
            scale, depth = self._exponential()
            return scale * np.where(data > 0, data, depth * np.expm1(np.minimum(data, 0)))
        return np.where(data > 0, data, gamma * data)

    def backward(self, d_out: Array, out: Array, data: Array, gamma: Array = None) -> Any:
        if self.act_type in ("elu", "selu"):
            scale, depth = self._exponential()
            return d_out * np.where(data > 0, scale, out + scale * depth)
        return np.where(data > 0, d_out, gamma * d_out), d_out * np.minimum(data, 0)

    def apply(self, plan: Plan, out: Array, *inputs: Array) -> Backward:
        if self.act_type == "prelu":
            return self._with_learned_slopes(plan, out, *inputs)
        if self.act_type in ("elu", "selu"):
            return super().apply(plan, out, *inputs)
        (data,) = inputs
        if self.act_type == "gelu":
            plan.launch(activation.gelu, out, data)
            return lambda d_out, d_data: plan.launch(activation.gelu_gradient, d_data, d_out, data)
        if self.act_type == "leaky" or not plan.mode.is_train:
            slope = self._fixed_slope()
            plan.launch(elementwise.leak, out, data, data, slope)
            return lambda d_out, d_data: plan.launch(elementwise.leak, d_data, d_out, data, slope)
        slopes = plan.empty(out.shape, out.dtype)
        plan.launch(dropout.uniform, slopes, *plan.noise(), self.lower_bound, self.upper_bound)
        plan.launch(elementwise.apply, slopes, _one_above_zero, slopes, data)
        plan.launch(elementwise.multiply, out, data, slopes)
        return lambda d_out, d_data: plan.launch(elementwise.multiply, d_data, d_out, slopes)

    def _with_learned_slopes(self, plan: Plan, out: Array, data: Array, gamma: Array) -> Backward:
        by_channel = reshaped(plan, gamma, self._spread(gamma.shape, data.shape))
        way_back = super().apply(plan, out, data, by_channel)

        def backward(d_out: Array, d_data: Array, d_gamma: Array) -> None:
            sums = None if d_gamma is None else plan.empty(by_channel.shape, d_gamma.dtype)
            way_back(d_out, d_data, sums)
            if d_gamma is not None:
                plan.launch(movement.copy, d_gamma, sums)

        return backward

    def _spread(self, gamma: Shape, data: Shape) -> Shape:
        """The shape in which the slopes broadcast. A vector of them lies along the channels."""
        return *gamma, *[1] * (len(data) - max(len(gamma), 2))

    def _also_accepts(self, given: Shape, shapes: Mapping[str, Shape]) -> bool:
        leading = zip(given, shapes["output"], strict=False)
        broadcasts = all(side in (1, full) for side, full in leading)
        return given == (1,) or (1 < len(given) <= len(shapes["output"]) and broadcasts)

    def _fixed_slope(self) -> float:
        return self.slope if self.act_type == "leaky" else (self.lower_bound + self.upper_bound) / 2

    def _exponential(self) -> tuple[float, float]:
        return (_SELU_SCALE, _SELU_ALPHA) if self.act_type == "selu" else (1.0, self.slope)


def _one_above_zero(slopes: Array, data: Array) -> Array:
    return np.where(data > 0, 1, slopes)
