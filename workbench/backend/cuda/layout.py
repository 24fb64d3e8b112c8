"""Describing arrays to kernels: by their dtype, as matrices, or as windows."""

import math
from typing import Any

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.cuda.program import CudaProgram
from workbench.backend.packing import channels_last
from workbench.backend.window import Window

DTYPES = np.float32, np.uint8, np.int32, np.int64  # as in the enum `Dtype`
_SUM_BLOCK = 32, 8  # as in `sum_columns`
_ROWS_PER_BLOCK, _ENOUGH_BLOCKS = 512, 1024


def untyped(array: Array) -> tuple[Array, int]:
    """The arguments of `element`."""
    return array, DTYPES.index(array.dtype)


def power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()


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
