"""Pooling, over images or sequences."""

from typing import Literal

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import pooling
from workbench.backend.window import Window
from workbench.ops.operator import Backward, Operator, defines
from workbench.ops.plan import Plan
from workbench.ops.windows import Layout, as_images, fitted_size, image_size, pair, rank_of


@defines("Pooling", "Pooling_v1")
class Pooling(Operator):
    """The maximum, average, sum or p-norm ("lp") of each window of (N, C, H, W) images, or with
    a `kernel` of one side of (N, C, W) sequences. The stride is 1 unless given."""

    kernel: Shape = ()
    pool_type: Literal["max", "avg", "sum", "lp"] = "max"
    global_pool: bool = False
    pooling_convention: Literal["valid", "full"] = "valid"
    stride: Shape = ()
    pad: Shape = ()
    p_value: int | None = None
    count_include_pad: bool | None = None
    layout: Layout | None = None

    def __post_init__(self) -> None:
        if self.pool_type == "lp" and self.p_value not in (1, 2, 3):
            raise ValueError(f"pool_type 'lp' needs a p_value of 1, 2 or 3, not {self.p_value}")
        self.window((1, 1))

    def window(self, size: Shape) -> Window:
        """For images of that height and width."""
        if self.global_pool:
            return Window(size)
        rank = rank_of(self.kernel, self.layout)
        return Window(
            pair("kernel", self.kernel, rank, 1, optional=False),
            pair("stride", self.stride, rank, 1),
            pair("pad", self.pad, rank, 0),
            round_up=self.pooling_convention == "full",
        )

    def shapes(self, data: Shape) -> dict[str, Shape]:
        takes_any_rank = self.global_pool and self.layout is None
        rank = (1 if len(data) == 3 else 2) if takes_any_rank else rank_of(self.kernel, self.layout)
        window = self.window(image_size(data, rank))
        return {"output": (*data[:2], *fitted_size(window, data, rank))}

    def apply(self, plan: Plan, out: Array, data: Array) -> Backward:
        return as_images(self._apply_to_images, plan, out, data)

    def _apply_to_images(self, plan: Plan, out: Array, data: Array) -> Backward:
        window = self.window(data.shape[2:])
        if self.pool_type == "max":
            winners = plan.empty(out.shape, out.dtype)
            plan.launch(pooling.maximum, out, winners, data, window)
            return lambda d_out, d_data: plan.launch(
                pooling.maximum_gradient, d_data, d_out, winners, window
            )
        if self.pool_type == "lp" and (p := self.p_value):
            plan.launch(pooling.norm, out, data, window, p)
            return lambda d_out, d_data: plan.launch(
                pooling.norm_gradient, d_data, d_out, out, data, window, p
            )
        counted = "real" if self.count_include_pad is False else "padded"
        divide_by = counted if self.pool_type == "avg" else "one"
        plan.launch(pooling.total, out, data, window, divide_by)
        return lambda d_out, d_data: plan.launch(
            pooling.total_gradient, d_data, d_out, window, divide_by
        )
