"""LeNet."""

from typing import Any

from workbench.graph.compose import Variable
from workbench.graph.symbol import Symbol
from workbench.zoo.layers import SHORT, activation, convolution, dense, flatten, pool, softmax
from workbench.zoo.registries import RECIPES, register


@register
def lenet(classes: int = 10, /) -> Symbol:
    """Two convolutions and two dense layers with tanh, for images from 16×16 up.

    Args:
        classes: The number of classes.
    """
    net = Variable("data")
    for i, filters in ((1, 20), (2, 50)):
        net = activation(convolution(net, f"conv{i}", SHORT, filters, kernel=5), f"tanh{i}", "tanh")
        net = pool(net, f"pool{i}", kernel=2, stride=2)
    net = activation(dense(flatten(net), "fc1", SHORT, 500), "tanh3", "tanh")
    return softmax(dense(net, "fc2", SHORT, classes), "data_label")


@RECIPES.named("lenet")
def reference_recipe() -> dict[str, Any]:
    """MXNet's LeNet example: large random starting weights and summed gradients."""
    start = {"name": "normal", "sigma": 1.0}
    return {
        "model": "lenet",
        "loader": {"name": "MNISTIter"},
        "batch_size": 128,
        "initializer": start,
        "initializer_for": {"bias": start, "fc2_b": "zero"},
        "optimizer": "ccsgd",
        "lr": 1e-4,
        "momentum": 0.9,
        "wd": 1e-4,
        "wd_on": "all",
        "clip_gradient": 10.0,
        "reduction": "sum",
        "epochs": 100,
    }


@RECIPES.named("gluon-lenet")
def gluon_recipe() -> dict[str, Any]:
    """Gluon's LeNet example: plain SGD from Xavier weights, on all devices."""
    return {
        "model": "lenet",
        "batch_size": 128,
        "device": "all",
        "initializer": {"name": "xavier", "magnitude": 2.24},
        "optimizer": "sgd",
        "lr": 0.02,
        "wd_on": "all",
        "epochs": 10,
    }
