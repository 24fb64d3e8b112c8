"""A small network for two classes."""

from typing import Any

from workbench.graph.compose import Variable
from workbench.graph.symbol import Symbol, compose
from workbench.zoo.layers import LONG, activation, dense, softmax
from workbench.zoo.registries import RECIPES, register


@register
def logistic(classes: int = 2, /, hidden: tuple[int, ...] = (10, 10, 10)) -> Symbol:
    """Small dense layers and one sigmoid output. With no hidden sizes, logistic regression.

    Args:
        classes: The number of classes.
        hidden: The number of units in each hidden layer.
    """
    net = Variable("data")
    for i, size in enumerate(hidden):
        net = activation(dense(net, f"fc{i}", LONG, size), f"relu{i}")
    if classes > 2:
        return softmax(dense(net, f"fc{len(hidden)}", LONG, classes))
    net = dense(net, f"fc{len(hidden)}", LONG, 1)
    return compose("LogisticRegressionOutput", net, Variable("label"), name="sigmoid")


@RECIPES.named("logistic")
def reference_recipe() -> dict[str, Any]:
    """Gluon's logistic regression tutorial, with its own generated data."""
    return {
        "model": "logistic",
        "data": "positive-sum",
        "batch_size": 10,
        "initializer": "xavier",
        "optimizer": "sgd",
        "lr": 0.1,
        "loss": "sigmoid_binary_cross_entropy",
        "metrics": ["f1"],
        "threshold": 0.5,
        "epochs": 10,
    }
