"""Operators that pick elements."""

import math
from abc import abstractmethod
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Array, Shape, library_of
from workbench.backend.reference import embedding, movement
from workbench.base.settings import Positions, check_range
from workbench.ops.array_operator import ArrayOperator, Stepwise, are_float32
from workbench.ops.operator import Backward, Role, axis_in, defines
from workbench.ops.plan import Plan
from workbench.ops.unary import DType
from workbench.ops.viewing import Viewing

_EXACT_FLOATS = 1 << 24


def _selected(data: Shape, key: Any) -> dict[str, Shape]:
    try:
        shape = np.broadcast_to(0, data)[key].shape
    except IndexError as error:
        raise ValueError(f"for shape {data}: {error}") from None
    if 0 in shape:
        raise ValueError(f"it selects nothing from shape {data}")
    return {"output": shape or (1,)}


@dataclass(frozen=True, eq=False)
class Subscript(ArrayOperator):
    """`array[key]`, for the tape. No graph can hold it."""

    op_name = "Subscript"
    _moves_values = True

    key: Any

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return _selected(data, self.key)

    def forward(self, data: Array) -> Array:
        return data[self.key]

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        d_data = library_of(data).empty(data.shape, data.dtype)
        embedding.subscript_gradient(d_data, d_out, self.key)
        return d_data


class Indexing(Viewing):
    @abstractmethod
    def _key(self, data: Shape) -> tuple[slice, ...]:
        """What goes between the brackets."""

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return _selected(data, self._key(data))

    def _view(self, data: Array) -> Array:
        return data[self._key(data.shape)]


@defines("slice", "crop")
class Slice(Indexing):
    """begin:end:step for each leading axis, where None has its meaning in Python.

    Args:
        data: The array.
        begin: The start along each leading axis.
        end: The position before which each stops.
        step: The step along each, by default 1.
    """

    begin: Positions
    end: Positions
    step: Positions = ()

    def _key(self, data: Shape) -> Any:
        return tuple(slice(*parts) for parts in zip_longest(self.begin, self.end, self.step))


@defines("slice_axis")
class SliceAxis(Indexing):
    """begin:end along one axis.

    Args:
        data: The array.
        axis: The axis to cut.
        begin: The start.
        end: The position before which it stops, or None for the end.
    """

    axis: int
    begin: int
    end: int | None = None

    def _key(self, data: Shape) -> Any:
        return (slice(None),) * axis_in(data, self.axis) + (slice(self.begin, self.end),)


@defines("pick")
class Pick(ArrayOperator):
    """One element along `axis` for each index. An index out of range is clipped or wrapped.

    Args:
        data: The array.
        index: The positions, in the shape of the data without `axis`.
        axis: The axis to pick along.
        keepdims: Whether that axis stays, with a length of 1.
        mode: "clip" or "wrap".

    Examples:
        >>> wb.nd.pick(wb.nd.array([[1, 2], [3, 4]]), wb.nd.array([1, 0])).tolist()
        [2.0, 3.0]
    """

    _moves_values = True
    _selectors = ("index",)

    axis: int = -1
    keepdims: bool = False
    mode: Literal["clip", "wrap"] = "clip"

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "index": "label"}

    def shapes(self, data: Shape) -> dict[str, Shape]:
        axis = axis_in(data, self.axis)
        before, after = data[:axis], data[axis + 1 :]
        rest = before + after or (1,)
        return {"index": rest, "output": (*before, 1, *after) if self.keepdims else rest}

    def forward(self, data: Array, index: Array) -> Array:
        picked = np.take_along_axis(data, self._positions(data, index), self.axis)
        return picked.reshape(self.shapes(data.shape)["output"])

    def backward(self, d_out: Array, out: Array, data: Array, index: Array) -> list[Array]:
        d_data, positions = np.zeros_like(data), self._positions(data, index)
        np.put_along_axis(d_data, positions, d_out.reshape(positions.shape), self.axis)
        return [d_data, None]

    def apply(self, plan: Plan, out: Array, data: Array, index: Array) -> Backward:
        axis = axis_in(data.shape, self.axis)
        if self.mode == "wrap" or not are_float32(data) or data.shape[axis] > _EXACT_FLOATS:
            return super().apply(plan, out, data, index)
        if not are_float32(index):
            plan.launch(movement.convert, floats := plan.empty(index.shape, data.dtype), index)
            index = floats
        plan.launch(embedding.pick, out, data, index, axis)
        return lambda d_out, d_data, _: plan.launch(
            embedding.pick_gradient, d_data, d_out, index, axis
        )

    def _also_accepts(self, given: Shape, shapes: Any) -> bool:
        return [n for n in given if n != 1] == [n for n in shapes["index"] if n != 1]

    def _output_dtype(self, *inputs: Any) -> Any:
        return inputs[0]

    def _positions(self, data: Array, index: Array) -> Array:
        sides, count = list(data.shape), data.shape[self.axis]
        sides[self.axis] = 1
        return _within(index.reshape(sides), count, wraps=self.mode == "wrap")


