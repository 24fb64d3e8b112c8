"""A small modern network."""

from workbench.graph.compose import Variable
from workbench.graph.symbol import Symbol
from workbench.zoo import layers
from workbench.zoo.registries import register


@register
def convnet(classes: int = 10, /) -> Symbol:
    """Five 3×3 convolutions with BatchNorm: the most accurate here for small images.

    Args:
        classes: The number of classes.
    """
    net = Variable("data")
    for i, filters in enumerate((32, 32, 64, 64, 128), 1):
        net = layers.convolution(net, f"conv{i}", layers.NO_BIAS, filters, kernel=3, pad=1)
        net = layers.activation(layers.batch_norm(net, f"bn{i}"), f"relu{i}")
        if i in (2, 4):
            net = layers.pool(net, f"pool{i // 2}", kernel=2, stride=2)
    net = layers.global_average(net, "global_pool")
    return layers.softmax(layers.dense(net, "fc", layers.LONG, classes))
