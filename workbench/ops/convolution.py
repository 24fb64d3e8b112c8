"""Convolution and its transpose, over sequences, images or volumes."""

from abc import abstractmethod
from dataclasses import replace
from functools import partial

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import convolution, patches, reductions
from workbench.backend.window import Window
from workbench.base.settings import check_range
from workbench.ops.converting import Form, in_forms
from workbench.ops.operator import Backward, Role, defines
from workbench.ops.plan import Plan
from workbench.ops.windows import Layout, Sliding, fitted_size, image_size, per_axis, rank_of


class _Filtering(Sliding):
    kernel: Shape
    stride: Shape
    dilate: Shape
    pad: Shape
    num_filter: int
    num_group: int
    no_bias: bool

    def __post_init__(self) -> None:
        check_range("num_filter", self.num_filter, at_least=1)
        check_range("num_group", self.num_group, at_least=1)
        self.window()

    def window(self) -> Window:
        rank = rank_of(self.kernel, self.layout)
        return Window(
            per_axis("kernel", self.kernel, rank, 1, optional=False),
            per_axis("stride", self.stride, rank, 1),
            per_axis("pad", self.pad, rank, 0),
            per_axis("dilate", self.dilate, rank, 1),
        )

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "weight": "weight", **({} if self.no_bias else {"bias": "bias"})}

    def _shapes(self, data: Shape) -> dict[str, Shape]:
        size = self._output_size(data)
        if data[1] % self.num_group or self.num_filter % self.num_group:
            raise ValueError(
                f"num_group={self.num_group} must divide both the {self.num_filter} filters "
                f"and the channels of {data}"
            )
        return {
            "weight": self._weight_shape(data[1]),
            "bias": (self.num_filter,),
            "output": (data[0], self.num_filter, *size),
        }

    @abstractmethod
    def _output_size(self, data: Shape) -> Shape: ...

    @abstractmethod
    def _weight_shape(self, channels: int) -> Shape: ...


@defines("Convolution", "Convolution_v1")
class Convolution(_Filtering):
    """Slides `num_filter` filters over sequences, images or volumes.

    Args:
        data: (N, C, W) sequences, (N, C, H, W) images or (N, C, D, H, W) volumes.
        weight: The filters, as (num_filter, C / num_group, *kernel).
        bias: A number for each filter.
        kernel: The sides of a filter: (width,), (height, width) or (depth, height, width).
        stride: The step along each of those axes, by default 1.
        dilate: The distance between a filter's taps along each, by default 1.
        pad: The zeros to add at both ends of each.
        num_filter: The number of filters, and so of the output's channels.
        num_group: With several groups, each filter sees only its group's share of the channels.
        no_bias: Whether there is no `bias`.
        layout: The order of the axes, by default with the channels second. With "NHWC" and the
            like they come last, in the weight too.

    Examples:
        >>> images = wb.sym.var("data")
        >>> layer = wb.sym.Convolution(images, kernel=(3, 3), num_filter=8)
        >>> layer.infer_shape(data=(1, 3, 28, 28))[1]
        [(1, 8, 26, 26)]
    """

    kernel: Shape
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()
    num_filter: int
    num_group: int = 1
    no_bias: bool = False
    layout: Layout | None = None

    def _output_size(self, data: Shape) -> Shape:
        return fitted_size(self.window(), data, len(self.kernel))

    def _weight_shape(self, channels: int) -> Shape:
        return self.num_filter, channels // self.num_group, *self.kernel

    def _apply_to_images(
        self, plan: Plan, out: Array, data: Array, weight: Array, bias: Array = None
    ) -> Backward:
        window = self.window().in_plane()
        plan.launch(convolution.forward, out, data, weight, bias, window)

        def backward(d_out: Array, d_data: Array, d_weight: Array, d_bias: Array = None) -> None:
            if d_weight is not None:
                plan.launch(convolution.weight_gradient, d_weight, d_out, data, window)
            if d_bias is not None:
                plan.launch(convolution.bias_gradient, d_bias, d_out)
            if d_data is not None:
                plan.launch(convolution.data_gradient, d_data, d_out, weight, window)

        return backward

    def _apply_to_volumes(self, plan: Plan, *arrays: Array) -> Backward:
        large, small, filters = _as_images(self.window(), arrays[1], arrays[0], arrays[2])
        return in_forms([small, large, filters], self._apply_to_images, plan, *arrays)