@defines("take")
class Take(ArrayOperator):
    """The slices of `a` along `axis` at `indices`, whose axes take the place of that one.

    An index out of range is clipped or wrapped. With mode "raise" it is an error, and one below 0
    counts from the end.

    Args:
        a: The array.
        indices: The positions, in any shape.
        axis: The axis that they count along.
        mode: "clip", "wrap" or "raise".
    """

    _moves_values = True
    _selectors = ("indices",)

    axis: int = 0
    mode: Literal["clip", "wrap", "raise"] = "clip"

    def inputs(self) -> dict[str, Role]:
        return {"a": "data", "indices": "data"}

    def shapes(self, a: Shape, indices: Shape) -> dict[str, Shape]:
        axis = axis_in(a, self.axis)
        return {"output": (*a[:axis], *indices, *a[axis + 1 :])}

    def forward(self, a: Array, indices: Array) -> Array:
        return np.take(a, self._positions(a, indices), self.axis)

    def backward(self, d_out: Array, out: Array, a: Array, indices: Array) -> list[Array]:
        axis, rows = axis_in(a.shape, self.axis), self._positions(a, indices).reshape(-1)
        terms = d_out.reshape(math.prod(a.shape[:axis]), len(rows), -1).swapaxes(0, 1)
        sums = library_of(a).empty((a.shape[axis], terms[0].size), d_out.dtype)
        embedding.weight_gradient(sums, terms, rows)
        return [sums.reshape(-1, *terms.shape[1:]).swapaxes(0, 1).reshape(a.shape), None]

    def apply(self, plan: Plan, out: Array, a: Array, indices: Array) -> Backward:
        if self.mode != "clip":
            return super().apply(plan, out, a, indices)
        axis, rows = axis_in(a.shape, self.axis), plan.empty((indices.size,), np.int64)
        plan.launch(embedding.find_rows, rows, indices, a.shape[axis])
        plan.launch(embedding.take, out, rows, a, axis)
        return lambda d_out, *d_inputs: plan.launch(
            self._fill_gradients, d_out, out, a, indices, *d_inputs
        )

    def _output_dtype(self, *inputs: Any) -> Any:
        return inputs[0]

    def _positions(self, a: Array, indices: Array) -> Array:
        count = a.shape[self.axis]
        if self.mode == "raise" and not (is_in := (indices >= -count) & (indices < count)).all():
            wrong = float(indices[np.logical_not(is_in)][0])
            raise ValueError(f"take: axis {self.axis} of shape {a.shape} has no index {wrong:g}")
        return _within(indices, count, wraps=self.mode != "clip")


def _within(indices: Array, count: int, wraps: bool) -> Array:
    if wraps:
        return indices.astype(np.int64) % count
    embedding.find_rows(rows := library_of(indices).empty(indices.size, np.int64), indices, count)
    return rows.reshape(indices.shape)


@defines("one_hot")
class OneHot(Stepwise):
    """Adds a last axis of length `depth`, which is `on_value` at each index.

    Args:
        indices: The positions. One that is out of range gives no `on_value`.
        depth: The number of classes.
        on_value: The value at each index.
        off_value: The value everywhere else.
        dtype: That of the result.

    Examples:
        >>> wb.nd.one_hot(wb.nd.array([2]), 3).tolist()
        [[0.0, 0.0, 1.0]]
    """

    _selectors = ("indices",)

    depth: int
    on_value: float = 1.0
    off_value: float = 0.0
    dtype: DType = "float32"

    def __post_init__(self) -> None:
        check_range("depth", self.depth, at_least=1)

    def inputs(self) -> dict[str, Role]:
        return {"indices": "data"}

    def shapes(self, indices: Shape) -> dict[str, Shape]:
        return {"output": (*indices, self.depth)}

    def forward(self, indices: Array) -> Array:
        is_on = indices.astype(np.int64)[..., None] == library_of(indices).arange(self.depth)
        return np.where(is_on, self.on_value, self.off_value)

    def _output_dtype(self, *inputs: Any) -> Any:
        return np.dtype(self.dtype)
