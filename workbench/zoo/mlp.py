"""The multilayer perceptron."""

from typing import Any

from workbench.graph.compose import Variable
from workbench.graph.symbol import Symbol, compose
from workbench.zoo.layers import activation, softmax
from workbench.zoo.registries import RECIPES, register


@register
def mlp(classes: int = 10, /, hidden: tuple[int, ...] = (128, 64)) -> Symbol:
    """Dense layers with ReLU between them: quick, and it fits any input.

    Args:
        classes: The number of classes.
        hidden: The number of units in each hidden layer.
    """
    net = Variable("X")
    for i, size in enumerate((*hidden, classes)):
        weight, bias = Variable(f"w{i}"), Variable(f"b{i}")
        net = compose("FullyConnected", net, weight, bias, num_hidden=size, name=f"fc{i}")
        if i < len(hidden):
            net = activation(net, f"relu{i}")
    return softmax(net)


@RECIPES.named("mlp")
def reference_recipe() -> dict[str, Any]:
    """MXNet's MLP example. Its tiny starting weights keep it at chance for the first epoch."""
    start = {"name": "uniform", "scale": 0.01}
    return {
        "model": "mlp",
        "loader": {"name": "MNISTIter", "flat": True},
        "batch_size": 100,
        "initializer": start,
        "initializer_for": {"bias": start},
        "optimizer": "sgd",
        "lr": 0.1,
        "wd": 0.01,
        "wd_on": "all",
        "epochs": 10,
    }


@RECIPES.named("mlp-score")
def scored_recipe() -> dict[str, Any]:
    """The mlp recipe with a tenth of the rate after 5,000 steps. It fails below 0.9 accuracy."""
    schedule = {"name": "factor", "step": 5000, "factor": 0.1}
    return reference_recipe() | {"schedule": schedule, "min_score": 0.9}


@RECIPES.named("mlp-csv")
def csv_recipe() -> dict[str, Any]:
    """The mlp recipe for rows of a CSV file: the label first, then pixels, read in order."""
    return reference_recipe() | {"loader": {"name": "CSVIter"}}


@RECIPES.named("gluon-mlp")
def gluon_recipe() -> dict[str, Any]:
    """Gluon's MLP example: Adam from Xavier weights, unshuffled, on all devices."""
    return {
        "model": "mlp",
        "loader": {"name": "NDArrayIter", "shuffle": False},
        "batch_size": 100,
        "device": "all",
        "initializer": {"name": "xavier", "magnitude": 2.24},
        "optimizer": "adam",
        "wd_on": "all",
        "epochs": 10,
    }
