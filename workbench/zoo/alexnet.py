"""AlexNet."""

from typing import Any

from workbench.graph.compose import Variable
from workbench.graph.symbol import Symbol, compose
from workbench.zoo.layers import LONG, activation, convolution, dense, flatten, pool, softmax
from workbench.zoo.registries import PHOTO_SHAPES, RECIPES, register

PHOTO_SHAPES["alexnet"] = 3, 256, 256


@register
def alexnet(classes: int = 2, /, dropout: float = 0.5) -> Symbol:
    """Five convolutions and three large dense layers, for photos from 67×67 up.

    Args:
        classes: The number of classes.
        dropout: The share of values that training drops in the dense layers.
    """
    net = Variable("data")
    for i, (filters, kernel, stride, pad) in enumerate([(96, 11, 4, 0), (256, 5, 1, 2)], 1):
        net = activation(
            convolution(net, f"conv{i}", LONG, filters, kernel, stride, pad), f"relu{i}"
        )
        net = pool(net, f"pool{i}", kernel=3, stride=2)
        net = compose("LRN", net, nsize=5, alpha=1e-4, beta=0.75, knorm=1, name=f"lrn{i}")
    for i, filters in enumerate((384, 384, 256), 3):
        net = activation(convolution(net, f"conv{i}", LONG, filters, kernel=3, pad=1), f"relu{i}")
    net = flatten(pool(net, "pool3", kernel=3, stride=2))
    for i in (1, 2):
        net = activation(dense(net, f"fc{i}", LONG, 4096), f"relu{i + 5}")
        net = compose("Dropout", net, p=dropout, name=f"dropout{i}")
    return softmax(dense(net, "fc3", LONG, classes))


@RECIPES.named("alexnet")
def reference_recipe() -> dict[str, Any]:
    """MXNet's AlexNet example, for 3×256×256 photos whose pixels are not scaled."""
    return {
        "model": "alexnet",
        "loader": {"name": "ImageRecordIter"},
        "batch_size": 256,
        "initializer": {
            "name": "xavier",
            "rnd_type": "gaussian",
            "factor_type": "in",
            "magnitude": 2.34,
        },
        "optimizer": "ccsgd",
        "lr": 1e-4,
        "momentum": 0.9,
        "wd": 1e-4,
        "wd_on": "all",
        "clip_gradient": 10.0,
        "epochs": 100,
    }
