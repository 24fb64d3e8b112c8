"""Dropout."""

from collections.abc import Callable
from typing import Literal

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import dropout, elementwise
from workbench.base.settings import check_range
from workbench.ops.operator import Backward, Operator, axis_in, defines
from workbench.ops.plan import Plan
from workbench.ops.reshaping import Copy


@defines("Dropout")
class Dropout(Operator):
    """In training, zeroes each value with probability p, and scales the rest by 1/(1 − p).

    Args:
        data: The values.
        p: The chance of each to become 0.
        mode: With "always", it also drops values outside training.
        axes: The axes along which values are kept or dropped together.
    """

    p: float = 0.5
    mode: Literal["training", "always"] = "training"
    axes: Shape = ()

    def __post_init__(self) -> None:
        check_range("p", self.p, at_least=0, below=1)

    def shapes(self, data: Shape) -> dict[str, Shape]:
        self._mask_shape(data)
        return {"output": data}

    def apply(self, plan: Plan, out: Array, data: Array) -> Backward:
        if not self._drops(plan):
            return Copy().apply(plan, out, data)
        mask = plan.empty(self._mask_shape(data.shape), out.dtype)
        plan.launch(dropout.mask, mask, *plan.noise(), 1 - self.p)
        plan.launch(elementwise.multiply, out, data, mask)
        return lambda d_out, d_data: plan.launch(elementwise.multiply, d_data, d_out, mask)

    def applied(self, plan: Plan, data: Array) -> tuple[Array, Callable[[Array], Array]]:
        """For use within another operator: the result, and a function from its gradient to that
        of `data`. Where nothing is dropped, nothing is copied."""
        if not self._drops(plan):
            return data, lambda d_out: d_out
        out = plan.empty(data.shape, data.dtype)
        backward = self.apply(plan, out, data)

        def undo(d_out: Array) -> Array:
            backward(d_out, d_data := plan.empty(data.shape, data.dtype))
            return d_data

        return out, undo

    def _drops(self, plan: Plan) -> bool:
        return self.p > 0 and (plan.mode.is_train or self.mode == "always")

    def _mask_shape(self, data: Shape) -> Shape:
        shared = [axis_in(data, axis) for axis in self.axes]
        return tuple(1 if axis in shared else side for axis, side in enumerate(data))
