"""Operators that give several copies of each value."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.base.settings import check_range
from workbench.ops.array_operator import ArrayOperator
from workbench.ops.operator import Role, axis_in, defines


class Repeating(ArrayOperator):
    """It views its data with sides of 1, and stretches those."""

    _moves_values = True

    @abstractmethod
    def _stretching(self, *inputs: Any, **unused: Any) -> tuple[Shape, Shape, Shape]:
        """The shapes of that view, of the stretched view, and of the output."""

    def shapes(self, data: Shape, *others: Shape) -> dict[str, Shape]:
        return {"output": self._stretching(data, *others)[2]}

    def forward(self, data: Array, *others: Array) -> Array:
        view, stretched, output = self._stretching(data.shape, *(a.shape for a in others))
        return np.broadcast_to(data.reshape(view), stretched).reshape(output)

    def backward(self, d_out: Array, out: Array, data: Array, *others: Array) -> list[Array]:
        view, stretched, _ = self._stretching(data.shape, *(a.shape for a in others))
        copies = tuple(axis for axis, side in enumerate(view) if side == 1)
        return [d_out.reshape(stretched).sum(copies).reshape(data.shape), *[None] * len(others)]

    def _output_dtype(self, *inputs: Any) -> Any:
        return inputs[0]


@defines("tile")
class Tile(Repeating):
    """The whole array, `reps` times along each of the last axes. More `reps` add leading axes.

    Args:
        data: The array.
        reps: The number of copies along each axis.
    """

    reps: Shape

    def __post_init__(self) -> None:
        check_range("reps", min(self.reps, default=None), at_least=1)

    def _stretching(self, data: Shape) -> tuple[Shape, Shape, Shape]:
        rank = max(len(data), len(self.reps))
        pairs = list(zip(*((1,) * (rank - len(s)) + s for s in (self.reps, data)), strict=True))
        view = tuple(n for _, side in pairs for n in (1, side))
        return view, sum(pairs, ()), tuple(map(math.prod, pairs))


@defines("repeat")
class Repeat(Repeating):
    """Each element `repeats` times in a row along `axis`, or by default of the flattened data.

    Args:
        data: The array.
        repeats: The number of copies.
        axis: The axis along which they follow one another.
    """

    repeats: int
    axis: int | None = None

    def __post_init__(self) -> None:
        check_range("repeats", self.repeats, at_least=1)

    def _stretching(self, data: Shape) -> tuple[Shape, Shape, Shape]:
        sides = (math.prod(data),) if self.axis is None else data
        axis = axis_in(sides, self.axis or 0)
        before, side, after = sides[:axis], sides[axis], sides[axis + 1 :]
        middles = (side, 1), (side, self.repeats), (side * self.repeats,)
        view, stretched, output = ((*before, *middle, *after) for middle in middles)
        return view, stretched, output


@defines("broadcast_to")
class BroadcastTo(Repeating):
    """Stretches sides of 1 to those of `shape`, in which 0 keeps a side.

    Args:
        data: The array.
        shape: That of the result.
    """

    shape: Shape

    def _stretching(self, data: Shape) -> tuple[Shape, Shape, Shape]:
        return broadcasting(data, self.shape)


@defines("broadcast_like")
class BroadcastLike(Repeating):
    """Stretches the sides of lhs that are 1 to those of rhs.

    Args:
        lhs: The values.
        rhs: The array whose shape counts.
        lhs_axes: If given, only these axes are stretched.
        rhs_axes: For each of those, the axis of rhs that gives its length.
    """

    _selectors = ("rhs",)

    lhs_axes: Shape | None = None
    rhs_axes: Shape | None = None

    def __post_init__(self) -> None:
        if len(self.lhs_axes or ()) != len(self.rhs_axes or ()) or self.lhs_axes == ():
            raise ValueError(
                f"lhs_axes {self.lhs_axes} and rhs_axes {self.rhs_axes} must name axes in pairs"
            )

    def inputs(self) -> dict[str, Role]:
        return {"lhs": "data", "rhs": "data"}

    def _stretching(self, lhs: Shape, rhs: Shape) -> tuple[Shape, Shape, Shape]:
        if not (self.lhs_axes and self.rhs_axes):
            return broadcasting(lhs, rhs)
        sides = list(lhs)
        for own, other in zip(self.lhs_axes, self.rhs_axes, strict=True):
            sides[axis_in(lhs, own)] = rhs[axis_in(rhs, other)]
        return broadcasting(lhs, tuple(sides))


def broadcasting(data: Shape, wanted: Shape) -> tuple[Shape, Shape, Shape]:
    view = (1,) * (len(wanted) - len(data)) + data
    output = tuple(target or side for side, target in zip(view, wanted, strict=False))
    fits = (target > 0 and side in (1, target) for side, target in zip(view, output, strict=True))
    if len(output) < len(view) or not all(fits):
        raise ValueError(f"it cannot broadcast shape {data} to {wanted}")
    return view, output, output
