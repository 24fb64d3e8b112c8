"""Operators of any number of inputs."""

from dataclasses import dataclass

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import elementwise, movement
from workbench.base.settings import check_range
from workbench.ops.array_operator import ArrayOperator
from workbench.ops.operator import Backward, Operator, Role, axis_in, defines
from workbench.ops.plan import Plan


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
    """Joins its inputs along the axis `dim`."""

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


@defines("stack")
class Stack(_Variadic, ArrayOperator):
    """Joins inputs of one shape along a new axis."""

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
