"""Operators of any number of inputs or outputs."""

import functools
import itertools
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import elementwise, movement
from workbench.base.settings import check_range
from workbench.ops.array_operator import ArrayOperator
from workbench.ops.operator import Backward, Operator, Role, axis_in, defines
from workbench.ops.plan import Plan

MOST_PARTS = 1 << 16  # a graph file must not ask for endless outputs


@dataclass(frozen=True, kw_only=True)
class _Variadic(Operator):
    _takes_integers = True

    num_args: int

    def __post_init__(self) -> None:
        check_range("num_args", self.num_args, at_least=1)

    def inputs(self) -> dict[str, Role]:
        return {f"arg{i}": "data" for i in range(self.num_args)}


@defines("Concat", "concat")
class Concat(_Variadic):
    """Joins its inputs along the axis `dim`.

    Args:
        dim: The axis to join along. All other sides must be equal.

    Examples:
        >>> wb.nd.concat(wb.nd.ones((2, 3)), wb.nd.ones((2, 1)), dim=1).shape
        (2, 4)
    """

    _moves_values = True

    dim: int = 1

    def shapes(self, first: Shape, *others: Shape) -> dict[str, Shape]:
        axis = axis_in(first, self.dim)
        before, after = first[:axis], first[axis + 1 :]
        for other in others:
            if (other[:axis], other[axis + 1 :], len(other)) != (before, after, len(first)):
                raise ValueError(f"it cannot join shapes {first} and {other} along axis {axis}")
        return {"output": (*before, sum(shape[axis] for shape in (first, *others)), *after)}

    def apply(self, plan: Plan, out: Array, *parts: Array) -> Backward:
        axis, starts = axis_in(out.shape, self.dim), [0]
        for part in parts:
            plan.launch(movement.place, out, part, axis, starts[-1])
            starts.append(starts[-1] + part.shape[axis])

        def backward(d_out: Array, *d_parts: Array) -> None:
            for d_part, start in zip(d_parts, starts, strict=False):
                if d_part is not None:
                    plan.launch(movement.extract, d_part, d_out, axis, start)

        return backward


class Splitting(Operator):
    """Cuts its data along `axis` into parts that follow one another."""

    _takes_integers = True
    _moves_values = True

    axis: int
    squeeze_axis: bool

    @abstractmethod
    def _lengths(self, data: Shape, axis: int) -> list[int]:
        """Of the parts."""

    def shapes(self, data: Shape) -> dict[str, Shape]:
        axis = axis_in(data, self.axis)
        lengths = self._lengths(data, axis)
        if self.squeeze_axis and max(lengths) != 1:
            raise ValueError(
                f"squeeze_axis needs parts of length 1, but those of shape {data} have "
                f"{max(lengths)}"
            )
        keeps_axis = not self.squeeze_axis or len(data) == 1
        parts = ((*data[:axis], *[length] * keeps_axis, *data[axis + 1 :]) for length in lengths)
        return dict(zip(self._output_names(), parts, strict=True))

    def apply(self, plan: Plan, *arrays: Array) -> Backward:
        *parts, data = arrays
        axis = axis_in(data.shape, self.axis)
        starts = [0, *itertools.accumulate(self._lengths(data.shape, axis)[:-1])]
        for part, start in zip(parts, starts, strict=True):
            plan.launch(movement.extract, part, data, axis, start)

        def backward(*gradients: Array) -> None:
            *d_parts, d_data = gradients
            if any(d_part is None for d_part in d_parts):
                plan.launch(movement.fill, d_data, 0.0)
            for d_part, start in zip(d_parts, starts, strict=True):
                if d_part is not None:
                    plan.launch(movement.place, d_data, d_part, axis, start)

        return backward


@defines("SliceChannel", "split")
class Split(Splitting):
    """Cuts its data along `axis` into `num_outputs` parts of equal length.

    Args:
        data: The array to cut.
        num_outputs: The number of parts, which must divide the length of the axis.
        axis: The axis to cut.
        squeeze_axis: Whether the parts lack the axis. Their length must then be 1.

    Examples:
        >>> [part.shape for part in wb.nd.split(wb.nd.ones((2, 6)), num_outputs=3)]
        [(2, 2), (2, 2), (2, 2)]
    """

    _stem = "split"

    num_outputs: int
    axis: int = 1
    squeeze_axis: bool = False

    def __post_init__(self) -> None:
        check_range("num_outputs", self.num_outputs, at_least=1, at_most=MOST_PARTS)

    def _lengths(self, data: Shape, axis: int) -> list[int]:
        return equal_lengths(data, axis, self.num_outputs)

    def _output_names(self) -> tuple[str, ...]:
        return numbered_outputs(self.num_outputs)


def equal_lengths(data: Shape, axis: int, count: int) -> list[int]:
    if data[axis] % count:
        raise ValueError(f"it cannot cut axis {axis} of shape {data} into {count} equal parts")
    return [data[axis] // count] * count


@functools.lru_cache(16)
def numbered_outputs(count: int) -> tuple[str, ...]:
    return tuple(f"output{index}" for index in range(count))


@defines("stack")
class Stack(_Variadic, ArrayOperator):
    """Joins inputs of one shape along a new axis.

    Args:
        axis: Where the new axis is in the result.
    """

    _moves_values = True

    axis: int = 0

    def shapes(self, *parts: Shape) -> dict[str, Shape]:
        each = same_shape(*parts)
        axis = axis_in((*each, 1), self.axis)
        return {"output": (*each[:axis], len(parts), *each[axis:])}

    def forward(self, *parts: Array) -> Array:
        return np.stack(parts, self.axis)

    def backward(self, d_out: Array, out: Array, *parts: Array) -> list[Array]:
        return list(np.moveaxis(d_out, self.axis, 0))


@defines("add_n", "ElementWiseSum")
class AddN(_Variadic):
    """The sum of inputs of one shape."""

    def shapes(self, *terms: Shape) -> dict[str, Shape]:
        return {"output": same_shape(*terms)}

    def apply(self, plan: Plan, out: Array, *terms: Array) -> Backward:
        return launch_sum(plan, out, *terms)


def same_shape(first: Shape, *others: Shape) -> Shape:
    for other in others:
        if other != first:
            raise ValueError(f"its inputs need one shape, but have {first} and {other}")
    return first


def launch_sum(plan: Plan, out: Array, first: Array, *others: Array) -> Backward:
    if others:
        plan.launch(elementwise.add, out, first, others[0])
    else:
        plan.launch(movement.copy, out, first)
    for term in others[1:]:
        plan.launch(movement.add_to, out, term)

    def backward(d_out: Array, *d_terms: Array) -> None:
        for d_term in d_terms:
            if d_term is not None:
                plan.launch(movement.copy, d_term, d_out)

    return backward
