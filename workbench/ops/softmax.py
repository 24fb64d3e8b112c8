"""Softmax as an ordinary layer."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Array, Shape, library_of
from workbench.base.settings import check_range
from workbench.ops.array_operator import ArrayOperator, FormulaOperator
from workbench.ops.operator import Backward, Role, axis_in, defines
from workbench.ops.plan import Plan


@dataclass(frozen=True, kw_only=True)
class Exponentiating(FormulaOperator):
    """What the forms of softmax share. They compute in float32 at least."""

    _takes_integers = False

    axis: int = -1
    temperature: float | None = None
    dtype: Literal["float16", "float32", "float64"] | None = None
    use_length: Literal[False] = False

    def __post_init__(self) -> None:
        check_range("temperature", self.temperature, above=0)

    def shapes(self, data: Shape) -> dict[str, Shape]:
        axis_in(data, self.axis)
        return {"output": data}

    def _logarithms(self, data: Array) -> Array:
        scores = self._widened(data)
        shifted = (scores - scores.max(self.axis, keepdims=True)) / (self.temperature or 1)
        return shifted - np.log(np.exp(shifted).sum(self.axis, keepdims=True))

    def _through_shares(self, d_out: Array, out: Array) -> Array:
        """The gradient of the scores, from that of their softmax."""
        shares = self._widened(out)
        total = (d_out * shares).sum(self.axis, keepdims=True)
        return shares * (d_out - total) / (self.temperature or 1)

    def _widened(self, array: Array) -> Array:
        dtype = np.result_type(array.dtype, self.dtype or np.float32, np.float32)
        return array if array.dtype == dtype else array.astype(dtype)

    def _output_dtype(self, *inputs: Any) -> Any:
        return np.dtype(self.dtype or inputs[0])


@defines("log_softmax")
class LogSoftmax(Exponentiating):
    """The logarithm of softmax, which stays finite for very unlikely classes.

    Args:
        data: The scores.
        axis: The axis of the classes.
        temperature: What the scores are divided by first.
        dtype: That of the result, if it is not that of the data.
        use_length: Only `softmax` takes lengths.
    """

    def forward(self, data: Array) -> Array:
        return self._logarithms(data)

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        total = self._widened(d_out).sum(self.axis, keepdims=True)
        return (d_out - np.exp(self._widened(out)) * total) / (self.temperature or 1)


@defines("softmax")
class Softmax(Exponentiating):
    """exp(x/temperature), scaled to sum to 1 along `axis`.

    Args:
        data: The scores.
        length: With `use_length`, how many scores of each row count. The others get 0. It has the
            shape of the data without `axis`.
        axis: The axis of the classes.
        temperature: What the scores are divided by first. A high one evens out the result.
        dtype: That of the result, if it is not that of the data.
        use_length: Whether there is a `length`.

    Examples:
        >>> wb.nd.softmax(wb.nd.array([[3, 3]])).tolist()
        [[0.5, 0.5]]
    """

    _selectors = _implied = ("length",)

    use_length: bool = False  # type: ignore[assignment]

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "length": "data"} if self.use_length else {"data": "data"}

    def shapes(self, data: Shape, *length: Shape) -> dict[str, Shape]:
        axis = axis_in(data, self.axis)
        return {"length": data[:axis] + data[axis + 1 :] or (1,), "output": data}

    def forward(self, data: Array, length: Array = None) -> Array:
        if length is None:
            return np.exp(self._logarithms(data))
        axis = axis_in(data.shape, self.axis)
        before, after = data.shape[:axis], data.shape[axis + 1 :]
        positions = library_of(data).arange(1, data.shape[axis] + 1).reshape(-1, *[1] * len(after))
        counts = positions <= length.reshape(*before, 1, *after)
        return np.where(counts, self.forward(np.where(counts, data, -np.inf)), 0)

    def backward(self, d_out: Array, out: Array, data: Array, *length: Array) -> list[Array]:
        return [self._through_shares(d_out, out), *[None] * len(length)]

    def apply(self, plan: Plan, out: Array, *inputs: Array) -> Backward:
        way = ArrayOperator if self.use_length else FormulaOperator
        return way.apply(self, plan, out, *inputs)


@defines("SoftmaxActivation")
class SoftmaxActivation(FormulaOperator):
    """Softmax over the last axis, or with mode "channel" over axis 1.

    Args:
        data: The scores.
        mode: "instance" or "channel".
    """

    _takes_integers = False

    mode: Literal["instance", "channel"] = "instance"

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return self._softmax().shapes(data)

    def forward(self, data: Array) -> Array:
        return self._softmax().forward(data)

    def backward(self, d_out: Array, out: Array, data: Array) -> list[Array]:
        return self._softmax().backward(d_out, out, data)

    def _softmax(self) -> Softmax:
        return Softmax(axis=1 if self.mode == "channel" else -1)
