"""The operators that MXNet's automatic mixed precision puts into a graph."""

from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import movement
from workbench.base.settings import check_range
from workbench.ops.array_operator import Stepwise
from workbench.ops.joining import MOST_PARTS, numbered_outputs
from workbench.ops.operator import Backward, Operator, Role, defines
from workbench.ops.plan import Plan


class _FinitenessCheck(Stepwise):
    def shapes(self, *arrays: Shape) -> dict[str, Shape]:
        return {"output": (1,)}

    def forward(self, *arrays: Array) -> Array:
        return np.stack([np.isfinite(array).all() for array in arrays]).all()

    def _output_dtype(self, *inputs: Any) -> Any:
        return np.dtype(np.float32)


@defines("all_finite")
class AllFinite(_FinitenessCheck):
    """One number: 0 if any value is infinite or NaN, and otherwise 1.

    Args:
        data: The values.
        init_output: Only True. To combine several results, multiply them.
    """

    init_output: Literal[True] = True


@defines("multi_all_finite")
class MultiAllFinite(_FinitenessCheck):
    """`all_finite` for several arrays at once.

    Args:
        num_arrays: The number of inputs.
        init_output: Only True. To combine several results, multiply them.
    """

    num_arrays: int = 1
    init_output: Literal[True] = True

    def __post_init__(self) -> None:
        check_range("num_arrays", self.num_arrays, at_least=1, at_most=MOST_PARTS)

    def inputs(self) -> dict[str, Role]:
        return {f"array_{i}": "data" for i in range(self.num_arrays)}


@defines("amp_multicast")
class MultiCast(Operator):
    """Each of its inputs, converted to the widest dtype among them.

    Args:
        num_outputs: The number of inputs, and so of outputs.
        cast_narrow: Whether to take the narrowest dtype instead.
    """

    num_outputs: int
    cast_narrow: bool = False

    def __post_init__(self) -> None:
        check_range("num_outputs", self.num_outputs, at_least=1, at_most=MOST_PARTS)

    @property
    def _selectors(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self.inputs())  # so that a graph leaves each in its own dtype

    def inputs(self) -> dict[str, Role]:
        return {f"data{i}": "data" for i in range(self.num_outputs)}

    def shapes(self, *arrays: Shape) -> dict[str, Shape]:
        return dict(zip(self._output_names(), arrays, strict=True))

    def apply(self, plan: Plan, *arrays: Array) -> Backward:
        count = self.num_outputs
        for out, data in zip(arrays[:count], arrays[count:], strict=True):
            plan.launch(movement.convert, out, data)

        def backward(*gradients: Array) -> None:
            for d_out, d_data in zip(gradients[:count], gradients[count:], strict=True):
                if d_data is not None and d_out is None:
                    plan.launch(movement.fill, d_data, 0.0)
                elif d_data is not None:
                    plan.launch(movement.convert, d_data, d_out)

        return backward

    def _output_names(self) -> tuple[str, ...]:
        return numbered_outputs(self.num_outputs)

    def _output_dtype(self, *inputs: Any) -> Any:
        floats = [dtype for dtype in inputs if dtype.kind == "f"]
        return (min if self.cast_narrow else max)(floats or inputs, key=lambda d: d.itemsize)
