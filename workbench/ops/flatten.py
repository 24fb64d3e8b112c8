"""Flattening."""

import math
from dataclasses import dataclass

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import movement
from workbench.ops.operator import OPERATORS, Backward, Operator, Plan


@OPERATORS.named("Flatten", "flatten")
@dataclass(frozen=True)
class Flatten(Operator):
    """Makes each sample one row; images are read in channel, row, column order."""

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"output": (data[0], math.prod(data[1:]))}

    def apply(self, plan: Plan, out: Array, data: Array) -> Backward:
        plan.launch(movement.copy, out, data)
        return lambda d_out, d_data: plan.launch(movement.copy, d_data, d_out)
