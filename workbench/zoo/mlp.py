"""The multilayer perceptron."""

from typing import Any

from workbench.graph.compose import Variable, compose
from workbench.graph.symbol import Symbol
from workbench.zoo.registries import RECIPES, register


@register
def mlp(classes: int = 10, /, hidden: tuple[int, ...] = (128, 64)) -> Symbol:
    """Dense layers with ReLU between them: quick, and it fits any input."""
    net = Variable("X")
    for i, size in enumerate((*hidden, classes)):
        weight, bias = Variable(f"w{i}"), Variable(f"b{i}")
        net = compose("FullyConnected", net, weight, bias, num_hidden=size, name=f"fc{i}")
        if i < len(hidden):
            net = compose("Activation", net, act_type="relu", name=f"relu{i}")
    return compose("SoftmaxOutput", net, Variable("label"), name="softmax")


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
