"""Writing into a slice, for graphs, which cannot do so in place."""

from dataclasses import dataclass

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.base.settings import Positions, Unbounded
from workbench.ops.array_operator import ArrayOperator
from workbench.ops.indexing import Slice
from workbench.ops.operator import Role, defines, is_wide_integer


@dataclass(frozen=True, kw_only=True)
class _SliceAssignment(ArrayOperator):
    begin: Positions
    end: Positions
    step: Positions = ()

    def _slice(self) -> Slice:
        return Slice(begin=self.begin, end=self.end, step=self.step)

    def _assigned(self, whole: Array, part: Array) -> Array:
        out = whole.copy()
        self._slice()._view(out)[...] = part
        return out


@defines("_slice_assign", "_crop_assign")
class SliceAssign(_SliceAssignment):
    """A copy of lhs, with rhs in the place of a slice.

    Args:
        lhs: The whole.
        rhs: The part, in the shape of the slice.
        begin: The slice's start along each leading axis.
        end: Its stop along each.
        step: Its step along each.
    """

    _moves_values = True

    def inputs(self) -> dict[str, Role]:
        return {"lhs": "data", "rhs": "data"}

    def shapes(self, lhs: Shape, rhs: Shape) -> dict[str, Shape]:
        return {"rhs": self._slice().shapes(lhs)["output"], "output": lhs}

    def forward(self, lhs: Array, rhs: Array) -> Array:
        return self._assigned(lhs, rhs)

    def backward(self, d_out: Array, out: Array, lhs: Array, rhs: Array) -> list[Array]:
        return [self._assigned(d_out, 0), self._slice()._view(d_out)]


@defines("_slice_assign_scalar", "_crop_assign_scalar")
class SliceFill(_SliceAssignment):
    """A copy of the data, with a slice set to a number.

    Args:
        data: The whole.
        begin: The slice's start along each leading axis.
        end: Its stop along each.
        step: Its step along each.
        scalar: The number.
    """

    scalar: Unbounded = 0.0

    def shapes(self, data: Shape) -> dict[str, Shape]:
        self._slice().shapes(data)
        return {"output": data}

    def forward(self, data: Array) -> Array:
        return self._assigned(data, self.scalar)

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return self._assigned(d_out, 0)

    def _is_exact_in(self, dtype: np.dtype) -> bool:
        return is_wide_integer(dtype, self.scalar)
