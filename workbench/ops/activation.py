"""Elementwise activations."""

from dataclasses import dataclass
from typing import Literal

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import activation
from workbench.ops.operator import OPERATORS, Backward, Operator, Plan


@OPERATORS.named("Activation")
@dataclass(frozen=True)
class Activation(Operator):
    """Applies an increasing function to every element."""

    act_type: Literal["relu", "sigmoid", "tanh", "softrelu", "softsign"]

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"output": data}

    def apply(self, plan: Plan, out: Array, data: Array) -> Backward:
        plan.launch(activation.forward, out, data, self.act_type)
        return lambda d_out, d_data: plan.launch(
            activation.gradient, d_data, d_out, out, self.act_type
        )
