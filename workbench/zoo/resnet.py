"""ResNet-18, with the layer names that PyTorch's has."""

from workbench.graph.compose import Variable
from workbench.graph.symbol import Symbol, compose
from workbench.zoo import layers
from workbench.zoo.layers import NO_BIAS, activation, batch_norm, convolution
from workbench.zoo.registries import register


@register
def resnet18(classes: int = 1000, /) -> Symbol:
    """Eighteen layers with shortcuts. Made for 224×224 photos, but it fits any size."""
    net = convolution(Variable("data"), "conv1", NO_BIAS, 64, kernel=7, stride=2, pad=3)
    net = layers.pool(activation(batch_norm(net, "bn1"), "relu"), "maxpool", 3, stride=2, pad=1)
    for stage, filters in enumerate((64, 128, 256, 512), 1):
        net = _block(net, f"layer{stage}.0", filters, stride=1 if stage == 1 else 2)
        net = _block(net, f"layer{stage}.1", filters, stride=1)
    net = layers.global_average(net, "global_pool")
    return layers.softmax(layers.dense(net, "fc", layers.LONG, classes))


def _block(shortcut: Symbol, name: str, filters: int, stride: int) -> Symbol:
    net = convolution(shortcut, f"{name}.conv1", NO_BIAS, filters, 3, stride, pad=1)
    net = activation(batch_norm(net, f"{name}.bn1"), f"{name}.relu1")
    net = batch_norm(convolution(net, f"{name}.conv2", NO_BIAS, filters, 3, pad=1), f"{name}.bn2")
    if stride > 1:
        shortcut = convolution(shortcut, f"{name}.downsample.0", NO_BIAS, filters, 1, stride)
        shortcut = batch_norm(shortcut, f"{name}.downsample.1")
    return activation(compose("elemwise_add", net, shortcut, name=f"{name}.add"), f"{name}.relu2")
