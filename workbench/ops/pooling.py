"""Two-dimensional pooling."""

from dataclasses import dataclass
from typing import Literal

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import pooling
from workbench.backend.window import Window
from workbench.ops.operator import OPERATORS, Backward, Operator, Plan
from workbench.ops.windows import fitted_size, image_size, pair


@OPERATORS.named("Pooling")
@dataclass(frozen=True)
class Pooling(Operator):
    """The maximum, average or sum of each window. The stride is 1 unless given."""

    kernel: Shape = ()
    pool_type: Literal["max", "avg", "sum"] = "max"
    stride: Shape = ()
    pad: Shape = ()
    pooling_convention: Literal["valid", "full"] = "valid"
    global_pool: bool = False
    count_include_pad: bool | None = None
    p_value: int | None = None  # only for pool_type "lp", but saved graphs always spell it out
    layout: Literal["NCHW"] | None = None

    def __post_init__(self) -> None:
        self.window((1, 1, 1, 1))

    def window(self, data: Shape) -> Window:
        if self.global_pool:
            return Window(image_size(data))
        return Window(
            pair("kernel", self.kernel, 1, optional=False),
            pair("stride", self.stride, 1),
            pair("pad", self.pad, 0),
            round_up=self.pooling_convention == "full",
        )

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"output": (*data[:2], *fitted_size(self.window(data), data))}

    def apply(self, plan: Plan, out: Array, data: Array) -> Backward:
        window = self.window(data.shape)
        if self.pool_type == "max":
            winners = plan.empty(out.shape)
            plan.launch(pooling.maximum, out, winners, data, window)
            return lambda d_out, d_data: plan.launch(
                pooling.maximum_gradient, d_data, d_out, winners, window
            )
        counted = "real" if self.count_include_pad is False else "padded"
        divide_by = counted if self.pool_type == "avg" else "one"
        plan.launch(pooling.total, out, data, window, divide_by)
        return lambda d_out, d_data: plan.launch(
            pooling.total_gradient, d_data, d_out, window, divide_by
        )
