"""What the networks share.

A layer's name counts those of its kind that were made before it in its scope, and its path counts
its place in each stack. Weight files depend on both, so neither order is free.
"""

from collections.abc import Iterable
from typing import Any

from workbench.compat.blocks.contrib_layers import HybridConcurrent
from workbench.gluon import nn
from workbench.gluon.block import Block


class Classifier(nn.HybridBlock):
    """`features` describes an image, and `output` turns that into a score for each class."""

    features: Any
    output: Any

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return self.output(self.features(x))


def stack(*layers: Block) -> nn.HybridSequential:
    """One that leaves the layers' names as they are."""
    found = nn.HybridSequential(prefix="")
    found.add(*layers)
    return found


def stage(prefix: str, layers: Iterable[Block]) -> nn.HybridSequential:
    """A stack that names its `layers`, which must be a generator, so as to be made within it."""
    found = nn.HybridSequential(prefix=prefix)
    with found.name_scope():
        found.add(*layers)
    return found


def branches(*parts: Block) -> HybridConcurrent:
    """Their channels, side by side."""
    found = HybridConcurrent(axis=1, prefix="")
    found.add(*parts)
    return found


def conv(
    channels: int, size: int = 1, stride: int = 1, use_bias: bool = False, **settings: Any
) -> nn.Conv2D:
    """It is padded, so that only the stride shrinks the image."""
    return nn.Conv2D(channels, size, stride, size // 2, use_bias=use_bias, **settings)


def relu() -> nn.Activation:
    return nn.Activation("relu")


def norm_relu() -> list[Block]:
    return [nn.BatchNorm(), relu()]


def quartering_stem(channels: int) -> list[Block]:
    return [conv(channels, 7, 2), *norm_relu(), nn.MaxPool2D(3, 2, 1)]
