"""Layers for (N, C, H, W) images and (N, C, W) sequences. A size is one number for all sides, or
a tuple with one for each."""

import numbers
from typing import Any, ClassVar

from workbench.backend.arrays import Shape
from workbench.gluon.layers import Layer, WeightedLayer

Size = int | Shape


class _Sliding(Layer):
    _layout: ClassVar[str]

    def _window(self, layout: str | None, **sizes: Any) -> dict[str, Any]:
        """The operator's attributes for these sizes."""
        if layout not in (None, self._layout):
            raise ValueError(f"layout={layout!r} is not supported; use {self._layout!r}")
        rank = len(self._layout) - 2
        return {
            name: (int(size),) * rank if isinstance(size, numbers.Integral) else tuple(size)
            for name, size in sizes.items()
        } | {"layout": self._layout}


class _Filters(_Sliding, WeightedLayer):
    def _alias(self) -> str:
        return "conv"


class _Conv(_Filters):
    def __init__(
        self,
        channels: int,
        kernel_size: Size,
        strides: Size = 1,
        padding: Size = 0,
        dilation: Size = 1,
        groups: int = 1,
        layout: str | None = None,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **naming: Any,
    ) -> None:
        window = self._window(
            layout, kernel=kernel_size, stride=strides, pad=padding, dilate=dilation
        )
        filters = {"num_filter": channels, "num_group": groups, "no_bias": not use_bias}
        super().__init__("Convolution", window | filters, **naming)
        shape = channels, in_channels // groups, *window["kernel"]
        self._add_parts(shape, channels, (weight_initializer, bias_initializer), activation)


class _ConvTranspose(_Filters):
    def __init__(
        self,
        channels: int,
        kernel_size: Size,
        strides: Size = 1,
        padding: Size = 0,
        output_padding: Size = 0,
        dilation: Size = 1,
        groups: int = 1,
        layout: str | None = None,
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **naming: Any,
    ) -> None:
        sizes = {"kernel": kernel_size, "stride": strides, "pad": padding, "dilate": dilation}
        window = self._window(layout, **sizes, adj=output_padding)
        filters = {"num_filter": channels, "num_group": groups, "no_bias": not use_bias}
        super().__init__("Deconvolution", window | filters, **naming)
        shape = in_channels, channels // groups, *window["kernel"]
        self._add_parts(shape, channels, (weight_initializer, bias_initializer), activation)


class _Pool(_Sliding):
    def _windows(
        self, size: Size, strides: Size | None, padding: Size, layout: str | None, ceil_mode: bool
    ) -> dict[str, Any]:
        stride = size if strides is None else strides
        rounding = {"pooling_convention": "full" if ceil_mode else "valid"}
        return self._window(layout, kernel=size, stride=stride, pad=padding) | rounding

    def _alias(self) -> str:
        return "pool"


class _MaxPool(_Pool):
    def __init__(
        self,
        pool_size: Size = 2,
        strides: Size | None = None,
        padding: Size = 0,
        layout: str | None = None,
        ceil_mode: bool = False,
        **naming: Any,
    ) -> None:
        windows = self._windows(pool_size, strides, padding, layout, ceil_mode)
        super().__init__("Pooling", {"pool_type": "max"} | windows, **naming)


class _AvgPool(_Pool):
    def __init__(
        self,
        pool_size: Size = 2,
        strides: Size | None = None,
        padding: Size = 0,
        ceil_mode: bool = False,
        layout: str | None = None,
        count_include_pad: bool = True,
        **naming: Any,
    ) -> None:
        windows = self._windows(pool_size, strides, padding, layout, ceil_mode)
        attributes = {"pool_type": "avg"} | windows | {"count_include_pad": count_include_pad}
        super().__init__("Pooling", attributes, **naming)


class _GlobalPool(_Pool):
    _kind: ClassVar[str]

    def __init__(self, layout: str | None = None, **naming: Any) -> None:
        attributes = {"pool_type": self._kind, "global_pool": True} | self._window(layout)
        super().__init__("Pooling", attributes, **naming)


class Conv2D(_Conv):
    """A convolution of images with `channels` filters of `kernel_size`, whose taps are `dilation`
    apart. They move by `strides` over the input and its `padding` of zeros. With `groups`, each
    sees a share of the input's channels. The other arguments are as for `Dense`."""

    _layout = "NCHW"


class Conv1D(_Conv):
    """A convolution of (N, C, W) sequences, with the arguments of `Conv2D`."""

    _layout = "NCW"


class Conv2DTranspose(_ConvTranspose):
    """The transpose of a `Conv2D` with the same arguments, which enlarges images. A side becomes
    strides·(side − 1) + dilation·(kernel_size − 1) + 1 − 2·padding + output_padding."""

    _layout = "NCHW"


class Conv1DTranspose(_ConvTranspose):
    """A transposed convolution of (N, C, W) sequences, with the arguments of `Conv2DTranspose`."""

    _layout = "NCW"


class MaxPool2D(_MaxPool):
    """The maximum of each window of `pool_size`. Unless `strides` is given, windows do not overlap.
    With `ceil_mode`, the last may reach beyond the image and its `padding`."""

    _layout = "NCHW"


class MaxPool1D(_MaxPool):
    """The maximum of each window of (N, C, W) sequences, with the arguments of `MaxPool2D`."""

    _layout = "NCW"


class AvgPool2D(_AvgPool):
    """The mean of each window, with the arguments of `MaxPool2D`. The padding counts as zeros,
    unless `count_include_pad` is False."""

    _layout = "NCHW"


class AvgPool1D(_AvgPool):
    """The mean of each window of (N, C, W) sequences, with the arguments of `AvgPool2D`."""

    _layout = "NCW"

    def __init__(
        self,
        pool_size: Size = 2,
        strides: Size | None = None,
        padding: Size = 0,
        layout: str | None = None,  # MXNet has it after ceil_mode only in two dimensions
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        **naming: Any,
    ) -> None:
        super().__init__(
            pool_size, strides, padding, ceil_mode, layout, count_include_pad, **naming
        )


class GlobalMaxPool2D(_GlobalPool):
    """Each channel's maximum, as (N, C, 1, 1)."""

    _layout, _kind = "NCHW", "max"


class GlobalMaxPool1D(_GlobalPool):
    """Each channel's maximum, as (N, C, 1)."""

    _layout, _kind = "NCW", "max"


class GlobalAvgPool2D(_GlobalPool):
    """Each channel's mean, as (N, C, 1, 1)."""

    _layout, _kind = "NCHW", "avg"


class GlobalAvgPool1D(_GlobalPool):
    """Each channel's mean, as (N, C, 1)."""

    _layout, _kind = "NCW", "avg"


class UpSampling2D(Layer):
    """Makes images `scale` times as high and wide, by repeating each pixel."""

    def __init__(self, scale: int = 2, **naming: Any) -> None:
        attributes = {"scale": scale, "sample_type": "nearest", "num_args": 1}
        super().__init__("UpSampling", attributes, **naming)
