"""ResNet, in which each unit adds to its input (He et al., 2015 and 2016)."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from workbench.compat.blocks.model_zoo.parts import (
    Classifier,
    conv,
    norm_relu,
    quartering_stem,
    stack,
    stage,
)
from workbench.gluon import nn
from workbench.gluon.block import Block


class _Unit(nn.HybridBlock):
    downsample: Any

    def __init__(
        self,
        channels: int,
        stride: int,
        downsample: bool = False,
        in_channels: int = 0,
        **naming: Any,
    ) -> None:
        super().__init__(**naming)
        self._add_layers(channels, stride, in_channels)
        self.downsample = None
        if downsample:
            self.downsample = self._shortcut(conv(channels, 1, stride, in_channels=in_channels))

    def _add_layers(self, channels: int, stride: int, in_channels: int) -> None:
        raise NotImplementedError

    def _shortcut(self, projection: Block) -> Block:
        return projection


class _UnitV1(_Unit):
    body: nn.HybridSequential

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        total = self.body(x) + (x if self.downsample is None else self.downsample(x))
        return F.Activation(total, act_type="relu")

    def _shortcut(self, projection: Block) -> Block:
        return stack(projection, nn.BatchNorm())


class BasicBlockV1(_UnitV1):
    """Two 3×3 convolutions, whose result is added to the input before a ReLU.

    Args:
        channels: The number of the output's channels.
        stride: By how much it shrinks the image.
        downsample: Whether the input passes a convolution too, to get the output's shape.
        in_channels: The number of the input's channels, or 0 to take it from the first batch.
        **naming: `prefix` and `params`, as for `Block`.
    """

    def _add_layers(self, channels: int, stride: int, in_channels: int) -> None:
        first = conv(channels, 3, stride, in_channels=in_channels), *norm_relu()
        self.body = stack(*first, conv(channels, 3, in_channels=channels), nn.BatchNorm())


class BottleneckV1(_UnitV1):
    """Like `BasicBlockV1`, with one narrow 3×3 convolution between two of 1×1.

    Args:
        channels, stride, downsample, in_channels, **naming: As for `BasicBlockV1`.
    """

    def _add_layers(self, channels: int, stride: int, in_channels: int) -> None:
        narrow = channels // 4
        self.body = stack(conv(narrow, 1, stride, use_bias=True), *norm_relu())
        self.body.add(conv(narrow, 3, in_channels=narrow), *norm_relu())
        self.body.add(conv(channels, use_bias=True), nn.BatchNorm())


class _UnitV2(_Unit):
    def _add_steps(self, *convolutions: Block) -> None:
        self._numbers = range(1, len(convolutions) + 1)
        for number, convolution in enumerate(convolutions, 1):
            setattr(self, f"bn{number}", nn.BatchNorm())
            setattr(self, f"conv{number}", convolution)

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        shortcut = x
        for number in self._numbers:
            x = F.Activation(getattr(self, f"bn{number}")(x), act_type="relu")
            if number == 1 and self.downsample is not None:
                shortcut = self.downsample(x)
            x = getattr(self, f"conv{number}")(x)
        return x + shortcut


class BasicBlockV2(_UnitV2):
    """Two 3×3 convolutions, each after a BatchNorm and a ReLU, whose result is added to the input.

    Args:
        channels, stride, downsample, in_channels, **naming: As for `BasicBlockV1`.
    """

    def _add_layers(self, channels: int, stride: int, in_channels: int) -> None:
        first = conv(channels, 3, stride, in_channels=in_channels)
        self._add_steps(first, conv(channels, 3, in_channels=channels))


class BottleneckV2(_UnitV2):
    """Like `BasicBlockV2`, with one narrow 3×3 convolution between two of 1×1.

    Args:
        channels, stride, downsample, in_channels, **naming: As for `BasicBlockV1`.
    """

    def _add_layers(self, channels: int, stride: int, in_channels: int) -> None:
        narrow = channels // 4
        self._add_steps(conv(narrow), conv(narrow, 3, stride, in_channels=narrow), conv(channels))


class _ResNet(Classifier):
    def __init__(
        self,
        block: Callable[..., Block],
        layers: Sequence[int],
        channels: Sequence[int],
        classes: int = 1000,
        thumbnail: bool = False,
        **naming: Any,
    ) -> None:
        if len(channels) != len(layers) + 1:
            raise ValueError("channels needs a number for the stem, and one for each of layers")
        super().__init__(**naming)

        def units(count: int, before: int, width: int, stride: int) -> Iterator[Block]:
            yield block(width, stride, width != before, in_channels=before, prefix="")
            yield from (
                block(width, 1, False, in_channels=width, prefix="") for _ in range(count - 1)
            )

        with self.name_scope():
            self.features = stack(*self._first_layers())
            self.features.add(
                *[conv(channels[0], 3)] if thumbnail else quartering_stem(channels[0])
            )
            for number, (count, widths) in enumerate(
                zip(layers, pairwise(channels), strict=True), 1
            ):
                self.features.add(stage(f"stage{number}_", units(count, *widths, min(number, 2))))
            self.features.add(*self._last_layers())
            self.output = nn.Dense(classes, in_units=channels[-1])

    def _first_layers(self) -> list[Block]:
        return []

    def _last_layers(self) -> list[Block]:
        return [nn.GlobalAvgPool2D()]


class ResNetV1(_ResNet):
    """A residual network whose units end in a ReLU.

    Args:
        block: The class of its units, `BasicBlockV1` or `BottleneckV1`.
        layers: The number of units in each stage.
        channels: The number of channels after the stem, and in each stage.
        classes: The number of outputs.
        thumbnail: Whether the stem leaves the image its size, as small ones such as CIFAR's need.
        **naming: `prefix` and `params`, as for `Block`.
    """


class ResNetV2(_ResNet):
    """A residual network whose units normalize first, so that the shortcuts are left alone.

    Args:
        block: The class of its units, `BasicBlockV2` or `BottleneckV2`.
        layers, channels, classes, thumbnail, **naming: As for `ResNetV1`.
    """

    def _first_layers(self) -> list[Block]:
        return [nn.BatchNorm(scale=False, center=False)]

    def _last_layers(self) -> list[Block]:
        return [*norm_relu(), nn.GlobalAvgPool2D(), nn.Flatten()]
