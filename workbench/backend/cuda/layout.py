"""Describing arrays to kernels: by their strides, as matrices, or as windows."""

import math
from typing import Any

from workbench.backend.arrays import Array, Shape
from workbench.backend.cuda.program import CudaProgram
from workbench.backend.packing import channels_last
from workbench.backend.window import Window

MOST_AXES = 5  # as in `Walk`
_SUM_BLOCK = 32, 8  # as in `sum_columns`
_ROWS_PER_BLOCK, _ENOUGH_BLOCKS = 512, 1024


def has_few_axes(*args: Any) -> bool:
    return all(getattr(arg, "ndim", 0) <= MOST_AXES for arg in args)


def launch_map(
    program: CudaProgram, name: str, out: Array, a: Array, b: Array, *numbers: Any
) -> None:
    """A kernel of elementwise.cu. Arrays may have any strides, and `a` and `b` broadcast."""
    program.launch_each(f"elementwise.{name}", out.size, _walk(out, a, b), out, a, b, *numbers)


def launch_copy(program: CudaProgram, out: Array, source: Array) -> None:
    launch_map(program, "copy", out, source, source)


def launch_sums(program: CudaProgram, name: str, rows: int, columns: int, *args: Any) -> None:
    """A kernel that uses `sum_columns`. Many rows take two launches: atomics would add them in
    another order each time."""
    across = math.ceil(columns / _SUM_BLOCK[0])
    down = min(math.ceil(rows / _ROWS_PER_BLOCK), math.ceil(_ENOUGH_BLOCKS / across))
    parts = program.scratch((down, columns, 2)) if down > 1 else None
    program.launch(name, (across, down), _SUM_BLOCK, [rows, columns, 0], parts, *args)
    if down > 1:
        program.launch(name, (across, 1), _SUM_BLOCK, [down, columns, 1], parts, *args)


def as_matrix(array: Array) -> Array:
    """A view of a packed array, with a row for each pixel or sample."""
    return channels_last(array).reshape(-1, array.shape[1])


def geometry(images: Shape, window: Window) -> list[int]:
    """The struct `Geometry`."""
    count, channels, *size = images
    sides = size, window.output_size(images[2:]), window.kernel, window.stride, window.pad
    return [count, channels, *(side for pair in (*sides, window.dilate) for side in pair)]


def _walk(out: Array, *inputs: Array) -> list[int]:
    """The struct `Walk`. Axes follow the order of `out` in memory, and join where they can, so
    arrays of one layout need no arithmetic on indices."""
    strides = zip(*(_strides(array, out.ndim) for array in (out, *inputs)), strict=True)
    axes: list[list[int]] = []
    for side, steps in sorted(zip(out.shape, strides, strict=True), key=lambda a: abs(a[1][0])):
        if axes and list(steps) == [axes[-1][0] * step for step in axes[-1][1:]]:
            axes[-1][0] *= side
        elif side > 1:
            axes.append([side, *steps])
    unused = [0] * 4 * (MOST_AXES - len(axes))
    return [out.size, len(axes), *(number for axis in axes for number in axis), *unused]


def _strides(array: Array, axes: int) -> list[int]:
    own = zip(array.shape, array.strides, strict=True)
    return [0] * (axes - array.ndim) + [(side > 1) * step // array.itemsize for side, step in own]
