"""The layers that the network "custom" offers for any data, and for images."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from workbench.backend.arrays import Shape
from workbench.base.registry import Registry
from workbench.base.settings import check_range
from workbench.graph.symbol import Symbol, compose
from workbench.zoo import layers as kit
from workbench.zoo.registries import Sample
from workbench.zoo.sequences import is_language, mean_over_tokens


@dataclass(frozen=True)
class Flow:
    """The network so far, and what its output means."""

    net: Symbol
    sample: Sample | None
    tokens: int | None = None  # while it still holds their numbers: how many there are
    each: Literal["step", "pixel"] | None = None  # what has a target of its own
    is_sequence: bool = False  # whether it is (batch, steps, features)
    mask: Symbol | None = None  # of a text: 1 at each step that is no padding
    has_memory: bool = False  # whether the last step knows all the others

    @classmethod
    def start(cls, data: Symbol, sample: Sample | None, outputs: int) -> "Flow":
        if sample is None:
            return cls(data, None)
        if sample.tokens:
            return cls(data, sample, sample.tokens, "step" if is_language(sample) else None)
        is_mask = len(sample.shape) == 3 and sample.target_shape == sample.shape[1:]
        has_classes = outputs != math.prod(sample.target_shape)  # and no number for each pixel
        return cls(data, sample, each="pixel" if is_mask and has_classes else None)

    @property
    def shape(self) -> Shape:
        """Of one sample's output."""
        if self.sample is None:
            raise ValueError("it needs to know the data; give custom a Sample, or use it by name")
        return self.net.infer_shape(data=(1, *self.sample.shape))[1][0][1:]

    def then(self, operator: str, name: str, *others: Symbol, **attributes: Any) -> "Flow":
        return self.to(compose(operator, self.net, *others, name=name, **attributes))

    def to(self, net: Symbol) -> "Flow":
        return replace(self, net=net)

    def by_channel(self, name: str, layer: Callable[["Flow", str], "Flow"]) -> "Flow":
        """After a `layer` that needs the features before the positions, as an image has them."""
        if not self.is_sequence:
            return layer(self, name)
        turned = self.then("SwapAxis", f"{name}.channels", dim1=1, dim2=2)
        return layer(turned, f"{name}.layer").then("SwapAxis", name, dim1=1, dim2=2)

    def mixing_steps(self) -> "Flow":
        """For a layer whose output at one step depends on later ones."""
        if self.each == "step":
            raise ValueError(
                "it would let a language model see the characters that it must predict"
            )
        return self


LAYERS: Registry[Flow] = Registry("layer")


@LAYERS.register
def dense(x: Flow, name: str, /, units: int = 64) -> Flow:
    """Each unit sees all of its input. In a sequence it sees one step, and for masks one pixel."""
    if x.is_sequence:
        return x.then("FullyConnected", name, num_hidden=units, flatten=False)
    return conv(x, name, units, 1) if x.each else x.to(kit.dense(x.net, name, kit.LONG, units))


@LAYERS.register
def conv(x: Flow, name: str, /, filters: int = 16, kernel: int = 3) -> Flow:
    """Slides square filters over an image. An odd kernel keeps the image's size."""
    check_range("kernel", kernel, at_least=1)
    return x.to(kit.convolution(x.net, name, kit.LONG, filters, kernel, pad=(kernel - 1) // 2))


@LAYERS.register
def maxpool(x: Flow, name: str, /, size: int = 2) -> Flow:
    """Shrinks an image to the highest value of each square."""
    return x.to(kit.pool(x.net, name, kernel=size, stride=size))


@LAYERS.register
def avgpool(x: Flow, name: str, /, size: int = 2) -> Flow:
    """Shrinks an image to the mean of each square."""
    return x.to(kit.pool(x.net, name, kernel=size, stride=size, kind="avg"))


@LAYERS.register
def globalpool(x: Flow, name: str, /) -> Flow:
    """The mean of each channel of an image, or of each feature over a sequence's steps."""
    if not x.is_sequence:
        return x.to(kit.global_average(x.net, name))
    if (mask := x.mixing_steps().mask) is None:
        return Flow(compose("mean", x.net, axis=1, name=name), x.sample)
    return Flow(mean_over_tokens(x.net, mask, name), x.sample)


@LAYERS.register
def deconv(x: Flow, name: str, /, filters: int = 16, scale: int = 2) -> Flow:
    """A transposed convolution: learned filters make an image `scale` times as large."""
    window = {"kernel": (scale, scale), "stride": (scale, scale)}
    return x.then("Deconvolution", name, num_filter=filters, no_bias=False, **window)


@LAYERS.register
def upsample(x: Flow, name: str, /, scale: int = 2) -> Flow:
    """Makes an image `scale` times as large, by repeating its pixels."""
    return x.then("UpSampling", name, scale=scale, sample_type="nearest")


@LAYERS.register
def batchnorm(x: Flow, name: str, /) -> Flow:
    """Gives each channel mean 0 and standard deviation 1, and then learned ones."""
    return x.mixing_steps().by_channel(name, lambda x, name: x.to(kit.batch_norm(x.net, name)))


@LAYERS.register
def layernorm(x: Flow, name: str, /) -> Flow:
    """Like batchnorm, but over the features of each sample, step or pixel by itself."""
    return x.then("LayerNorm", name, axis=2 if x.is_sequence else 1)


@LAYERS.register
def groupnorm(x: Flow, name: str, /, groups: int = 4) -> Flow:
    """Like batchnorm, but over each group of channels of each sample by itself."""
    return x.mixing_steps().by_channel(name, lambda x, n: x.then("GroupNorm", n, num_groups=groups))


@LAYERS.register
def instancenorm(x: Flow, name: str, /) -> Flow:
    """Like batchnorm, but over each channel of each sample by itself."""
    return x.mixing_steps().by_channel(name, lambda x, n: x.then("InstanceNorm", n, eps=1e-5))


@LAYERS.register
def dropout(x: Flow, name: str, /, share: float = 0.5) -> Flow:
    """In training, zeroes a share of the values at random."""
    return x.then("Dropout", name, p=share)


def _activation(kind: str, summary: str, operator: str = "Activation") -> None:
    def layer(x: Flow, name: str, /) -> Flow:
        return x.then(operator, name, act_type=kind)

    layer.__doc__ = summary
    LAYERS.named(kind)(layer)


_activation("relu", "Zeroes negative values.")
_activation("gelu", "Like relu, with a smooth bend.", "LeakyReLU")
_activation("tanh", "Squeezes values into the range from −1 to 1.")
_activation("sigmoid", "Squeezes values into the range from 0 to 1.")
