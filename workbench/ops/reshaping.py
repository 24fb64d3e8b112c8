"""Operators that give the same values another shape or order."""

import math
from collections.abc import Iterator
from typing import Any

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import movement
from workbench.ops.operator import Backward, Operator, Role, axis_in, defines
from workbench.ops.plan import Plan
from workbench.ops.viewing import Viewing

_KEEP, _INFER, _KEEP_REST, _MERGE, _SPLIT = 0, -1, -2, -3, -4


class Copying(Operator):
    """Its output has the values of its first input, in their order."""

    _takes_integers = True
    _moves_values = True

    def apply(self, plan: Plan, out: Array, data: Array, *unused: Array) -> Backward:
        plan.launch(movement.copy, out, data)

        def backward(d_out: Array, d_data: Array, d_unused: Array = None) -> None:
            if d_data is not None:
                plan.launch(movement.copy, d_data, d_out)
            if d_unused is not None:
                plan.launch(movement.fill, d_unused, 0.0)

        return backward


@defines("_copy", "identity")
class Copy(Copying):
    """Its input, unchanged."""

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"output": data}


@defines("Flatten", "flatten")
class Flatten(Copying):
    """Makes each sample one row; images are read in channel, row, column order."""

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"output": (data[0], math.prod(data[1:]))}


@defines("Reshape", "reshape")
class Reshape(Copying):
    """In `shape`, 0 keeps a side, −1 infers one, −2 keeps the rest, −3 merges two, and −4 splits
    one into the next two.

    Args:
        data: The values, which keep their order.
        shape: The new sides, or those codes.
        reverse: Whether the codes are matched with the data's sides from the right.
        target_shape: What old programs give in place of `shape`. There, 0 infers a side.
        keep_highest: Whether the first side stays, whatever `target_shape` says.

    Examples:
        >>> wb.nd.reshape(wb.nd.ones((2, 3, 4)), shape=(0, -1)).shape
        (2, 12)
    """

    shape: Shape = ()
    reverse: bool = False
    target_shape: Shape = ()
    keep_highest: bool = False

    def shapes(self, data: Shape) -> dict[str, Shape]:
        codes = self.shape or tuple(
            _KEEP if self.keep_highest and axis == 0 else side or _INFER
            for axis, side in enumerate(self.target_shape)
        )
        order = -1 if self.reverse else 1
        try:
            sides = _inferred(list(_decode(codes[::order], data[::order])), math.prod(data))
        except (IndexError, ValueError):
            raise ValueError(f"cannot reshape {data} to {codes}") from None
        return {"output": tuple(sides[::order])}


@defines("reshape_like")
class ReshapeLike(Copying):
    """The values of lhs in the shape of rhs, or with a run of its axes shaped like one of rhs.

    Args:
        lhs: The values.
        rhs: The array whose shape counts.
        lhs_begin: The first axis of lhs to reshape.
        lhs_end: The axis before which that run ends.
        rhs_begin: The first axis of rhs to take.
        rhs_end: The axis before which that run ends.
    """

    _selectors = ("rhs",)

    lhs_begin: int | None = None
    lhs_end: int | None = None
    rhs_begin: int | None = None
    rhs_end: int | None = None

    def inputs(self) -> dict[str, Role]:
        return {"lhs": "data", "rhs": "data"}

    def shapes(self, lhs: Shape, rhs: Shape) -> dict[str, Shape]:
        sides = list(lhs)
        sides[self.lhs_begin : self.lhs_end] = rhs[self.rhs_begin : self.rhs_end]
        return Reshape(shape=tuple(sides)).shapes(lhs)

    def _output_dtype(self, *inputs: Any) -> Any:
        return inputs[0]


@defines("expand_dims")
class ExpandDims(Copying):
    """Inserts an axis of length 1.

    Args:
        data: The array.
        axis: Where the new axis is in the result.
    """

    axis: int

    def shapes(self, data: Shape) -> dict[str, Shape]:
        axis = axis_in((*data, 1), self.axis)
        return {"output": (*data[:axis], 1, *data[axis:])}


@defines("squeeze")
class Squeeze(Copying):
    """Removes the given axes of length 1, or by default all of them.

    Args:
        data: The array.
        axis: An axis of length 1, or several.
    """

    axis: Shape | None = None

    def shapes(self, data: Shape) -> dict[str, Shape]:
        single = {axis for axis, side in enumerate(data) if side == 1}
        axes = {axis_in(data, axis) for axis in self.axis or single}
        if not axes <= single:
            raise ValueError(f"axis {min(axes - single)} of shape {data} does not have length 1")
        return {"output": tuple(side for i, side in enumerate(data) if i not in axes) or (1,)}


@defines("transpose")
class Transpose(Viewing):
    """Puts the axes in the order `axes`, or by default reverses them.

    Args:
        data: The array.
        axes: For each axis of the result, the one of the data that it is.
    """

    axes: Shape = ()

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"output": tuple(data[axis] for axis in self._order(data))}

    def _view(self, data: Array) -> Array:
        return data.transpose(self._order(data.shape))

    def _order(self, data: Shape) -> list[int]:
        order = [axis_in(data, axis) for axis in self.axes or range(len(data))[::-1]]
        if sorted(order) != list(range(len(data))):
            raise ValueError(f"axes {self.axes} must name each axis of shape {data} once")
        return order


@defines("SwapAxis", "swapaxes")
class SwapAxis(Viewing):
    """Exchanges two axes.

    Args:
        data: The array.
        dim1: One axis.
        dim2: The other.
    """

    dim1: int = 0
    dim2: int = 0

    def shapes(self, data: Shape) -> dict[str, Shape]:
        sides, first, second = list(data), axis_in(data, self.dim1), axis_in(data, self.dim2)
        sides[first], sides[second] = data[second], data[first]
        return {"output": tuple(sides)}

    def _view(self, data: Array) -> Array:
        return data.swapaxes(self.dim1, self.dim2)


def _decode(codes: Shape, data: Shape) -> Iterator[int]:
    waiting, sides = list(codes), list(data)
    while waiting:
        code = waiting.pop(0)
        if code == _KEEP:
            yield sides.pop(0)
        elif code == _KEEP_REST:
            yield from sides
            sides = []
        elif code == _MERGE:
            yield sides.pop(0) * sides.pop(0)
        elif code == _SPLIT:
            yield from _inferred([waiting.pop(0), waiting.pop(0)], sides.pop(0))
        else:
            del sides[:1]
            yield code


def _inferred(sides: list[int], size: int) -> list[int]:
    if sides.count(_INFER) == 1:
        sides[sides.index(_INFER)] = size // max(-math.prod(sides), 1)
    if min(sides) < 1 or math.prod(sides) != size:
        raise ValueError
    return sides
