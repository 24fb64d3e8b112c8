"""Reductions over axes. As in MXNet, a result keeps at least one axis."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import elementwise, reductions
from workbench.ops.array_operator import ArrayOperator, Stepwise, are_float32, reshaped
from workbench.ops.operator import Backward, as_numbers, axis_in, defines, is_wide_integer
from workbench.ops.plan import Plan
from workbench.ops.unary import DType


def over_axes(summary: str) -> str:
    """The docstring of an `OverAxes`."""
    return f"""{summary}

Args:
    data: The values.
    axis: The axis to reduce, or several. By default, all are.
    keepdims: Whether the reduced axes stay, with a length of 1.
    exclude: Whether to reduce all axes but those in `axis`.
"""


class _Reducing(ArrayOperator):
    keepdims: bool

    @abstractmethod
    def _axes(self, data: Shape) -> Shape: ...

    @abstractmethod
    def _reduce(self, data: Array, axes: Shape) -> Array: ...

    def _slope(self, data: Array, out: Array) -> Array:
        """Of the output, which is given with all axes kept, by each element of `data`."""
        return 1

    def _output_dtype(self, *inputs: Any) -> Any:
        return as_numbers(inputs[0])

    def shapes(self, data: Shape) -> dict[str, Shape]:
        axes = self._axes(data)
        rest = tuple(side for axis, side in enumerate(data) if axis not in axes)
        return {"output": self._kept(data) if self.keepdims else rest or (1,)}

    def forward(self, data: Array) -> Array:
        return self._reduce(data, self._axes(data.shape)).reshape(self.shapes(data.shape)["output"])

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        kept = self._kept(data.shape)
        return np.broadcast_to(d_out.reshape(kept), data.shape) * self._slope(
            data, out.reshape(kept)
        )

    def _kept(self, data: Shape) -> Shape:
        axes = self._axes(data)
        return tuple(1 if axis in axes else side for axis, side in enumerate(data))


@dataclass(frozen=True, kw_only=True)
class OverAxes(_Reducing):
    axis: Shape | None = None
    keepdims: bool = False
    exclude: bool = False

    def _axes(self, data: Shape) -> Shape:
        return chosen_axes(data, self.axis, self.exclude)


class _Summing(OverAxes):
    _is_mean: ClassVar[bool] = False

    def apply(self, plan: Plan, out: Array, data: Array) -> Backward:
        if not are_float32(out, data):
            return super().apply(plan, out, data)
        divisor = data.size // max(out.size, 1) if self._is_mean else 1
        plan.launch(reductions.total, out, data, self._axes(data.shape), divisor)

        def backward(d_out: Array, d_data: Array) -> None:
            arriving = reshaped(plan, d_out, self._kept(data.shape))
            plan.launch(elementwise.apply, d_data, np.divide, arriving, divisor)

        return backward


@defines("sum", "sum_axis")
class Sum(_Summing):
    __doc__ = over_axes(
        "The sum over `axis`, over all other axes with `exclude`, or by default over everything."
    )

    def _reduce(self, data: Array, axes: Shape) -> Array:
        return data.sum(axes, np.float32 if data.dtype == np.float16 else None)

    def _is_exact_in(self, dtype: np.dtype) -> bool:
        return is_wide_integer(dtype)


@defines("mean")
class Mean(_Summing):
    __doc__ = over_axes(
        "The mean over `axis`, over all other axes with `exclude`, or by default over everything."
    )

    _is_mean = True

    def _reduce(self, data: Array, axes: Shape) -> Array:
        return data.mean(axes)

    def _slope(self, data: Array, out: Array) -> Array:
        return out.size / data.size


@defines("max", "max_axis")
class Max(OverAxes):
    __doc__ = over_axes("The largest value. Every element equal to it gets the gradient.")

    def _reduce(self, data: Array, axes: Shape) -> Array:
        return data.max(axes)

    def _slope(self, data: Array, out: Array) -> Array:
        return data == out

    def _is_exact_in(self, dtype: np.dtype) -> bool:
        return is_wide_integer(dtype)


@defines("min", "min_axis")
class Min(Max):
    __doc__ = over_axes("The smallest value. Every element equal to it gets the gradient.")

    def _reduce(self, data: Array, axes: Shape) -> Array:
        return data.min(axes)


@defines("norm")
class Norm(_Reducing):
    """The Euclidean norm, or with `ord=1` the sum of absolute values.

    Args:
        data: The values.
        ord: 2 or 1.
        axis: The axis to reduce, or several. By default, all are.
        keepdims: Whether the reduced axes stay, with a length of 1.
        out_dtype: That of the result, if it is not that of the data.
    """

    ord: Literal[1, 2] = 2
    axis: Shape | None = None
    keepdims: bool = False
    out_dtype: DType | None = None

    def _axes(self, data: Shape) -> Shape:
        return chosen_axes(data, self.axis, exclude=False)

    def _output_dtype(self, *inputs: Any) -> Any:
        return np.dtype(self.out_dtype or as_numbers(inputs[0]))

    def _reduce(self, data: Array, axes: Shape) -> Array:
        wide = data.astype(np.float64)  # squares overflow long before their norm does
        return abs(wide).sum(axes) if self.ord == 1 else np.sqrt((wide * wide).sum(axes))

    def _slope(self, data: Array, out: Array) -> Array:
        return np.sign(data) if self.ord == 1 else data / np.where(out == 0, 1, out)


@defines("argmax")
class Argmax(Stepwise, _Reducing):
    """Positions of the first maxima, in the data's own dtype.

    Args:
        data: The values.
        axis: The axis to search along. Without one, the values are flattened.
        keepdims: Whether that axis stays, with a length of 1.
    """

    axis: int | None = None
    keepdims: bool = False

    def _axes(self, data: Shape) -> Shape:
        return chosen_axes(data, None if self.axis is None else (self.axis,), exclude=False)

    def _reduce(self, data: Array, axes: Shape) -> Array:
        return data.argmax(self.axis)


@defines("argmin")
class Argmin(Argmax):
    """Positions of the first minima, in the data's own dtype.

    Args:
        data: The values.
        axis: The axis to search along. Without one, the values are flattened.
        keepdims: Whether that axis stays, with a length of 1.
    """

    def _reduce(self, data: Array, axes: Shape) -> Array:
        return data.argmin(self.axis)


def chosen_axes(data: Shape, axes: Shape | None, exclude: bool) -> Shape:
    named = {axis_in(data, axis) for axis in axes or ()}
    return tuple(axis for axis in range(len(data)) if not named or (axis in named) != exclude)
