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
        last = f"N{self._layout[2:]}C"
        if layout not in (None, self._layout, last):
            raise ValueError(
                f"layout={layout!r} is not supported; use {self._layout!r} or {last!r}"
            )
        rank = len(self._layout) - 2
        return {
            name: (int(size),) * rank if isinstance(size, numbers.Integral) else tuple(size)
            for name, size in sizes.items()
        } | {"layout": layout or self._layout}


class _Filters(_Sliding, WeightedLayer):
    def _weight_shape(self, filters: int, channels: int) -> Shape:
        kernel, is_first = self._attributes["kernel"], self._attributes["layout"] == self._layout
        return (filters, channels, *kernel) if is_first else (filters, *kernel, channels)

    def _alias(self) -> str:
        return "conv"


class Convolution(_Filters):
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
        shape = self._weight_shape(channels, in_channels // groups)
        self._add_parts(shape, channels, (weight_initializer, bias_initializer), activation)


class TransposedConvolution(_Filters):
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
        shape = self._weight_shape(in_channels, channels // groups)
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


class MaxPool(_Pool):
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


class AvgPool(_Pool):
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


class GlobalPool(_Pool):
    _kind: ClassVar[str]

    def __init__(self, layout: str | None = None, **naming: Any) -> None:
        attributes = {"pool_type": self._kind, "global_pool": True} | self._window(layout)
        super().__init__("Pooling", attributes, **naming)


class Conv2D(Convolution):
    """Slides learned filters over images of (N, C, H, W).

    Each size is one number for both sides, or (height, width).

    Args:
        channels: The number of filters, and so of the output's channels.
        kernel_size: The size of a filter.
        strides: How far a filter moves at a time.
        padding: The zeros to put on each side of the input.
        dilation: How far apart a filter's taps are.
        groups: With more than 1, each filter sees only that share of the input's channels.
        layout: "NCHW", or "NHWC" for channels that come last.
        activation, use_bias, weight_initializer, bias_initializer: As for `Dense`.
        in_channels: The input's number of channels, or 0 to take it from the first batch.
        **naming: `prefix` and `params`, as for `Block`.

    Examples:
        >>> layer = wb.gluon.nn.Conv2D(8, kernel_size=3, strides=2, padding=1)
        >>> layer.initialize()
        >>> layer(wb.nd.ones((4, 3, 28, 28))).shape
        (4, 8, 14, 14)
    """

    _layout = "NCHW"


class Conv1D(Convolution):
    """Slides learned filters over sequences of (N, C, W).

    Args:
        channels, kernel_size, strides, padding, dilation, groups, activation, use_bias,
            weight_initializer, bias_initializer, in_channels: As for `Conv2D`.
        layout: "NCW" or "NWC".
        **naming: `prefix` and `params`, as for `Block`.
    """

    _layout = "NCW"


class Conv2DTranspose(TransposedConvolution):
    """The transpose of a `Conv2D` with the same arguments, which enlarges images.

    A side becomes strides·(side − 1) + dilation·(kernel_size − 1) + 1 − 2·padding + output_padding.

    Args:
        channels, kernel_size, strides, padding, dilation, groups, activation, use_bias,
            weight_initializer, bias_initializer, in_channels: As for `Conv2D`.
        output_padding: What to add to the far end of each side.
        layout: "NCHW" or "NHWC".
        **naming: `prefix` and `params`, as for `Block`.
    """

    _layout = "NCHW"


class Conv1DTranspose(TransposedConvolution):
    """A transposed convolution of (N, C, W) sequences.

    Args:
        channels, kernel_size, strides, padding, dilation, groups, activation, use_bias,
            weight_initializer, bias_initializer, in_channels: As for `Conv2D`.
        output_padding: As for `Conv2DTranspose`.
        layout: "NCW" or "NWC".
        **naming: `prefix` and `params`, as for `Block`.
    """

    _layout = "NCW"


class MaxPool2D(MaxPool):
    """The maximum of each window of images of (N, C, H, W).

    Args:
        pool_size: The size of a window, as one number or (height, width).
        strides: How far it moves at a time. By default windows do not overlap.
        padding: How far it may reach beyond each side.
        layout: "NCHW", or "NHWC" for channels that come last.
        ceil_mode: Whether a last window counts that reaches beyond the image and its padding.
        **naming: `prefix` and `params`, as for `Block`.
    """

    _layout = "NCHW"


class MaxPool1D(MaxPool):
    """The maximum of each window of (N, C, W) sequences.

    Args:
        pool_size, strides, padding, ceil_mode: As for `MaxPool2D`.
        layout: "NCW" or "NWC".
        **naming: `prefix` and `params`, as for `Block`.
    """

    _layout = "NCW"


class AvgPool2D(AvgPool):
    """The mean of each window of images of (N, C, H, W).

    Args:
        pool_size, strides, padding, ceil_mode, layout: As for `MaxPool2D`.
        count_include_pad: Whether the padding counts as zeros.
        **naming: `prefix` and `params`, as for `Block`.
    """

    _layout = "NCHW"


class AvgPool1D(AvgPool):
    """The mean of each window of (N, C, W) sequences.

    Args:
        pool_size, strides, padding, ceil_mode, count_include_pad: As for `AvgPool2D`.
        layout: "NCW" or "NWC".
        **naming: `prefix` and `params`, as for `Block`.
    """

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


class GlobalMaxPool2D(GlobalPool):
    """Each channel's maximum, as (N, C, 1, 1).

    Args:
        layout: "NCHW" or "NHWC".
        **naming: `prefix` and `params`, as for `Block`.
    """

    _layout, _kind = "NCHW", "max"


class GlobalMaxPool1D(GlobalPool):
    """Each channel's maximum, as (N, C, 1).

    Args:
        layout: "NCW" or "NWC".
        **naming: `prefix` and `params`, as for `Block`.
    """

    _layout, _kind = "NCW", "max"


class GlobalAvgPool2D(GlobalPool):
    """Each channel's mean, as (N, C, 1, 1).

    Args:
        layout: "NCHW" or "NHWC".
        **naming: `prefix` and `params`, as for `Block`.
    """

    _layout, _kind = "NCHW", "avg"


class GlobalAvgPool1D(GlobalPool):
    """Each channel's mean, as (N, C, 1).

    Args:
        layout: "NCW" or "NWC".
        **naming: `prefix` and `params`, as for `Block`.
    """

    _layout, _kind = "NCW", "avg"


class UpSampling2D(Layer):
    """Enlarges images by repeating each pixel.

    Args:
        scale: How many times as high and wide they become.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def __init__(self, scale: int = 2, **naming: Any) -> None:
        attributes = {"scale": scale, "sample_type": "nearest", "num_args": 1}
        super().__init__("UpSampling", attributes, **naming)
