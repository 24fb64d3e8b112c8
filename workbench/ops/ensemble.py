"""Several networks side by side, which answer together but learn apart."""

from typing import Literal

from workbench.backend.arrays import Array, Shape, library_of
from workbench.ops.array_operator import ArrayOperator
from workbench.ops.operator import defines
from workbench.ops.softmax import Softmax


@defines("Ensemble")
class Ensemble(ArrayOperator):
    """The mean of (batch, members, outputs) over its members.

    Members that learn from the loss of their mean come to rely on each other, and lose what makes
    an ensemble good. Their own losses exceed that one by a disagreement that needs no label, so
    naming the `loss` that follows adds its gradient, and each member learns as if alone.
    """

    _takes_integers = False

    loss: Literal["none", "softmax", "sigmoid", "mse"] = "none"

    def shapes(self, data: Shape) -> dict[str, Shape]:
        if len(data) != 3:
            raise ValueError(f"its data must be (batch, members, outputs), not {data}")
        return {"output": (data[0], data[2])}

    def forward(self, data: Array) -> Array:
        return data.mean(axis=1)

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        disagreement = self._slope(data) - self._slope(out[:, None])
        return (d_out[:, None] + disagreement) / data.shape[1]

    def _slope(self, scores: Array) -> Array:
        """The part of the loss's gradient that does not depend on the label."""
        if self.loss == "softmax":
            return Softmax().forward(scores)
        if self.loss == "sigmoid":
            return library_of(scores).tanh(scores / 2) / (2 * scores.shape[2])
        return scores * (2 / scores.shape[2] if self.loss == "mse" else 0)
