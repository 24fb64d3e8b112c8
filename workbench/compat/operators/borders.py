"""Adding a border, and cutting one off."""

from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import movement
from workbench.base.settings import Unbounded, check_range
from workbench.ops.array_operator import ArrayOperator
from workbench.ops.operator import Backward, Role, defines, is_wide_integer
from workbench.ops.plan import Plan
from workbench.ops.viewing import Viewing
from workbench.ops.windows import image_size


@defines("Pad", "pad")
class Pad(ArrayOperator):
    """Adds a border around an array.

    Args:
        data: The array.
        mode: What the border holds: `constant_value` ("constant"), the nearest value ("edge"), or
            a mirror image that does not repeat the edge ("reflect").
        pad_width: Two numbers for each axis: how much to add before it, and after it.
        constant_value: The value of a constant border.

    Examples:
        >>> wb.nd.pad(wb.nd.array([[1, 2, 3]]), "reflect", (0, 0, 2, 1)).tolist()
        [[3.0, 2.0, 1.0, 2.0, 3.0, 2.0]]
    """

    mode: Literal["constant", "edge", "reflect"]
    pad_width: Shape
    constant_value: Unbounded = 0.0

    def __post_init__(self) -> None:
        check_range("pad_width", min(self.pad_width, default=None), at_least=0)

    def shapes(self, data: Shape) -> dict[str, Shape]:
        if len(self.pad_width) != 2 * len(data):
            raise ValueError(
                f"pad_width {self.pad_width} needs two numbers for each axis of {data}"
            )
        sides = list(zip(data, self._widths(), strict=True))
        if self.mode == "reflect" and any(max(widths) >= side for side, widths in sides):
            raise ValueError(
                f"to reflect, pad_width {self.pad_width} must be below the sides {data}"
            )
        return {"output": tuple(side + sum(widths) for side, widths in sides)}

    def apply(self, plan: Plan, out: Array, data: Array) -> Backward:
        if self.mode != "constant":
            return super().apply(plan, out, data)
        plan.launch(movement.fill, out, self.constant_value)
        plan.launch(movement.write_view, out, data, self._interior)
        return lambda d_out, d_data: plan.launch(movement.read_view, d_data, d_out, self._interior)

    def forward(self, data: Array) -> Array:
        return np.pad(data, self._widths(), self.mode)

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        sums = d_out.copy()
        for axis, (side, (before, after)) in enumerate(
            zip(data.shape, self._widths(), strict=True)
        ):
            origins = self._origins(side, before, after)
            rows = sums.swapaxes(0, axis)
            for border in (*range(before), *range(before + side, len(origins))):
                rows[before + origins[border]] += rows[border]
        return self._interior(sums)

    def _origins(self, side: int, before: int, after: int) -> list[int]:
        """For each position along a padded axis, the one of the data that it shows."""
        return list(np.pad(range(side), (before, after), self.mode).tolist())

    def _widths(self) -> list[tuple[int, int]]:
        return list(zip(self.pad_width[::2], self.pad_width[1::2], strict=True))

    def _interior(self, padded: Array) -> Array:
        return padded[tuple(slice(before, -after or None) for before, after in self._widths())]

    def _is_exact_in(self, dtype: np.dtype) -> bool:
        return is_wide_integer(dtype, self.constant_value)


@defines("Crop")
class Crop(Viewing):
    """Cuts a rectangle out of (N, C, H, W) images. A second input gives its height and width.

    Args:
        num_args: The number of inputs, which a call counts by itself.
        offset: The rectangle's top and left.
        h_w: Its height and width, if there is no second input.
        center_crop: Whether it lies in the middle, whatever `offset` says.
    """

    _selectors = ("arg1",)

    num_args: Literal[1, 2]
    offset: Shape = (0, 0)
    h_w: Shape = (0, 0)
    center_crop: bool = False

    def __post_init__(self) -> None:
        if len(self.offset) != 2 or min(self.offset) < 0:
            raise ValueError(f"offset must be (top, left), each at least 0, not {self.offset}")
        if self.num_args == 1 and (len(self.h_w) != 2 or min(self.h_w) < 1):
            raise ValueError(f"Crop needs a second input, or h_w=(height, width), not {self.h_w}")

    def inputs(self) -> dict[str, Role]:
        return {f"arg{i}": "data" for i in range(self.num_args)}

    def shapes(self, data: Shape, *like: Shape) -> dict[str, Shape]:
        return {"output": (*data[:2], *(s.stop - s.start for s in self._rectangle(data, *like)))}

    def _view(self, data: Array, *like: Shape) -> Array:
        return data[:, :, *self._rectangle(data.shape, *like)]

    def _rectangle(self, data: Shape, *like: Shape) -> list[slice]:
        size = image_size(like[0]) if like else self.h_w
        spare = [have - want for have, want in zip(image_size(data), size, strict=True)]
        starts = tuple(max(rest, 0) // 2 for rest in spare) if self.center_crop else self.offset
        if starts[0] > spare[0] or starts[1] > spare[1]:
            raise ValueError(f"it cannot cut {size[0]}×{size[1]} at {starts} out of shape {data}")
        return [slice(start, start + side) for start, side in zip(starts, size, strict=True)]

    def _output_dtype(self, *inputs: Any) -> Any:
        return inputs[0]
