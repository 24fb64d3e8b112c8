"""Copies between layouts, so that a kernel need only handle the layout that it likes."""

import contextlib
from collections.abc import Iterator

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu.matrix import Matrix, as_matrix, is_consecutive
from workbench.backend.cpu.native.language import Floats, Task, share
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import load, splat, store
from workbench.backend.cpu.program import CpuProgram
from workbench.backend.window import Window

_LONGEST_ROW = 4096


def channels_last(images: Array) -> Array:
    """View (N, C, H, W) as (N, H, W, C)."""
    return images.transpose(0, 2, 3, 1)


def is_packed(array: Array) -> bool:
    """Whether `array` is laid out as a plan's own buffers are."""
    return bool((channels_last(array) if array.ndim == 4 else array).flags.c_contiguous)


def packed(program: CpuProgram, array: Array) -> Array:
    """`array` itself if it is packed, or else a packed copy."""
    if is_packed(array):
        return array
    copy = program.scratch(array.shape)
    transfer(program, copy, array)
    return copy


@contextlib.contextmanager
def packed_output(program: CpuProgram, out: Array) -> Iterator[Array]:
    """A packed array whose contents end up in `out`."""
    target = out if is_packed(out) else program.scratch(out.shape)
    yield target
    if target is not out:
        transfer(program, out, target)


def padded(program: CpuProgram, images: Array, window: Window, padding: float) -> Array:
    """Packed images with room for all of the window's positions."""
    shape = window.padded_shape(images.shape)
    if shape == images.shape:
        return packed(program, images)
    result = program.scratch(shape)
    fill_packed(program, result, padding)
    transfer(program, window.interior(result, images.shape), images)
    return result


@contextlib.contextmanager
def padded_sums(program: CpuProgram, images: Array, window: Window) -> Iterator[Array]:
    """Packed, padded zeros to add into. Their interior ends up in `images`."""
    shape = window.padded_shape(images.shape)
    target = images if shape == images.shape and is_packed(images) else program.scratch(shape)
    fill_packed(program, target, 0)
    yield target
    if target is not images:
        transfer(program, images, window.interior(target, images.shape))


def fill_packed(program: CpuProgram, out: Array, value: float) -> None:
    tasks, size = program.split_flat(out.size)
    program.launch(_fill, tasks, out, value, size, out.size)


def transfer(program: CpuProgram, out: Array, source: Array, add: bool = False) -> None:
    """`out[...] = source`, or `out += source`, for two layouts of one shape."""
    order = np.argsort(out.strides, kind="stable")[::-1]  # write memory in order
    out, source = out.transpose(order), source.transpose(order)
    row_axes = min(1, out.ndim - 1)
    while row_axes < out.ndim - 1 and out[(0,) * row_axes].size > _LONGEST_ROW:
        row_axes += 1
    sum_parts(program, as_matrix(out, row_axes), as_matrix(source, row_axes), 1, add)


def sum_parts(program: CpuProgram, out: Matrix, source: Matrix, parts: int, add: bool) -> None:
    """Write or add to `out` the sum of `parts` matrices, stacked one above the other."""
    height, width = out.shape
    tasks, size = program.split(height, width * parts)
    by_vector = is_consecutive(out.columns) and is_consecutive(source.columns)
    program.launch(_sum_parts, tasks, out, source, size, height, width, parts, add, by_vector)


def _fill(task: Task, out: Floats, value: float, size: int, total: int) -> None:
    start, end = share(task, size, total)
    for i in range(start, end, LANES):
        store(out, i, end - i, splat(value))


def _sum_parts(
    task: Task,
    out: Matrix,
    source: Matrix,
    size: int,
    height: int,
    width: int,
    parts: int,
    add: int,
    by_vector: int,
) -> None:
    start, end = share(task, size, height)
    for row in range(start, end):
        for part in range(parts):
            to, origin = out.rows[row], source.rows[part * height + row]
            keep = add or part > 0
            if by_vector:
                for j in range(0, width, LANES):
                    values = load(source.data, origin + j, width - j)
                    if keep:
                        values = values + load(out.data, to + j, width - j)
                    store(out.data, to + j, width - j, values)
            else:
                for j in range(width):
                    value = source.data[origin + source.columns[j]]
                    if keep:
                        value += out.data[to + out.columns[j]]
                    out.data[to + out.columns[j]] = value
