"""Layers for volumes and videos, of (N, C, D, H, W)."""

from typing import Any

from workbench.compat.namespaces import adds_to
from workbench.gluon import nn
from workbench.gluon.window_layers import (
    AvgPool,
    Convolution,
    GlobalPool,
    MaxPool,
    Size,
    TransposedConvolution,
)


@adds_to(nn)
class Conv3D(Convolution):
    """Slides learned filters over volumes of (N, C, D, H, W).

    Args:
        channels, kernel_size, strides, padding, dilation, groups, activation, use_bias,
            weight_initializer, bias_initializer, in_channels: As for `Conv2D`.
        layout: "NCDHW" or "NDHWC".
        **naming: `prefix` and `params`, as for `Block`.
    """

    _layout = "NCDHW"


@adds_to(nn)
class Conv3DTranspose(TransposedConvolution):
    """A transposed convolution of (N, C, D, H, W) volumes.

    Args:
        channels, kernel_size, strides, padding, dilation, groups, activation, use_bias,
            weight_initializer, bias_initializer, in_channels: As for `Conv2D`.
        output_padding: As for `Conv2DTranspose`.
        layout: "NCDHW" or "NDHWC".
        **naming: `prefix` and `params`, as for `Block`.
    """

    _layout = "NCDHW"


@adds_to(nn)
class MaxPool3D(MaxPool):
    """The maximum of each window of (N, C, D, H, W) volumes.

    Args:
        pool_size, strides, padding, ceil_mode: As for `MaxPool2D`.
        layout: "NCDHW" or "NDHWC".
        **naming: `prefix` and `params`, as for `Block`.
    """

    _layout = "NCDHW"

    def __init__(
        self,
        pool_size: Size = 2,
        strides: Size | None = None,
        padding: Size = 0,
        ceil_mode: bool = False,  # MXNet has it before layout only in three dimensions
        layout: str | None = None,
        **naming: Any,
    ) -> None:
        super().__init__(pool_size, strides, padding, layout, ceil_mode, **naming)


@adds_to(nn)
class AvgPool3D(AvgPool):
    """The mean of each window of (N, C, D, H, W) volumes.

    Args:
        pool_size, strides, padding, ceil_mode, count_include_pad: As for `AvgPool2D`.
        layout: "NCDHW" or "NDHWC".
        **naming: `prefix` and `params`, as for `Block`.
    """

    _layout = "NCDHW"


@adds_to(nn)
class GlobalMaxPool3D(GlobalPool):
    """Each channel's maximum, as (N, C, 1, 1, 1).

    Args:
        layout: "NCDHW" or "NDHWC".
        **naming: `prefix` and `params`, as for `Block`.
    """

    _layout, _kind = "NCDHW", "max"


@adds_to(nn)
class GlobalAvgPool3D(GlobalPool):
    """Each channel's mean, as (N, C, 1, 1, 1).

    Args:
        layout: "NCDHW" or "NDHWC".
        **naming: `prefix` and `params`, as for `Block`.
    """

    _layout, _kind = "NCDHW", "avg"
