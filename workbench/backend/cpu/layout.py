"""Copies between layouts, so that a kernel need only handle the layout that it likes."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu.gemm.copying import copy_matrix
from workbench.backend.cpu.gemm.matrix import as_matrix
from workbench.backend.cpu.native.language import Floats, Task, share
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import splat, store
from workbench.backend.cpu.program import CpuProgram
from workbench.backend.limits import require_room
from workbench.backend.packing import is_packed, packed
from workbench.backend.reference import movement
from workbench.backend.tuning import all_contiguous
from workbench.backend.walk import walk
from workbench.backend.window import Window

_LONGEST_ROW = 4096
_LONG_RUN = 1 << 16  # a formula copies it without the offsets, which would outweigh the values


class Rows(NamedTuple):
    """A packed array as a matrix of pixels by channels, divided among tasks."""

    total: int
    channels: int
    per_task: int
    tasks: int


def rows_of(program: CpuProgram, data: Array) -> Rows:
    channels = data.shape[1]
    tasks, per_task = program.split(data.size // channels, channels)
    return Rows(data.size // channels, channels, per_task, tasks)


def padded(program: CpuProgram, images: Array, window: Window) -> Array:
    """Packed images with room for all of the window's positions."""
    shape = window.padded_shape(images.shape)
    if shape == images.shape:
        return packed(program, images)
    require_room(shape, images.dtype)
    result = program.scratch(shape)
    fill_packed(program, result, 0)
    transfer(program, window.interior(result, images.shape), images)
    return result


@contextlib.contextmanager
def padded_sums(program: CpuProgram, images: Array, window: Window, add: bool) -> Iterator[Array]:
    """Packed, padded zeros to add into. Their interior replaces `images`, or is added to them."""
    shape = window.padded_shape(images.shape)
    target = images if shape == images.shape and is_packed(images) else program.scratch(shape)
    if target is not images or not add:
        fill_packed(program, target, 0)
    yield target
    if target is not images:
        transfer(program, images, window.interior(target, images.shape), add)


def fill_packed(program: CpuProgram, out: Array, value: float) -> None:
    tasks, size = program.split_flat(out.size)
    program.launch(_fill, tasks, out, value, size, out.size)


def transfer(program: CpuProgram, out: Array, source: Array, add: bool = False) -> None:
    """`out[...] = source`, or `out += source`, for two layouts of one shape."""
    if out.dtype != np.float32:  # integers travel as the float32 words that hold their bits
        out, source = (array[..., None].view(np.float32) for array in (out, source))
    if (run := walk([out, source])[-1]).strides == (1, 1) and run.side >= _LONG_RUN:
        program.add_formula(movement.add_to if add else movement.copy, out, source)
        return
    order = np.argsort(out.strides, kind="stable")[::-1]  # write memory in order
    out, source = out.transpose(order), source.transpose(order)
    row_axes = min(1, out.ndim - 1)
    while row_axes < out.ndim - 1 and not _is_short_run(out, source, row_axes):
        row_axes += 1
    copy_matrix(program, as_matrix(out, row_axes), as_matrix(source, row_axes), add)


def _is_short_run(out: Array, source: Array, row_axes: int) -> bool:
    """Whether the later axes make a good row: one that is contiguous, if any can be."""
    rows = out[(0,) * row_axes], source[(0,) * row_axes]
    could_run = out.shape[-1] >= LANES // 2
    return rows[0].size <= _LONGEST_ROW and (all_contiguous(*rows) or not could_run)


def _fill(task: Task, out: Floats, value: float, size: int, total: int) -> None:
    start, end = share(task, size, total)
    for i in range(start, end, LANES):
        store(out, i, end - i, splat(value))
