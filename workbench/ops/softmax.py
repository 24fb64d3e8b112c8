"""Softmax as an ordinary layer."""

from typing import Literal

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.base.settings import check_range
from workbench.ops.array_operator import FormulaOperator
from workbench.ops.operator import axis_in, defines


@defines("log_softmax")
class LogSoftmax(FormulaOperator):
    """The logarithm of softmax, which stays finite for very unlikely classes."""

    _takes_integers = False

    axis: int = -1
    temperature: float | None = None

    def __post_init__(self) -> None:
        check_range("temperature", self.temperature, above=0)

    def shapes(self, data: Shape) -> dict[str, Shape]:
        axis_in(data, self.axis)
        return {"output": data}

    def forward(self, data: Array) -> Array:
        shifted = (data - data.max(self.axis, keepdims=True)) / (self.temperature or 1)
        return shifted - np.log(np.exp(shifted).sum(self.axis, keepdims=True))

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        total = d_out.sum(self.axis, keepdims=True)
        return (d_out - np.exp(out) * total) / (self.temperature or 1)


@defines("softmax")
class Softmax(LogSoftmax):
    """exp(x/temperature), scaled to sum to 1 along `axis`."""

    def forward(self, data: Array) -> Array:
        return np.exp(super().forward(data))

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        total = (d_out * out).sum(self.axis, keepdims=True)
        return out * (d_out - total) / (self.temperature or 1)


@defines("SoftmaxActivation")
class SoftmaxActivation(FormulaOperator):
    """Softmax over the last axis, or with mode "channel" over axis 1."""

    _takes_integers = False

    mode: Literal["instance", "channel"] = "instance"

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return self._softmax().shapes(data)

    def forward(self, data: Array) -> Array:
        return self._softmax().forward(data)

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return self._softmax().backward(d_out, out, data)

    def _softmax(self) -> Softmax:
        return Softmax(axis=1 if self.mode == "channel" else -1)
