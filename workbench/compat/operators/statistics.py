"""Further reductions, running sums, and scaling by a norm."""

import math
from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.base.settings import check_range
from workbench.ops.array_operator import ArrayOperator, FormulaOperator, Stepwise
from workbench.ops.joining import numbered_outputs
from workbench.ops.operator import (
    Backward,
    Operator,
    Role,
    as_numbers,
    axis_in,
    defines,
    is_wide_integer,
)
from workbench.ops.plan import Plan
from workbench.ops.reductions import Mean, OverAxes, Sum, over_axes
from workbench.ops.softmax import Exponentiating
from workbench.ops.unary import DType


@defines("prod")
class Prod(OverAxes):
    __doc__ = over_axes("The product over `axis`, or by default over everything.")

    def _reduce(self, data: Array, axes: Shape) -> Array:
        return data.prod(axes)

    def _slope(self, data: Array, out: Array) -> Array:
        """The product of the others, which dividing cannot give for a 0."""
        axes, is_zero = self._axes(data.shape), data == 0
        factors = np.where(is_zero, 1, data)
        at_zero = factors.prod(axes, keepdims=True) * (is_zero.sum(axes, keepdims=True) == 1)
        return np.where(is_zero, at_zero, out / factors)

    def _is_exact_in(self, dtype: np.dtype) -> bool:
        return is_wide_integer(dtype)


@defines("nanprod")
class NanProd(Prod):
    __doc__ = over_axes("Like `prod`, but NaN counts as 1.")

    def _reduce(self, data: Array, axes: Shape) -> Array:
        return super()._reduce(np.where(np.isnan(data), 1, data), axes)

    def _slope(self, data: Array, out: Array) -> Array:
        is_missing = np.isnan(data)
        return np.where(is_missing, 0, super()._slope(np.where(is_missing, 1, data), out))


@defines("nansum")
class NanSum(OverAxes):
    __doc__ = over_axes("Like `sum`, but NaN counts as 0.")

    def _reduce(self, data: Array, axes: Shape) -> Array:
        return Sum()._reduce(np.where(np.isnan(data), 0, data), axes)

    def _slope(self, data: Array, out: Array) -> Array:
        return data == data

    def _is_exact_in(self, dtype: np.dtype) -> bool:
        return is_wide_integer(dtype)


@defines("argmax_channel")
class ArgmaxChannel(Stepwise):
    """The same as `argmax` along axis 1.

    Args:
        data: Scores as (batch, classes, ...).
    """

    def shapes(self, data: Shape) -> dict[str, Shape]:
        axis_in(data, 1)
        return {"output": data[:1] + data[2:]}

    def forward(self, data: Array) -> Array:
        return data.argmax(1)


@defines("moments")
class Moments(Operator):
    """The mean and the biased variance, as two outputs.

    Args:
        data: The values.
        axes: The axes to reduce, by default all.
        keepdims: Whether those axes stay, with a length of 1.
    """

    axes: Shape | None = None
    keepdims: bool = False

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return dict.fromkeys(self._output_names(), self._mean().shapes(data)["output"])

    def apply(self, plan: Plan, mean: Array, variance: Array, data: Array) -> Backward:
        plan.launch(self._measure, mean, variance, data)
        return lambda *gradients: plan.launch(self._spread, *gradients, mean, data)

    def _measure(self, mean: Array, variance: Array, data: Array) -> None:
        axes, wide = self._mean()._axes(data.shape), data.astype(np.float64)
        mean[...] = wide.mean(axes).reshape(mean.shape)
        variance[...] = wide.var(axes).reshape(mean.shape)

    def _spread(self, d_mean: Array, d_variance: Array, d_data: Array, *known: Array) -> None:
        (mean, data), kept = known, self._mean()._kept(d_data.shape)
        level, gain = (0 if d is None else d.reshape(kept) for d in (d_mean, d_variance))
        d_data[...] = (level + 2 * gain * (data - mean.reshape(kept))) * (mean.size / data.size)

    def _mean(self) -> Mean:
        return Mean(axis=self.axes, keepdims=self.keepdims)

    def _output_names(self) -> tuple[str, ...]:
        return numbered_outputs(2)


@defines("cumsum", "_np_cumsum")
class CumSum(ArrayOperator):
    """The running sum along an axis.

    Args:
        a: The values.
        axis: The axis to sum along. Without one, the values are flattened.
        dtype: That of the result, if it is not that of the values.

    Examples:
        >>> wb.nd.cumsum(wb.nd.array([1, 2, 3])).tolist()
        [1.0, 3.0, 6.0]
    """

    axis: int | None = None
    dtype: DType | None = None

    def inputs(self) -> dict[str, Role]:
        return {"a": "data"}

    def shapes(self, a: Shape) -> dict[str, Shape]:
        axis_in(a, self.axis or 0)
        return {"output": (math.prod(a),) if self.axis is None else a}

    def forward(self, a: Array) -> Array:
        return a.cumsum(self.axis, self.dtype)

    def backward(self, d_out: Array, out: Array, a: Array) -> Array:
        axis = self.axis or 0
        return np.flip(np.flip(d_out, axis).cumsum(axis), axis).reshape(a.shape)

    def _output_dtype(self, *inputs: Any) -> Any:
        return np.dtype(self.dtype or as_numbers(inputs[0]))

    def _is_exact_in(self, dtype: np.dtype) -> bool:
        return is_wide_integer(dtype)


@defines("L2Normalization")
class L2Normalization(FormulaOperator):
    """x/√(Σx² + eps), which has a Euclidean norm of 1.

    Args:
        data: The values x, as (batch, channels, ...).
        eps: Keeps the result finite where all values are 0.
        mode: What is summed: each sample ("instance"), the channels at each position ("channel"),
            or the positions of each channel ("spatial").
    """

    _takes_integers = False

    eps: float = 1e-10
    mode: Literal["instance", "channel", "spatial"] = "instance"

    def __post_init__(self) -> None:
        check_range("eps", self.eps, at_least=0)

    def shapes(self, data: Shape) -> dict[str, Shape]:
        axis_in(data, 2 if self.mode == "spatial" else 1)
        return {"output": data}

    def forward(self, data: Array) -> Array:
        return data / self._norm(data)

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return (d_out - out * self._total(d_out * out)) / self._norm(data)

    def _norm(self, data: Array) -> Array:
        wide = data.astype(np.float32) if data.dtype == np.float16 else data  # or squares overflow
        return np.sqrt(self._total(wide * wide) + self.eps)

    def _total(self, terms: Array) -> Array:
        axes = self._axes(terms.ndim)
        return terms.sum(axes if axes[1:] else axes[0], keepdims=True)  # a formula takes only one

    def _axes(self, rank: int) -> Shape:
        return (1,) if self.mode == "channel" else tuple(range(1 + (self.mode == "spatial"), rank))


@defines("softmin")
class Softmin(Exponentiating):
    """The softmax of −x, which favours the smallest.

    Args:
        data: The values x.
        axis: The axis along which the result sums to 1.
        temperature: What the values are divided by first.
        dtype: That of the result, if it is not that of the data.
        use_length: Only `softmax` takes lengths.
    """

    def forward(self, data: Array) -> Array:
        return np.exp(self._logarithms(-data))

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return -self._through_shares(d_out, out)
