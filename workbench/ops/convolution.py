"""Two-dimensional convolution."""

from typing import Literal

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import convolution
from workbench.backend.window import Window
from workbench.base.settings import check_range
from workbench.ops.operator import Backward, Operator, Role, defines
from workbench.ops.plan import Plan
from workbench.ops.windows import fitted_size, pair


@defines("Convolution", "Convolution_v1")
class Convolution(Operator):
    """Slides `num_filter` filters over (N, C, H, W) images.

    With `num_group`, each group of filters sees only its own share of the channels.
    """

    kernel: Shape
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()
    num_filter: int
    num_group: int = 1
    no_bias: bool = False
    layout: Literal["NCHW"] | None = None

    def __post_init__(self) -> None:
        check_range("num_filter", self.num_filter, at_least=1)
        check_range("num_group", self.num_group, at_least=1)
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
        if data[1] % self.num_group or self.num_filter % self.num_group:
            raise ValueError(
                f"num_group={self.num_group} must divide both the {self.num_filter} filters "
                f"and the channels of {data}"
            )
        return {
            "weight": (self.num_filter, data[1] // self.num_group, *self.kernel),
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
