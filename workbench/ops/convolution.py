"""Convolution and its transpose, over images or sequences."""

from abc import abstractmethod
from dataclasses import replace

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import convolution
from workbench.backend.window import Window
from workbench.base.settings import check_range
from workbench.ops.operator import Backward, Operator, Role, defines
from workbench.ops.plan import Plan
from workbench.ops.windows import Layout, as_images, fitted_size, image_size, pair, rank_of


class _Filtering(Operator):
    kernel: Shape
    stride: Shape
    dilate: Shape
    pad: Shape
    num_filter: int
    num_group: int
    no_bias: bool
    layout: Layout | None

    def __post_init__(self) -> None:
        check_range("num_filter", self.num_filter, at_least=1)
        check_range("num_group", self.num_group, at_least=1)
        self.window()

    def window(self) -> Window:
        rank = rank_of(self.kernel, self.layout)
        return Window(
            pair("kernel", self.kernel, rank, 1, optional=False),
            pair("stride", self.stride, rank, 1),
            pair("pad", self.pad, rank, 0),
            pair("dilate", self.dilate, rank, 1),
        )

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "weight": "weight", **({} if self.no_bias else {"bias": "bias"})}

    def shapes(self, data: Shape) -> dict[str, Shape]:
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

    def apply(self, plan: Plan, out: Array, *inputs: Array) -> Backward:
        return as_images(self._apply_to_images, plan, out, *inputs)

    @abstractmethod
    def _output_size(self, data: Shape) -> Shape: ...

    @abstractmethod
    def _weight_shape(self, channels: int) -> Shape: ...

    @abstractmethod
    def _apply_to_images(
        self, plan: Plan, out: Array, data: Array, weight: Array, bias: Array = None
    ) -> Backward: ...


@defines("Convolution", "Convolution_v1")
class Convolution(_Filtering):
    """Slides `num_filter` filters over (N, C, H, W) images, or with a `kernel` of one side over
    (N, C, W) sequences.

    With `num_group`, each group of filters sees only its own share of the channels.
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


@defines("Deconvolution")
class Deconvolution(_Filtering):
    """Transposed convolution: each pixel adds a copy of the filters to the output.

    A side becomes stride·(side − 1) + dilate·(kernel − 1) + 1 − 2·pad + adj. A `target_shape`
    chooses `pad` and `adj` to give those sides. The weight is (C, num_filter/num_group, *kernel).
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
        pair("target_shape", self._target, len(self.kernel), 1)
        adj, stride = pair("adj", self.adj, len(self.kernel), 0), self.window().stride
        if not self._target and (adj[0] >= stride[0] or adj[1] >= stride[1]):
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
            sides = zip(full, window.pad, pair("adj", self.adj, rank, 0), strict=True)
            return window, tuple(side - 2 * pad + adj for side, pad, adj in sides)
        target = pair("target_shape", self._target, rank, 1)
        pad = tuple((side - wanted + 1) // 2 for side, wanted in zip(full, target, strict=True))
        window = replace(window, pad=pad)
        if target[0] > full[0] or target[1] > full[1] or window.output_size(target) != size:
            raise ValueError(f"it cannot turn sides {size[-rank:]} into {self._target}")
        return window, target

    def _output_size(self, data: Shape) -> Shape:
        _, size = self._geometry(image_size(data, len(self.kernel)))
        if min(size) < 1:
            raise ValueError(f"pad {self.pad} leaves nothing of the output for {data}")
        return size[-len(self.kernel) :]

    def _weight_shape(self, channels: int) -> Shape:
        return channels, self.num_filter // self.num_group, *self.kernel

    def _apply_to_images(
        self, plan: Plan, out: Array, data: Array, weight: Array, bias: Array = None
    ) -> Backward:
        window, _ = self._geometry(data.shape[2:])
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
