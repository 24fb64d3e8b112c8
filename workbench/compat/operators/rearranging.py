"""Further operators that put values in another order, or tell of a shape."""

import itertools
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench import nd, sym
from workbench.backend.arrays import Array, Shape, library_of
from workbench.base.errors import check_dense
from workbench.base.settings import check_range
from workbench.compat.namespaces import adds_to
from workbench.ops.array_operator import ArrayOperator, Stepwise
from workbench.ops.indexing import Indexing
from workbench.ops.joining import MOST_PARTS, Splitting, equal_lengths, numbered_outputs
from workbench.ops.operand import Operand
from workbench.ops.operator import axis_in, defines
from workbench.ops.repeating import Repeating, broadcasting
from workbench.ops.reshaping import Copy
from workbench.ops.windows import image_size


@defines("reverse", "flip")
class Reverse(Indexing):
    """Reverses the order along some axes.

    Args:
        data: The array.
        axis: An axis, or several.

    Examples:
        >>> wb.nd.flip(wb.nd.array([1, 2, 3]), axis=0).tolist()
        [3.0, 2.0, 1.0]
    """

    axis: Shape

    def _key(self, data: Shape) -> tuple[slice, ...]:
        axes = [axis_in(data, axis) for axis in self.axis]
        return tuple(slice(None, None, -1 if axis in axes else 1) for axis in range(len(data)))


@defines("broadcast_axis", "broadcast_axes")
class BroadcastAxis(Repeating):
    """Stretches axes of length 1.

    Args:
        data: The array.
        axis: An axis, or several.
        size: The new length of each.
    """

    axis: Shape = ()
    size: Shape = ()

    def __post_init__(self) -> None:
        check_range("size", min(self.size, default=None), at_least=1)
        if len(self.axis) != len(self.size):
            raise ValueError(f"size {self.size} needs one length for each axis of {self.axis}")

    def _stretching(self, data: Shape) -> tuple[Shape, Shape, Shape]:
        sides = {axis_in(data, a): side for a, side in zip(self.axis, self.size, strict=True)}
        return broadcasting(data, tuple(sides.get(axis, side) for axis, side in enumerate(data)))


