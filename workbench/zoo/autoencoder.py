"""A dense autoencoder."""

import math

from workbench.base.settings import check_range
from workbench.graph.compose import Variable
from workbench.graph.symbol import Symbol
from workbench.zoo.layers import LONG, activation, dense
from workbench.zoo.registries import register


@register
def autoencoder(
    values: int = 784, /, hidden: tuple[int, ...] = (256,), code: int | None = None
) -> Symbol:
    """Squeezes a sample into a short code, and learns to give it back from that.

    The encoder has `hidden` layers, and the decoder the same in reverse. By default the `code` has
    as many numbers as the square root of a sample's `values`.
    """
    check_range("code", code, at_least=1)
    net = Variable("data")
    for i, size in enumerate(hidden, 1):
        net = activation(dense(net, f"encoder{i}", LONG, size), f"encoder{i}_relu")
    net = dense(net, "code", LONG, code or math.isqrt(values))
    for i, size in enumerate(reversed(hidden), 1):
        net = activation(dense(net, f"decoder{i}", LONG, size), f"decoder{i}_relu")
    return dense(net, "reconstruction", LONG, values)
