"""Inception with batch normalization."""

from typing import Any

from workbench.graph.compose import Variable
from workbench.graph.symbol import Symbol, compose
from workbench.zoo.googlenet import reference_recipe as googlenet_recipe
from workbench.zoo.layers import SHORT, activation, convolution, flatten, pool, softmax
from workbench.zoo.registries import NETWORKS, PHOTO_SHAPES, RECIPES

PHOTO_SHAPES["inception-bn"] = 3, 224, 224

# The filters of: 1×1, 3×3's reduction, 3×3, the double 3×3's reduction, the double 3×3, and the
# pool's projection. Blocks that halve the side lack the first and the last.
_BLOCKS = {
    "3a": (64, 64, 64, 64, 96, 32),
    "3b": (64, 64, 96, 64, 96, 64),
    "3c": (128, 160, 64, 96),
    "4a": (224, 64, 96, 96, 128, 128),
    "4b": (192, 96, 128, 96, 128, 128),
    "4c": (160, 128, 160, 128, 160, 128),
    "4d": (96, 128, 192, 160, 192, 128),
    "4e": (128, 192, 192, 256),
    "5a": (352, 192, 320, 160, 224, 128),
    "5b": (352, 192, 320, 192, 224, 128),
}


@NETWORKS.named("inception-bn", "inception_bn")
def inception_bn(classes: int = 10, /) -> Symbol:
    """Ten inception blocks with BatchNorm after every convolution, for 224×224 photos.

    Args:
        classes: The number of classes.
    """
    net = pool(_unit(Variable("data"), "conv1", 64, kernel=7, stride=2), "pool1", 3, stride=2)
    net = pool(_unit(_unit(net, "conv2red", 64, 1), "conv2", 192, 3), "pool2", 3, stride=2)
    for name, filters in _BLOCKS.items():
        branches = (_keeping if len(filters) == 6 else _halving)(net, name, *filters)
        net = compose("Concat", *branches, name=f"ch_concat_{name}_chconcat")
    net = flatten(pool(net, "global_pool", kernel=7, kind="avg"))
    weight, bias = Variable("conv1_w"), Variable("conv1_b")  # as MXNet's example names them
    net = compose("FullyConnected", net, weight, bias, num_hidden=classes, name="fc1")
    return softmax(net, "data_label")


def _unit(net: Symbol, name: str, filters: int, kernel: int, stride: int = 1) -> Symbol:
    net = convolution(net, f"conv_{name}", SHORT, filters, kernel, stride, pad=kernel // 2)
    arrays = (Variable(f"{name}_{ending}") for ending in ("gamma", "beta", "mmean", "mvar"))
    return activation(compose("BatchNorm", net, *arrays, name=f"bn_{name}"), f"relu_{name}")


def _double(net: Symbol, name: str, reduced: int, filters: int, stride: int) -> Symbol:
    net = _unit(net, f"{name}_double_3x3_reduce", reduced, 1)
    net = _unit(net, f"{name}_double_3x3_0", filters, 3)
    return _unit(net, f"{name}_double_3x3_1", filters, 3, stride)


def _keeping(net: Symbol, name: str, *filters: int) -> list[Symbol]:
    one, before_three, three, before_double, double, projected = filters
    pooled = pool(net, f"{name}_pool", kernel=3, pad=1, kind="max" if name == "5b" else "avg")
    return [
        _unit(net, f"{name}1x1", one, 1),
        _unit(_unit(net, f"{name}_3x3r", before_three, 1), f"{name}_3x3", three, 3),
        _double(net, name, before_double, double, stride=1),
        _unit(pooled, f"{name}_proj", projected, 1),
    ]


def _halving(net: Symbol, name: str, *filters: int) -> list[Symbol]:
    before_three, three, before_double, double = filters
    return [
        _unit(_unit(net, f"{name}_3x3_reduce", before_three, 1), f"{name}_3x3", three, 3, stride=2),
        _double(net, name, before_double, double, stride=2),
        pool(net, f"max_pool_{name}_pool", kernel=3, stride=2, pad=1),
    ]


@RECIPES.named("inception-bn")
def reference_recipe() -> dict[str, Any]:
    """MXNet's Inception-BN example, for 3×224×224 photos, but from Xavier weights."""
    return googlenet_recipe() | {"model": "inception-bn", "batch_size": 40}
