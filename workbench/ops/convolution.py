"""Two-dimensional convolution."""

from dataclasses import dataclass
from typing import Literal

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import convolution
from workbench.backend.window import Window
from workbench.base.settings import check_range
from workbench.ops.operator import OPERATORS, Backward, Operator, Plan, Role
from workbench.ops.windows import fitted_size, pair


@OPERATORS.named("Convolution")
@dataclass(frozen=True)
class Convolution(Operator):
    """Slides `num_filter` filters over (N, C, H, W) images."""

    kernel: Shape
    num_filter: int
    stride: Shape = ()
    pad: Shape = ()
    dilate: Shape = ()
    num_group: Literal[1] = 1
    no_bias: bool = False
    layout: Literal["NCHW"] | None = None

    def __post_init__(self) -> None:
        check_range("num_filter", self.num_filter, at_least=1)
        self.window()

    def window(self) -> Window:
        return Window(
            pair("kernel", self.kernel, 1, optional=False),
            pair("stride", self.stride, 1),
            pair("pad", self.pad, 0),
            pair("dilate", self.dilate, 1),
        )

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "weight": "weight", **({} if self.no_bias else {"bias": "bias"})}

    def shapes(self, data: Shape) -> dict[str, Shape]:
        size = fitted_size(self.window(), data)
        return {
            "weight": (self.num_filter, data[1], *self.kernel),
            "bias": (self.num_filter,),
            "output": (data[0], self.num_filter, *size),
        }

    def apply(
        self, plan: Plan, out: Array, data: Array, weight: Array, bias: Array = None
    ) -> Backward:
        window = self.window()
        plan.launch(convolution.forward, out, data, weight, bias, window)

        def backward(d_out: Array, d_data: Array, d_weight: Array, d_bias: Array = None) -> None:
            if d_weight is not None:
                plan.launch(convolution.weight_gradient, d_weight, d_out, data, window)
            if d_bias is not None:
                plan.launch(convolution.bias_gradient, d_bias, d_out)
            if d_data is not None:
                plan.launch(convolution.data_gradient, d_data, d_out, weight, window)

        return backward
