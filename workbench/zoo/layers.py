"""Short spellings of the layers that the networks share."""

from typing import Any

from workbench.graph.compose import Variable
from workbench.graph.symbol import Symbol, compose

Endings = tuple[str, ...]
"""What the names of a layer's weight and bias end in. Without the second, it has no bias."""

LONG, SHORT, NO_BIAS = ("weight", "bias"), ("w", "b"), ("weight",)


def convolution(
    net: Symbol,
    name: str,
    endings: Endings,
    filters: int,
    kernel: int,
    stride: int = 1,
    pad: int = 0,
) -> Symbol:
    window = _window(kernel, stride, pad)
    arrays, no_bias = _arrays(name, endings), len(endings) == 1
    return compose(
        "Convolution", net, *arrays, name=name, num_filter=filters, no_bias=no_bias, **window
    )


def dense(net: Symbol, name: str, endings: Endings, size: int) -> Symbol:
    return compose("FullyConnected", net, *_arrays(name, endings), num_hidden=size, name=name)


def activation(net: Symbol, name: str, kind: str = "relu") -> Symbol:
    return compose("Activation", net, act_type=kind, name=name)


def pool(
    net: Symbol, name: str, kernel: int, stride: int = 1, pad: int = 0, kind: str = "max"
) -> Symbol:
    return compose("Pooling", net, pool_type=kind, name=name, **_window(kernel, stride, pad))


def global_average(net: Symbol, name: str) -> Symbol:
    return compose("Pooling", net, pool_type="avg", global_pool=True, name=name)


def batch_norm(net: Symbol, name: str) -> Symbol:
    """With a learned gamma, and the eps of Gluon and PyTorch."""
    return compose("BatchNorm", net, eps=1e-5, fix_gamma=False, name=name)


def flatten(net: Symbol) -> Symbol:
    return compose("Flatten", net, name="flatten")


def softmax(net: Symbol, label: str = "label") -> Symbol:
    return compose("SoftmaxOutput", net, Variable(label), name="softmax")


def _arrays(name: str, endings: Endings) -> list[Symbol]:
    return [Variable(f"{name}_{ending}") for ending in endings]


def _window(kernel: int, stride: int, pad: int) -> dict[str, Any]:
    return {"kernel": (kernel, kernel), "stride": (stride, stride), "pad": (pad, pad)}
