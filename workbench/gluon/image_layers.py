"""Layers for (N, C, H, W) images. A size is one number, or (height, width)."""

import numbers
from typing import Any

from workbench.backend.arrays import Shape
from workbench.gluon.layers import Layer, WeightedLayer

Size = int | Shape


class Conv2D(WeightedLayer):
    """A convolution with `channels` filters. With `groups`, each sees a share of the input's."""

    def __init__(
        self,
        channels: int,
        kernel_size: Size,
        strides: Size = (1, 1),
        padding: Size = (0, 0),
        dilation: Size = (1, 1),
        groups: int = 1,
        layout: str = "NCHW",
        activation: str | None = None,
        use_bias: bool = True,
        weight_initializer: Any = None,
        bias_initializer: Any = "zeros",
        in_channels: int = 0,
        **naming: Any,
    ) -> None:
        attributes = _window(kernel_size, strides, padding, layout) | {"dilate": _pair(dilation)}
        attributes |= {"num_filter": channels, "num_group": groups, "no_bias": not use_bias}
        super().__init__("Convolution", attributes, **naming)
        shape = channels, in_channels // groups, *_pair(kernel_size)
        self._add_parts(shape, (weight_initializer, bias_initializer), activation)

    def _alias(self) -> str:
        return "conv"


class _Pool(Layer):
    def __init__(self, kind: str, attributes: dict[str, Any], **naming: Any) -> None:
        super().__init__("Pooling", {"pool_type": kind} | attributes, **naming)

    def _alias(self) -> str:
        return "pool"


class MaxPool2D(_Pool):
    """The maximum of each window. Unless `strides` is given, windows do not overlap."""

    def __init__(
        self,
        pool_size: Size = (2, 2),
        strides: Size | None = None,
        padding: Size = 0,
        layout: str = "NCHW",
        ceil_mode: bool = False,
        **naming: Any,
    ) -> None:
        window = _window(pool_size, strides, padding, layout)
        super().__init__("max", window | _rounding(ceil_mode), **naming)


class AvgPool2D(_Pool):
    """The mean of each window. Unless `strides` is given, windows do not overlap."""

    def __init__(
        self,
        pool_size: Size = (2, 2),
        strides: Size | None = None,
        padding: Size = 0,
        ceil_mode: bool = False,
        layout: str = "NCHW",
        count_include_pad: bool = True,
        **naming: Any,
    ) -> None:
        window = _window(pool_size, strides, padding, layout) | _rounding(ceil_mode)
        super().__init__("avg", window | {"count_include_pad": count_include_pad}, **naming)


class GlobalMaxPool2D(_Pool):
    """Each channel's maximum, as (N, C, 1, 1)."""

    def __init__(self, layout: str = "NCHW", **naming: Any) -> None:
        super().__init__("max", {"global_pool": True, "layout": layout}, **naming)


class GlobalAvgPool2D(_Pool):
    """Each channel's mean, as (N, C, 1, 1)."""

    def __init__(self, layout: str = "NCHW", **naming: Any) -> None:
        super().__init__("avg", {"global_pool": True, "layout": layout}, **naming)


def _pair(size: Any) -> Shape:
    return (int(size),) * 2 if isinstance(size, numbers.Integral) else tuple(size)


def _window(kernel: Size, strides: Size | None, padding: Size, layout: str) -> dict[str, Any]:
    stride = _pair(kernel if strides is None else strides)
    return {"kernel": _pair(kernel), "stride": stride, "pad": _pair(padding), "layout": layout}


def _rounding(ceil_mode: bool) -> dict[str, Any]:
    return {"pooling_convention": "full" if ceil_mode else "valid"}
