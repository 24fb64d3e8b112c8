"""Sorting along an axis. Equal values keep their order, and NaN counts as the largest."""

import math
from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Array, Shape, library_of
from workbench.backend.reference import movement
from workbench.ops.joining import numbered_outputs
from workbench.ops.operator import Backward, Operator, axis_in, defines
from workbench.ops.plan import Plan

IndexType = Literal["float32", "float64", "float16", "uint8", "int32", "int64"]
_Result = Literal["indices", "value", "mask", "both"]


class _Sorting(Operator):
    _takes_integers = True

    axis: int | None
    k: int = 0
    ret_typ: _Result
    is_ascend: bool
    dtype: IndexType = "int64"

    def shapes(self, data: Shape) -> dict[str, Shape]:
        chosen = self._chosen(data)
        if "indices" in self._results():
            check_holds_positions(self.dtype, self._along(data)[self._axis(data)])
        return dict.fromkeys(self._output_names(), data if self.ret_typ == "mask" else chosen)

    def apply(self, plan: Plan, *arrays: Array) -> Backward:
        *outputs, data = arrays
        order = plan.empty(self._chosen(data.shape), np.int64)
        plan.launch(self._find_order, order, data)
        for out, result in zip(outputs, self._results(), strict=True):
            if result == "value":
                plan.launch(self._gather, out, data, order)
            elif result == "indices":
                plan.launch(movement.copy, out, order)
            else:
                plan.launch(self._scatter, out, 1, order)

        def backward(d_out: Array, *rest: Array) -> None:
            if self._results()[0] == "value" and d_out is not None:
                plan.launch(self._scatter, rest[-1], d_out, order)
            else:
                plan.launch(movement.fill, rest[-1], 0.0)

        return backward

    def _results(self) -> tuple[str, ...]:
        return ("value", "indices") if self.ret_typ == "both" else (self.ret_typ,)

    def _output_names(self) -> tuple[str, ...]:
        return numbered_outputs(2) if self.ret_typ == "both" else ("output",)

    def _output_dtypes(self, *inputs: Any) -> tuple[Any, ...]:
        return tuple(np.dtype(self.dtype) if r == "indices" else inputs[0] for r in self._results())

    def _is_exact_in(self, dtype: np.dtype) -> bool:
        return dtype in (np.int32, np.int64)

    def _along(self, data: Shape) -> Shape:
        """The shape in which the data is sorted."""
        return (math.prod(data),) if self.axis is None else data

    def _axis(self, data: Shape) -> int:
        return axis_in(self._along(data), self.axis or 0)

    def _chosen(self, data: Shape) -> Shape:
        sides, axis = self._along(data), self._axis(data)
        if self.k > sides[axis]:
            raise ValueError(f"k={self.k} exceeds the {sides[axis]} values to sort in shape {data}")
        return *sides[:axis], self.k if self.k > 0 else sides[axis], *sides[axis + 1 :]

    def _find_order(self, order: Array, data: Array) -> None:
        axis = self._axis(data.shape)
        rows = data.reshape(self._along(data.shape)).swapaxes(axis, -1)
        if self.is_ascend:
            found = np.argsort(rows, kind="stable")
        else:  # negating would not do for unsigned integers and NaN
            found = rows.shape[-1] - 1 - np.argsort(rows[..., ::-1], kind="stable")[..., ::-1]
        order.swapaxes(axis, -1)[...] = found[..., : order.shape[axis]]

    def _gather(self, out: Array, data: Array, order: Array) -> None:
        values = data.reshape(self._along(data.shape))
        out[...] = np.take_along_axis(values, order, self._axis(data.shape))

    def _scatter(self, out: Array, values: Array, order: Array) -> None:
        spread = library_of(out).zeros(self._along(out.shape), out.dtype)
        np.put_along_axis(spread, order, values, self._axis(out.shape))
        out[...] = spread.reshape(out.shape)


@defines("topk")
class TopK(_Sorting):
    """The `k` largest along `axis`, or the smallest with `is_ascend`, or all if `k` is 0.

    `ret_typ` asks for their "indices" of `dtype`, their "value", "both" as values and indices, or
    a "mask" that is 1 where they are. With `axis=None`, the data is flattened.

    Args:
        data: The values.
        axis: The axis to search along.
        k: How many to find.
        ret_typ: What to give of them.
        is_ascend: Whether to find the smallest.
        dtype: That of the indices.

    Examples:
        >>> wb.nd.topk(wb.nd.array([5, 9, 7]), k=2).tolist()
        [1.0, 2.0]
    """

    axis: int | None = -1
    k: int = 1
    ret_typ: _Result = "indices"
    is_ascend: bool = False
    dtype: IndexType = "float32"


@defines("sort")
class Sort(_Sorting):
    """The values in order along `axis`. With `axis=None`, the data is flattened.

    Args:
        data: The values.
        axis: The axis to sort along.
        is_ascend: Whether the smallest comes first.
    """

    ret_typ = "value"

    axis: int | None = -1
    is_ascend: bool = True


@defines("argsort")
class Argsort(_Sorting):
    """The positions that put the values in order along `axis`, as `dtype`.

    Args:
        data: The values.
        axis: The axis to sort along.
        is_ascend: Whether the smallest comes first.
        dtype: That of the positions.
    """

    ret_typ = "indices"

    axis: int | None = -1
    is_ascend: bool = True
    dtype: IndexType = "float32"


def check_holds_positions(dtype: str, count: int) -> None:
    is_float = np.dtype(dtype).kind == "f"
    largest = 2 << np.finfo(dtype).nmant if is_float else np.iinfo(dtype).max
    if count - 1 > largest:
        raise ValueError(f"dtype {dtype} cannot hold each of {count:,} positions; use int64")