@defines("Deconvolution")
class Deconvolution(_Filtering):
    """Transposed convolution: each pixel adds a copy of the filters to the output.

    A side becomes stride·(side − 1) + dilate·(kernel − 1) + 1 − 2·pad + adj.

    Args:
        data: (N, C, W) sequences, (N, C, H, W) images or (N, C, D, H, W) volumes.
        weight: The filters, as (C, num_filter / num_group, *kernel).
        bias: A number for each of the output's channels.
        kernel: The sides of a filter: (width,), (height, width) or (depth, height, width).
        stride: The step along each of those axes, by default 1.
        dilate: The distance between a filter's taps along each, by default 1.
        pad: How much to cut from both ends of each.
        adj: How much to add at the far end of each, less than the stride.
        target_shape: The output's sides, which then choose `pad` and `adj`.
        num_filter: The number of filters, and so of the output's channels.
        num_group: With several groups, each filter sees only its group's share of the channels.
        no_bias: Whether there is no `bias`.
        layout: The order of the axes, by default with the channels second. With "NHWC" and the
            like they come last, in the weight too.
    """

    kernel: Shape
    stride: Shape = ()
    dilate: Shape = ()
    pad: Shape = ()
    adj: Shape = ()
    target_shape: Shape = ()
    num_filter: int
    num_group: int = 1
    no_bias: bool = True
    layout: Layout | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        per_axis("target_shape", self._target, len(self.kernel), 1)
        adj, stride = per_axis("adj", self.adj, len(self.kernel), 0), self.window().stride
        if not self._target and any(extra >= step for extra, step in zip(adj, stride, strict=True)):
            raise ValueError(f"adj {self.adj} must be below the stride {stride[-len(self.adj) :]}")

    @property
    def _target(self) -> Shape:
        return self.target_shape if any(self.target_shape) else ()  # old files have zeros for none

    def _geometry(self, size: Shape) -> tuple[Window, Shape]:
        """For images of `size`: the window of the convolution that this transposes, and the size
        of the output."""
        window, rank = self.window(), len(self.kernel)
        full = [s * (n - 1) + k for n, s, k in zip(size, window.stride, window.span, strict=True)]
        if not self._target:
            sides = zip(full, window.pad, per_axis("adj", self.adj, rank, 0), strict=True)
            return window, tuple(side - 2 * pad + adj for side, pad, adj in sides)
        target = per_axis("target_shape", self._target, rank, 1)
        pad = tuple((side - wanted + 1) // 2 for side, wanted in zip(full, target, strict=True))
        window = replace(window, pad=pad)
        exceeds = any(wanted > side for side, wanted in zip(full, target, strict=True))
        if exceeds or window.output_size(target) != size:
            raise ValueError(f"it cannot turn sides {size[-rank:]} into {self._target}")
        return window, target

    def _output_size(self, data: Shape) -> Shape:
        _, size = self._geometry(image_size(data, len(self.kernel)))
        if min(size) < 1:
            raise ValueError(f"pad {self.pad} leaves nothing of the output for {data}")
        return size[-len(self.kernel) :]

    def _weight_shape(self, channels: int) -> Shape:
        return channels, self.num_filter // self.num_group, *self.kernel

    def _apply_to_images(self, plan: Plan, out: Array, data: Array, *learned: Array) -> Backward:
        return _transposed(self._geometry(data.shape[2:])[0], plan, out, data, *learned)

    def _apply_to_volumes(
        self, plan: Plan, out: Array, data: Array, weight: Array, bias: Array = None
    ) -> Backward:
        window, _ = self._geometry(data.shape[2:])
        forms, in_plane = _as_images(window, out, data, weight), window.in_plane()
        way_back = in_forms(forms, partial(_transposed, in_plane), plan, out, data, weight)
        if bias is not None:  # only now, or each slice of a filter would add it
            plan.launch(convolution.add_bias, out, bias)

        def backward(d_out: Array, d_data: Array, d_weight: Array, d_bias: Array = None) -> None:
            way_back(d_out, d_data, d_weight)
            if d_bias is not None:
                plan.launch(reductions.total, d_bias, d_out, (0, 2, 3, 4), 1)

        return backward


def _transposed(
    window: Window, plan: Plan, out: Array, data: Array, weight: Array, bias: Array = None
) -> Backward:
    plan.launch(convolution.data_gradient, out, data, weight, window)
    if bias is not None:
        plan.launch(convolution.add_bias, out, bias)

    def backward(d_out: Array, d_data: Array, d_weight: Array, d_bias: Array = None) -> None:
        if d_weight is not None:
            plan.launch(convolution.weight_gradient, d_weight, data, d_out, window)
        if d_bias is not None:
            plan.launch(convolution.bias_gradient, d_bias, d_out)
        if d_data is not None:
            plan.launch(convolution.forward, d_data, d_out, weight, None, window)

    return backward


def _as_images(window: Window, large: Array, small: Array, weight: Array) -> list[Form]:
    """A convolution from `large` volumes to `small` ones is one of images, once the slices that a
    filter covers count as channels."""

    def stacked(volumes: Shape, along_depth: Window) -> Form:
        batch, channels = volumes[0] * small.shape[2], volumes[1] * along_depth.kernel[0]
        kernels = patches.stack_slices, patches.sum_slices
        return Form((batch, channels, *volumes[3:]), *kernels, (along_depth,))

    filters, channels, depth, *plane = weight.shape
    return [
        stacked(large.shape, window.along_depth()),
        stacked(small.shape, Window((1, 1))),
        Form((filters, channels * depth, *plane)),
    ]
