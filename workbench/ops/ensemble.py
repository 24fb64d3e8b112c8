"""Several networks side by side, which answer together but learn apart."""

from typing import Literal

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import elementwise, reductions
from workbench.ops.array_operator import reshaped
from workbench.ops.operator import Backward, Operator, defines
from workbench.ops.plan import Plan
from workbench.ops.softmax import Softmax


@defines("Ensemble")
class Ensemble(Operator):
    """The mean of (batch, members, outputs) over its members.

    Members that learn from the loss of their mean come to rely on each other, and lose what makes
    an ensemble good. Their own losses exceed that one by a disagreement that needs no label, so
    naming the `loss` that follows adds its gradient, and each member learns as if alone.

    Args:
        data: Each member's outputs.
        loss: The kind of loss that follows, or "none" for the gradient of a plain mean.
    """

    loss: Literal["none", "softmax", "sigmoid", "mse"] = "none"

    def shapes(self, data: Shape) -> dict[str, Shape]:
        if len(data) != 3:
            raise ValueError(f"its data must be (batch, members, outputs), not {data}")
        return {"output": (data[0], data[2])}

    def apply(self, plan: Plan, out: Array, data: Array) -> Backward:
        plan.launch(reductions.total, out, data, (1,), data.shape[1])

        def backward(d_out: Array, d_data: Array) -> None:
            shared = (reshaped(plan, a, (a.shape[0], 1, a.shape[1])) for a in (d_out, out))
            plan.launch(elementwise.apply, d_data, self._gradient, *shared, data)

        return backward

    def _gradient(self, d_out: Array, out: Array, data: Array) -> Array:
        disagreement = self._slope(data) - self._slope(out)
        return (d_out + disagreement) / data.shape[1]

    def _slope(self, scores: Array) -> Array:
        """The part of the loss's gradient that does not depend on the label."""
        if self.loss == "softmax":
            return Softmax().forward(scores)
        if self.loss == "sigmoid":
            return np.tanh(scores / 2) / (2 * scores.shape[2])
        return scores * (2 / scores.shape[2] if self.loss == "mse" else 0)
