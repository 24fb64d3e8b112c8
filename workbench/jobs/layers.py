"""A job's layers as blocks, and back."""

from collections.abc import Iterator, Sequence
from typing import Any

from workbench.backend.devices import cpu
from workbench.formats.openmined import Layer
from workbench.gluon import nn


class Log(nn.HybridBlock):
    """The natural logarithm."""

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.log(x)


class Softmax(nn.HybridBlock):
    """Probabilities along the axis `dim`."""

    def __init__(self, dim: int = 1, **naming: Any) -> None:
        super().__init__(**naming)
        self._dim = dim

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.softmax(x, axis=self._dim)


class Dropout(nn.HybridBlock):
    """Unlike `nn.Dropout`, it leaves the survivors as they are. Outside training it therefore
    scales by 1 − rate."""

    def __init__(self, rate: float, **naming: Any) -> None:
        super().__init__(**naming)
        self._rate = rate

    def hybrid_forward(self, F: Any, x: Any) -> Any:
        return F.Dropout(x, p=self._rate) * (1 - self._rate)


def as_block(layers: Sequence[Layer]) -> nn.HybridSequential:
    net = nn.HybridSequential()
    with net.name_scope():
        net.add(*map(_block, layers))
    return net


def layers_of(block: nn.Block) -> Iterator[Layer]:
    match block:
        case nn.Sequential() | nn.HybridSequential():
            for child in block:
                yield from layers_of(child)
        case nn.Dense():
            yield _linear(block)
            yield from layers_of(block.act) if block.act else ()
        case nn.Activation() if block._alias() in ("relu", "sigmoid"):
            yield Layer("ReLU" if block._alias() == "relu" else "Sigmoid")
        case Log():
            yield Layer("Log")
        case Softmax():
            yield Layer("Softmax", {"dim": block._dim})
        case Dropout():
            yield Layer("Dropout", {"rate": block._rate})
        case _:
            raise ValueError(
                f"A job cannot hold {block!r}. It takes a Sequential of Dense, relu, sigmoid, "
                "and the Log, Softmax and Dropout of wb.jobs"
            )


def _block(layer: Layer) -> nn.Block:
    match layer.kind:
        case "Linear":
            return _dense(layer)
        case "ReLU" | "Sigmoid":
            return nn.Activation(layer.kind.lower())
        case _:
            block: nn.Block = {"Log": Log, "Softmax": Softmax, "Dropout": Dropout}[layer.kind](
                **layer.settings
            )
            return block


def _dense(layer: Layer) -> nn.Dense:
    weights, bias = layer.arrays["weights"], layer.arrays.get("bias")
    inputs, outputs = weights.shape
    dense = nn.Dense(outputs, use_bias=bias is not None, flatten=False, in_units=inputs)
    dense.load_dict({"weight": weights.T} | ({} if bias is None else {"bias": bias[0]}), cpu())
    return dense


def _linear(dense: nn.Dense) -> Layer:
    arrays = {"weights": dense.weight._values().T}
    if dense.bias is not None:
        arrays["bias"] = dense.bias._values()[None]
    inputs, outputs = arrays["weights"].shape
    return Layer("Linear", {"input": inputs, "output": outputs}, arrays)
