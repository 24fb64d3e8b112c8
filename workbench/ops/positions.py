"""Operators that follow the length of another array, as those for a sequence's positions must."""

from typing import Any

from workbench.backend.arrays import Array, Shape, library_of
from workbench.base.settings import check_range
from workbench.ops.array_operator import Stepwise
from workbench.ops.operator import Role, axis_in, defines
from workbench.ops.viewing import Viewing


@defines("_contrib_arange_like", "arange_like")
class ArangeLike(Stepwise):
    """start, start + step and so on: a vector as long as `axis` of the data, or without an axis an
    array of its shape.

    Args:
        data: The array whose shape counts.
        start: The first number.
        step: The difference from each number to the next.
        repeat: How many times in a row each number comes.
        axis: The axis whose length the result has.
    """

    start: float = 0.0
    step: float = 1.0
    repeat: int = 1
    axis: int | None = None

    def __post_init__(self) -> None:
        check_range("repeat", self.repeat, at_least=1)

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"output": data if self.axis is None else (data[axis_in(data, self.axis)],)}

    def forward(self, data: Array) -> Array:
        count = data.size if self.axis is None else data.shape[self.axis]
        numbers = self.start + self.step * (library_of(data).arange(count) // self.repeat)
        return numbers.reshape(self.shapes(data.shape)["output"])


@defines("slice_like")
class SliceLike(Viewing):
    """The start of the data, as long as `shape_like` along `axes`, or by default along all.

    Args:
        data: The array to cut.
        shape_like: The array whose shape counts.
        axes: The axes to cut.
    """

    _selectors = ("shape_like",)

    axes: Shape = ()

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "shape_like": "data"}

    def shapes(self, data: Shape, like: Shape) -> dict[str, Shape]:
        sides = list(data)
        for axis in (axis_in(data, axis) for axis in self.axes or range(len(data))):
            if (side := like[axis_in(like, axis)]) > data[axis]:
                raise ValueError(f"axis {axis} may be at most {data[axis]} long, not {side}")
            sides[axis] = side
        return {"output": tuple(sides)}

    def _view(self, data: Array, like: Shape) -> Array:
        return data[tuple(map(slice, self.shapes(data.shape, like)["output"]))]

    def _output_dtype(self, *inputs: Any) -> Any:
        return inputs[0]
