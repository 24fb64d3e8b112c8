"""LeNet."""

from typing import Any

from workbench.graph.compose import Variable, compose
from workbench.graph.symbol import Symbol
from workbench.zoo.registries import RECIPES, register


@register
def lenet(classes: int = 10, /) -> Symbol:
    """Two convolutions and two dense layers with tanh, for images from 16×16 up."""

    def layer(operator: str, name: str, data: Symbol, **attributes: Any) -> Symbol:
        weight, bias = Variable(f"{name}_w"), Variable(f"{name}_b")
        return compose(operator, data, weight, bias, name=name, **attributes)

    net = Variable("data")
    for i, filters in ((1, 20), (2, 50)):
        net = layer("Convolution", f"conv{i}", net, kernel=(5, 5), num_filter=filters)
        net = compose("Activation", net, act_type="tanh", name=f"tanh{i}")
        net = compose("Pooling", net, kernel=(2, 2), stride=(2, 2), name=f"pool{i}")
    net = layer("FullyConnected", "fc1", compose("Flatten", net, name="flatten"), num_hidden=500)
    net = compose("Activation", net, act_type="tanh", name="tanh3")
    net = layer("FullyConnected", "fc2", net, num_hidden=classes)
    return compose("SoftmaxOutput", net, Variable("data_label"), name="softmax")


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
