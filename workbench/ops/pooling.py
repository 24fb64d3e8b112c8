"""Pooling, over sequences, images or volumes."""

from functools import partial
from typing import Literal

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import movement, pooling
from workbench.backend.window import Window
from workbench.ops.converting import Form, in_forms
from workbench.ops.operator import Backward, defines
from workbench.ops.plan import Plan
from workbench.ops.windows import Layout, Sliding, fitted_size, image_size, per_axis, rank_of


@defines("Pooling", "Pooling_v1")
class Pooling(Sliding):
    """The maximum, average, sum or p-norm of each window of sequences, images or volumes.

    Args:
        data: (N, C, W) sequences, (N, C, H, W) images or (N, C, D, H, W) volumes.
        kernel: The sides of a window: (width,), (height, width) or (depth, height, width).
        pool_type: "max", "avg", "sum", or "lp" for the p-norm.
        global_pool: Whether one window covers everything, whatever `kernel` says.
        pooling_convention: "valid" drops a last window that overhangs, and "full" keeps it.
            "same" is for the maxima of sequences, and starts a window at each stride.
        stride: The step along each axis, by default 1.
        pad: How much to add at both ends of each axis.
        p_value: The p of the norm: 1, 2 or 3.
        count_include_pad: With False, an average leaves out the padding.
        layout: The order of the axes, by default with the channels second.

    Examples:
        >>> wb.nd.Pooling(wb.nd.array([[[1, 5, 2, 3]]]), kernel=2, stride=2).tolist()
        [[[5.0, 3.0]]]
    """

    kernel: Shape = ()
    pool_type: Literal["max", "avg", "sum", "lp"] = "max"
    global_pool: bool = False
    pooling_convention: Literal["valid", "full", "same"] = "valid"
    stride: Shape = ()
    pad: Shape = ()
    p_value: int | None = None
    count_include_pad: bool | None = None
    layout: Layout | None = None

    def __post_init__(self) -> None:
        if self.pool_type == "lp" and self.p_value not in (1, 2, 3):
            raise ValueError(f"pool_type 'lp' needs a p_value of 1, 2 or 3, not {self.p_value}")
        if self._is_same and (self.pool_type != "max" or len(self.kernel) != 1 or any(self.pad)):
            raise ValueError("pooling_convention 'same' is for maxima of sequences, without a pad")
        self.window((1, 1))

    @property
    def _is_same(self) -> bool:
        return self.pooling_convention == "same" and not self.global_pool

    def window(self, size: Shape) -> Window:
        """For data with those sides after its channels."""
        if self.global_pool:
            ones = (1,) * len(size)
            return Window(size, ones, (0,) * len(size), ones)
        rank = rank_of(self.kernel, self.layout)
        return Window(
            per_axis("kernel", self.kernel, rank, 1, optional=False),
            per_axis("stride", self.stride, rank, 1),
            per_axis("pad", self.pad if any(self.pad) else (), rank, 0),
            per_axis("dilate", (), rank, 1),
            round_up=self.pooling_convention == "full",
        )

    def _shapes(self, data: Shape) -> dict[str, Shape]:
        if self.global_pool and self.layout is None:
            rank = len(data) - 2 if len(data) in (3, 5) else 2
        else:
            rank = rank_of(self.kernel, self.layout)
        window = self.window(image_size(data, rank))
        size = fitted_size(window, self._extended(data) if self._is_same else data, rank)
        return {"output": (*data[:2], *size)}

    def _extended(self, data: Shape) -> Shape:
        """With room for the last window of "same"."""
        width, stride = data[-1], (self.stride or (1,))[0]
        return *data[:-1], max(width, (width - 1) // stride * stride + self.kernel[0])

    def _apply_to_images(self, plan: Plan, out: Array, data: Array) -> Backward:
        pool = partial(self._pool, self.window(data.shape[2:]))
        if not self._is_same:
            return pool(plan, out, data)
        wider = Form(self._extended(data.shape), pooling.extend, movement.extract, (3, 0))
        return in_forms([None, wider], pool, plan, out, data)

    def _apply_to_volumes(self, plan: Plan, out: Array, data: Array) -> Backward:
        """Each slice is pooled by itself, and then the results along the depth."""
        window, (count, channels, depth, *plane) = self.window(data.shape[2:]), data.shape
        slices = plan.empty((count, channels * depth, *out.shape[3:]), out.dtype)
        as_slices = [None, Form((count, channels * depth, *plane))]
        first = in_forms(as_slices, partial(self._pool, window.in_plane()), plan, slices, data)
        area = out.shape[3] * out.shape[4]
        as_columns = [Form((count, channels, side, area)) for side in (out.shape[2], depth)]
        second = in_forms(as_columns, partial(self._pool, window.along_depth()), plan, out, slices)

        def backward(d_out: Array, d_data: Array) -> None:
            second(d_out, d_slices := plan.empty(slices.shape, d_data.dtype))
            first(d_slices, d_data)

        return backward

    def _pool(self, window: Window, plan: Plan, out: Array, data: Array) -> Backward:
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
        plan.launch(pooling.total, out, data, window, self._divisor)
        return lambda d_out, d_data: plan.launch(
            pooling.total_gradient, d_data, d_out, window, self._divisor
        )

    @property
    def _divisor(self) -> str:
        """In the words of `pooling.total`."""
        counted = "real" if self.count_include_pad is False else "padded"
        return counted if self.pool_type == "avg" else "one"