@dataclass(frozen=True, kw_only=True)
class _Blocks(ArrayOperator):
    """Between blocks of pixels and channels. Each direction is the other's gradient."""

    _moves_values = True

    block_size: int

    def __post_init__(self) -> None:
        check_range("block_size", self.block_size, at_least=1)

    def _image_size(self, data: Shape) -> Shape:
        if 0 in data:
            raise ValueError(f"it needs images that are not empty, but gets {data}")
        return image_size(data)

    def _to_space(self, deep: Array) -> Array:
        (images, _, height, width), side = deep.shape, self.block_size
        blocks = deep.reshape(images, side, side, -1, height, width).transpose(0, 3, 4, 1, 5, 2)
        return blocks.reshape(images, -1, height * side, width * side)

    def _to_depth(self, wide: Array) -> Array:
        (images, _, height, width), side = wide.shape, self.block_size
        blocks = wide.reshape(images, -1, height // side, side, width // side, side)
        return blocks.transpose(0, 3, 5, 1, 2, 4).reshape(images, -1, height // side, width // side)


@defines("depth_to_space")
class DepthToSpace(_Blocks):
    """Spreads channels out into blocks of pixels: (N, C·b², H, W) becomes (N, C, H·b, W·b).

    Args:
        data: The images.
        block_size: b.
    """

    def shapes(self, data: Shape) -> dict[str, Shape]:
        (height, width), side = self._image_size(data), self.block_size
        if data[1] % side**2:
            raise ValueError(f"the square of block_size={side} must divide the channels of {data}")
        return {"output": (data[0], data[1] // side**2, height * side, width * side)}

    def forward(self, data: Array) -> Array:
        return self._to_space(data)

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return self._to_depth(d_out)


@defines("space_to_depth")
class SpaceToDepth(_Blocks):
    """Stacks blocks of pixels up as channels: (N, C, H·b, W·b) becomes (N, C·b², H, W).

    Args:
        data: The images.
        block_size: b.
    """

    def shapes(self, data: Shape) -> dict[str, Shape]:
        (height, width), side = self._image_size(data), self.block_size
        if height % side or width % side:
            raise ValueError(f"block_size={side} must divide the height and the width of {data}")
        return {"output": (data[0], data[1] * side**2, height // side, width // side)}

    def forward(self, data: Array) -> Array:
        return self._to_depth(data)

    def backward(self, d_out: Array, out: Array, data: Array) -> Array:
        return self._to_space(d_out)


@defines("_split_v2")
class SplitAt(Splitting):
    """The operator behind `split_v2`.

    Args:
        data: The array to cut.
        indices: Where each part starts, from 0 on.
        axis: The axis to cut.
        squeeze_axis: Whether the parts lack the axis. Their length must then be 1.
        sections: If above 0, the number of equal parts, in place of `indices`.
    """

    indices: Shape
    axis: int = 1
    squeeze_axis: bool = False
    sections: int = 0

    def __post_init__(self) -> None:
        check_range("sections", self.sections, at_least=0, at_most=MOST_PARTS)
        if not self.sections and self.indices[:1] != (0,):
            raise ValueError(f"indices must start with 0, unlike {self.indices}")

    def _lengths(self, data: Shape, axis: int) -> list[int]:
        if self.sections:
            return equal_lengths(data, axis, self.sections)
        lengths = [end - start for start, end in itertools.pairwise((*self.indices, data[axis]))]
        if min(lengths) < 1:
            raise ValueError(f"cuts at {self.indices[1:]} leave a part of shape {data} empty")
        return lengths

    def _output_names(self) -> tuple[str, ...]:
        return numbered_outputs(self.sections or len(self.indices))


@adds_to(nd)
@adds_to(sym)
def split_v2(
    ary: Operand, indices_or_sections: int | Shape, axis: int = 0, squeeze_axis: bool = False
) -> Any:
    """Cut an array or a symbol into parts, as `numpy.split` does.

    Args:
        ary: What to cut.
        indices_or_sections: The number of equal parts, or the positions at which to cut.
        axis: The axis to cut.
        squeeze_axis: Whether the parts lack the axis. Their length must then be 1.

    Examples:
        >>> [part.tolist() for part in wb.nd.split_v2(wb.nd.arange(4), (1,))]
        [[0.0], [1.0, 2.0, 3.0]]
    """
    if isinstance(indices_or_sections, tuple | list):
        cuts: dict[str, Any] = {"indices": (0, *indices_or_sections)}
    else:
        check_range("indices_or_sections", indices_or_sections, at_least=1)
        cuts = {"indices": (), "sections": indices_or_sections}
    return ary._call("_split_v2", axis=axis, squeeze_axis=squeeze_axis, **cuts)


@defines("shape_array")
class ShapeArray(Stepwise):
    """The shape of an array, as a vector of int64.

    Args:
        data: The array.
    """

    _selectors = ("data",)

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"output": (len(data),)}

    def forward(self, data: Array) -> Array:
        return library_of(data).array(data.shape)

    def _output_dtype(self, *inputs: Any) -> Any:
        return np.dtype(np.int64)


@defines("size_array")
class SizeArray(ShapeArray):
    """The number of an array's elements, as a vector of one int64.

    Args:
        data: The array.
    """

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"output": (1,)}

    def forward(self, data: Array) -> Array:
        return library_of(data).array([data.size])


@defines("cast_storage")
class CastStorage(Copy):
    """A copy, since all arrays are stored in one way.

    Args:
        data: The array.
        stype: Only "default", as there are no sparse arrays.
    """

    stype: str

    def __post_init__(self) -> None:
        check_dense(self.stype)
