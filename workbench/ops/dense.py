"""The fully connected layer."""

import math
from functools import partial

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import dense
from workbench.base.settings import check_range
from workbench.ops.operator import Backward, Operator, Role, defines
from workbench.ops.plan import Plan


@defines("FullyConnected")
class FullyConnected(Operator):
    """y = x·Wᵀ + b, over each flattened sample, or with `flatten=False` over the last axis.

    Args:
        data: The values x.
        weight: W, with a row for each output.
        bias: b, with a number for each output.
        num_hidden: The number of outputs.
        no_bias: Whether there is no `bias`.
        flatten: Whether each sample is made one row first.

    Examples:
        >>> layer = wb.sym.FullyConnected(wb.sym.var("data"), num_hidden=10)
        >>> layer.infer_shape(data=(32, 1, 28, 28))[1]
        [(32, 10)]
    """

    num_hidden: int
    no_bias: bool = False
    flatten: bool = True

    def __post_init__(self) -> None:
        check_range("num_hidden", self.num_hidden, at_least=1)

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "weight": "weight", **({} if self.no_bias else {"bias": "bias"})}

    def shapes(self, data: Shape) -> dict[str, Shape]:
        kept = data[:1] if self.flatten else data[:-1]
        return {
            "weight": (self.num_hidden, math.prod(data[len(kept) :])),
            "bias": (self.num_hidden,),
            "output": (*kept, self.num_hidden),
        }

    def apply(
        self, plan: Plan, out: Array, data: Array, weight: Array, bias: Array = None
    ) -> Backward:
        plan.launch(dense.forward, out, data, weight, bias)
        return partial(self.backward, plan, data, weight)

    @staticmethod
    def backward(
        plan: Plan,
        data: Array,
        weight: Array,
        d_out: Array,
        d_data: Array,
        d_weight: Array,
        d_bias: Array = None,
    ) -> None:
        if d_weight is not None:
            plan.launch(dense.weight_gradient, d_weight, d_out, data)
        if d_bias is not None:
            plan.launch(dense.bias_gradient, d_bias, d_out)
        if d_data is not None:
            plan.launch(dense.data_gradient, d_data, d_out, weight)
