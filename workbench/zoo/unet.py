"""U-Net."""

from typing import Any

from workbench.base.settings import check_range
from workbench.graph.compose import Variable
from workbench.graph.symbol import Symbol, compose
from workbench.zoo.layers import LONG, NO_BIAS, activation, batch_norm, convolution
from workbench.zoo.registries import Sample, register

_USUAL = Sample((3, 64, 64))
_HALVING: dict[str, Any] = {"kernel": (2, 2), "stride": (2, 2)}


@register
def unet(classes: int = 2, sample: Sample = _USUAL, /, width: int = 16, depth: int = 2) -> Symbol:
    """Gives each pixel a class. It shrinks an image to see more of it, and enlarges it again.

    On the way up, each level also gets what it had on the way down, which keeps the edges sharp.

    Args:
        classes: The number of classes.
        sample: A `Sample` that describes the data.
        width: The number of filters on the first level.
        depth: The number of levels, each of which halves the sides and doubles the filters.
    """
    check_range("depth", depth, at_least=0, at_most=8)
    if len(sample.shape) != 3:
        raise ValueError(f"unet needs images, but a sample has shape {sample.shape}")
    if sample.target_shape == sample.shape:  # as in denoising
        classes = sample.shape[0]
    net, shortcuts, (_, height, breadth) = Variable("data"), [], sample.shape
    for level in range(depth):
        net = _two_convolutions(net, f"down{level}", width << level)
        shortcuts.append((net, height, breadth))
        net = compose("Pooling", net, pooling_convention="full", name=f"pool{level}", **_HALVING)
        height, breadth = (height + 1) // 2, (breadth + 1) // 2
    net = _two_convolutions(net, "bottom", width << depth)
    for level in reversed(range(depth)):
        shortcut, height, breadth = shortcuts.pop()
        net = compose(
            "Deconvolution", net, num_filter=width << level, name=f"enlarge{level}", **_HALVING
        )
        if height % 2 or breadth % 2:  # halving rounded up
            ends = None, None, height, breadth
            net = compose("slice", net, begin=(0, 0, 0, 0), end=ends, name=f"trim{level}")
        net = compose("Concat", shortcut, net, dim=1, name=f"join{level}")
        net = _two_convolutions(net, f"up{level}", width << level)
    return convolution(net, "classes", LONG, classes, kernel=1)


def _two_convolutions(net: Symbol, name: str, filters: int) -> Symbol:
    for i in (1, 2):
        net = convolution(net, f"{name}.conv{i}", NO_BIAS, filters, kernel=3, pad=1)
        net = activation(batch_norm(net, f"{name}.bn{i}"), f"{name}.relu{i}")
    return net
