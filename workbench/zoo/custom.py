"""A network that is written as a list of layers."""

from collections.abc import Callable, Sequence

from workbench.base.registry import Registry
from workbench.base.settings import check_range, settings_of
from workbench.graph.compose import Variable
from workbench.graph.symbol import Symbol, compose
from workbench.zoo import layers as kit
from workbench.zoo.registries import register

LAYERS: Registry[Symbol] = Registry("layer")


@register
def custom(classes: int = 10, /, layers: Sequence[str] = ("dense 64", "relu")) -> Symbol:
    """Your own list of layers. A dense layer of the right size, "output", follows them.

    Each is a name from `catalog("layer")` and then its settings in order, such as "conv 16 3".
    It is named by its kind and its place: "conv1", "relu2".
    """
    net = Variable("data")
    listed = filter(str.strip, layers.split(",")) if isinstance(layers, str) else layers
    for number, layer in enumerate(listed, 1):
        try:
            kind, *numbers = str(layer).split() or [""]
            names = list(settings_of(LAYERS[kind]))
            if len(numbers) > len(names):
                raise ValueError(f"{kind} takes {' and '.join(names) or 'no numbers'}")
            name = f"{LAYERS.resolve(kind)}{number}"
            net = LAYERS.create(kind, net, name, **dict(zip(names, numbers, strict=False)))
        except ValueError as error:
            raise ValueError(f"Layer {number}, {layer!r}: {error}") from None
    return kit.softmax(kit.dense(net, "output", kit.LONG, classes))


@LAYERS.register
def dense(net: Symbol, name: str, /, units: int = 64) -> Symbol:
    """Each unit sees all of its input."""
    return kit.dense(net, name, kit.LONG, units)


@LAYERS.register
def conv(net: Symbol, name: str, /, filters: int = 16, kernel: int = 3) -> Symbol:
    """Slides square filters over an image. An odd kernel keeps the image's size."""
    check_range("kernel", kernel, at_least=1)
    return kit.convolution(net, name, kit.LONG, filters, kernel, pad=(kernel - 1) // 2)


@LAYERS.register
def maxpool(net: Symbol, name: str, /, size: int = 2) -> Symbol:
    """Shrinks an image to the highest value of each square."""
    return kit.pool(net, name, kernel=size, stride=size)


@LAYERS.register
def avgpool(net: Symbol, name: str, /, size: int = 2) -> Symbol:
    """Shrinks an image to the mean of each square."""
    return kit.pool(net, name, kernel=size, stride=size, kind="avg")


@LAYERS.register
def globalpool(net: Symbol, name: str, /) -> Symbol:
    """The mean of each channel."""
    return kit.global_average(net, name)


@LAYERS.register
def batchnorm(net: Symbol, name: str, /) -> Symbol:
    """Gives each channel mean 0 and standard deviation 1, and then learned ones."""
    return kit.batch_norm(net, name)


@LAYERS.register
def dropout(net: Symbol, name: str, /, share: float = 0.5) -> Symbol:
    """In training, zeroes a share of the values at random."""
    return compose("Dropout", net, p=share, name=name)


def _activation(kind: str, summary: str) -> Callable[[Symbol, str], Symbol]:
    def layer(net: Symbol, name: str, /) -> Symbol:
        return kit.activation(net, name, kind)

    layer.__doc__ = summary
    return LAYERS.named(kind)(layer)


_activation("relu", "Zeroes negative values.")
_activation("tanh", "Squeezes values into the range from −1 to 1.")
_activation("sigmoid", "Squeezes values into the range from 0 to 1.")
