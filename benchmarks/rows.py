"""Who races whom on which network, and by how much we must win."""

from itertools import product
from typing import NamedTuple

BASELINE = "{baseline}"  # stands for the commit that the command line names


class Row(NamedTuple):
    """A contender is a script's name and its modes. The fastest of each side counts."""

    network: str
    ours: list[str]
    peers: list[str]
    target: float  # the least ratio of their speeds
    is_latency: bool = False  # so it is told as a time
    exports: tuple[str, ...] = ()  # the formats that its contenders read


def pytorch(*modes, always=""):
    """With and without each of the `modes`."""
    choices = product(*([(), (mode,)] for mode in modes))
    return [" ".join(sum(chosen, ("pytorch", *always.split()))) for chosen in choices]


def by_hand(name):
    network, peers = f"gluon-{name}", ["pytorch_loop"]
    return {
        f"{name}-eager": Row(network, ["gluon_loop"], peers, 1.0),
        f"{name}-hybridized": Row(network, ["gluon_loop hybridized"], peers, 1.5),
        f"{name}-executor": Row(network, ["executor_loop"], peers, 1.5),
    }


RUN, EITHER_PRECISION = ["workbench"], ["workbench", "workbench bfloat16"]

# Layouts matter only to convolutions, and the cost of a call only without them.
DENSE_PEERS = [*pytorch("compiled"), "jax", "jax scanned", "mxnet"]
CONVOLUTION_PEERS = [*pytorch("compiled", "channels-last"), "jax", "mxnet"]

ROWS = {
    "mlp": Row("mlp", RUN, DENSE_PEERS, 1.5),
    "lenet": Row("lenet", RUN, CONVOLUTION_PEERS, 1.7),
    "convnet": Row("convnet", RUN, CONVOLUTION_PEERS, 1.15),
    **{
        name: Row(name, RUN, CONVOLUTION_PEERS, 1.0)
        for name in ("alexnet", "googlenet", "inception-bn", "resnet18")
    },
    **by_hand("mlp"),
    **by_hand("lenet"),
    **by_hand("cell"),
    "mlp-module": Row("mlp", ["module"], ["mxnet_module"], 1.5),
    "lenet-module": Row("lenet", ["module"], ["mxnet_module"], 1.5),
    "gpt": Row("gpt", RUN, pytorch("compiled"), 1.5),
    "lstm": Row("lstm", RUN, pytorch(), 1.2),  # torch.compile leaves nn.LSTM as it is
    "unet": Row("unet", RUN, pytorch("compiled", "channels-last"), 1.2),
    "table": Row("table", RUN, pytorch("compiled"), 1.2),
    "resnet18-bfloat16": Row(
        "resnet18", EITHER_PRECISION, pytorch("bfloat16", "compiled", always="channels-last"), 1.1
    ),
    "gpt-bfloat16": Row("gpt", EITHER_PRECISION, pytorch("bfloat16", "compiled"), 1.1),
    "predict": Row(
        "lenet",
        ["predict"],
        ["onnxruntime", "onnxruntime one-thread"],
        0.8,
        is_latency=True,
        exports=("mxnet", "onnx"),
    ),
    "first-start": Row("lenet", ["first_start"], [f"first_start {BASELINE}"], 3, is_latency=True),
}

FURTHER_ROWS = {
    "gru": Row("gru", RUN, pytorch(), 1.2),
    "gpt-wide": Row("gpt-wide", RUN, pytorch("compiled"), 1.5),
    **by_hand("residual"),
}
"""Only run when named. They show whether a gain holds for networks that it was not made for."""
