"""Elementwise activations."""

from typing import Literal, get_args

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import activation
from workbench.ops.operator import Backward, Operator, defines
from workbench.ops.plan import Plan

Kind = Literal["relu", "sigmoid", "tanh", "softrelu", "softsign"]


class Increasing(Operator):
    act_type: Kind

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"output": data}

    def apply(self, plan: Plan, out: Array, data: Array) -> Backward:
        plan.launch(activation.forward, out, data, self.act_type)
        return lambda d_out, d_data: plan.launch(
            activation.gradient, d_data, d_out, out, self.act_type
        )

    def _is_exact_in(self, dtype: np.dtype) -> bool:
        return self.act_type == "relu" and dtype == np.float16


@defines("Activation")
class Activation(Increasing):
    """Applies an increasing function to every element.

    Args:
        data: The values.
        act_type: "relu", "sigmoid", "tanh", "softrelu" for ln(1 + eˣ), or "softsign" for x/(1 +
            |x|).

    Examples:
        >>> wb.nd.Activation(wb.nd.array([-1, 2]), act_type="relu").tolist()
        [0.0, 2.0]
    """

    act_type: Kind


def _define_shorthand(kind: Kind) -> None:
    @defines(kind)
    class Shorthand(Increasing):
        __doc__ = f"The same as Activation with act_type={kind!r}."
        act_type = kind


for _kind in get_args(Kind):
    if _kind != "softrelu":  # MXNet has no such shorthand
        _define_shorthand(_kind)
