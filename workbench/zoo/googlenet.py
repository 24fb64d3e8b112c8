"""GoogLeNet."""

from typing import Any

from workbench.graph.compose import Variable
from workbench.graph.symbol import Symbol, compose
from workbench.zoo.alexnet import reference_recipe as alexnet_recipe
from workbench.zoo.layers import SHORT, activation, convolution, dense, flatten, pool, softmax
from workbench.zoo.registries import PHOTO_SHAPES, RECIPES, register

PHOTO_SHAPES["googlenet"] = 3, 256, 256

# The filters of: 1×1, 3×3's reduction, 3×3, 5×5's reduction, 5×5, and the pool's projection.
_STAGES = {
    3: {"a": (64, 96, 128, 16, 32, 32), "b": (128, 128, 192, 32, 96, 64)},
    4: {
        "a": (192, 96, 208, 16, 48, 64),
        "b": (160, 112, 224, 24, 64, 64),
        "c": (128, 128, 256, 24, 64, 64),
        "d": (112, 144, 288, 32, 64, 64),
        "e": (256, 160, 320, 32, 128, 128),
    },
    5: {"a": (256, 160, 320, 32, 128, 128), "b": (384, 192, 384, 48, 128, 128)},
}


@register
def googlenet(classes: int = 102, /) -> Symbol:
    """Nine inception blocks, each with four branches side by side, for 256×256 photos.

    Args:
        classes: The number of classes.
    """
    net = pool(_unit(Variable("data"), "conv1", 64, kernel=7, stride=2), "pool1", 3, stride=2)
    net = _unit(_unit(net, "conv2", 64, kernel=1), "conv3", 192, kernel=3)
    for stage, blocks in _STAGES.items():
        net = pool(net, f"pool{stage}", kernel=3, stride=2)
        for letter, filters in blocks.items():
            net = _block(net, f"in{stage}{letter}", *filters)
    net = flatten(pool(net, "pool6", kernel=7, kind="avg"))
    return softmax(dense(net, "fc1", SHORT, classes), "data_label")


def _unit(net: Symbol, name: str, filters: int, kernel: int, stride: int = 1) -> Symbol:
    net = convolution(net, f"conv_{name}", SHORT, filters, kernel, stride, pad=kernel // 2)
    return activation(net, f"relu_{name}")


def _block(net: Symbol, name: str, *filters: int) -> Symbol:
    one, before_three, three, before_five, five, projected = filters
    branches = (
        _unit(net, f"{name}_1x1", one, 1),
        _unit(_unit(net, f"{name}_3x3_reduce", before_three, 1), f"{name}_3x3", three, 3),
        _unit(_unit(net, f"{name}_5x5_reduce", before_five, 1), f"{name}_5x5", five, 5),
        _unit(pool(net, f"{name}_pool", kernel=3, pad=1), f"{name}_proj", projected, 1),
    )
    return compose("Concat", *branches, name=f"ch_concat_{name}_chconcat")


@RECIPES.named("googlenet")
def reference_recipe() -> dict[str, Any]:
    """MXNet's GoogLeNet example, for 3×256×256 photos, but from Xavier weights."""
    return alexnet_recipe() | {"model": "googlenet", "batch_size": 50, "initializer": "xavier"}
