"""ResNets, with the layer names that PyTorch's have."""

from collections.abc import Callable

from workbench.graph.compose import Variable
from workbench.graph.symbol import Symbol, compose
from workbench.zoo import layers
from workbench.zoo.layers import NO_BIAS, activation, batch_norm, convolution
from workbench.zoo.registries import register

_Layers = list[tuple[int, int, int]]  # each convolution's filters, kernel and stride


@register
def resnet18(classes: int = 1000, /) -> Symbol:
    """Eighteen layers with shortcuts. Made for 224×224 photos, but it fits any size.

    Args:
        classes: The number of classes.
    """
    return _resnet(classes, (2, 2, 2, 2), lambda size, stride: [(size, 3, stride), (size, 3, 1)])


@register
def resnet50(classes: int = 1000, /) -> Symbol:
    """Fifty layers with shortcuts, whose blocks narrow in the middle. Made for 224×224 photos.

    Args:
        classes: The number of classes.
    """
    return _resnet(
        classes,
        (3, 4, 6, 3),
        lambda size, stride: [(size, 1, 1), (size, 3, stride), (4 * size, 1, 1)],
    )


def _resnet(classes: int, depths: tuple[int, ...], block: Callable[[int, int], _Layers]) -> Symbol:
    net = convolution(Variable("data"), "conv1", NO_BIAS, channels := 64, kernel=7, stride=2, pad=3)
    net = layers.pool(activation(batch_norm(net, "bn1"), "relu"), "maxpool", 3, stride=2, pad=1)
    for stage, (size, depth) in enumerate(zip((64, 128, 256, 512), depths, strict=True), 1):
        for number in range(depth):
            stride = 2 if stage > 1 and number == 0 else 1
            own = block(size, stride)
            net = _block(net, f"layer{stage}.{number}", own, stride, widens=own[-1][0] != channels)
            channels = own[-1][0]
    net = layers.global_average(net, "global_pool")
    return layers.softmax(layers.dense(net, "fc", layers.LONG, classes))


def _block(shortcut: Symbol, name: str, own: _Layers, stride: int, widens: bool) -> Symbol:
    net = shortcut
    for i, (filters, kernel, step) in enumerate(own, 1):
        net = convolution(net, f"{name}.conv{i}", NO_BIAS, filters, kernel, step, pad=kernel // 2)
        net = batch_norm(net, f"{name}.bn{i}")
        net = activation(net, f"{name}.relu{i}") if i < len(own) else net
    if widens:
        shortcut = convolution(shortcut, f"{name}.downsample.0", NO_BIAS, filters, 1, stride)
        shortcut = batch_norm(shortcut, f"{name}.downsample.1")
    net = compose("elemwise_add", net, shortcut, name=f"{name}.add")
    return activation(net, f"{name}.relu{len(own)}")
