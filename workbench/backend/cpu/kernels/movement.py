"""Copying, gathering a batch, and stepping through tables."""

from typing import Any, NamedTuple

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu.layout import fill_packed, transfer
from workbench.backend.cpu.native.language import Bytes, Floats, Ints, Task, Values, helper, share
from workbench.backend.cpu.native.system import prefetch
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import movement
from workbench.backend.tuning import INTEGERS, all_contiguous

_AHEAD, _AHEAD_BYTES, _LINE = 2, 1024, 64
_IDS = np.int32, np.int64


class _Batch(NamedTuple):
    out: Floats
    indices: Ints
    per_task: int
    rows: int
    width: int
    memory: Bytes  # the source again
    row_bytes: int


def _are_alike(first: Array, second: Array, *settings: object) -> bool:
    return bool(first.dtype == second.dtype)


@overrides(movement.copy, when=_are_alike, also=_IDS)
def copy(program: CpuProgram, out: Array, source: Array) -> None:
    if all_contiguous(source):
        transfer(program, out, source.reshape(out.shape))
    elif out.shape == source.shape or all_contiguous(out):
        transfer(program, out.reshape(source.shape), source)
    else:
        flat = program.scratch((source.nbytes // 4,)).view(source.dtype)
        transfer(program, flat.reshape(source.shape), source)
        transfer(program, out, flat.reshape(out.shape))


@overrides(
    movement.convert, when=lambda out, source: out.dtype == np.float32, also=(*_IDS, np.uint8)
)
def convert(program: CpuProgram, out: Array, source: Array) -> None:
    if source.dtype == np.float32 or not all_contiguous(source):
        program.copy(out, source)
        return
    tasks, size = program.split_flat(out.size)
    with packed_output(program, out, by_rows=True) as values:
        program.launch(_convert, tasks, values, source, size, out.size)


@overrides(movement.fill)
def fill(program: CpuProgram, out: Array, value: float) -> None:
    with packed_output(program, out) as values:
        fill_packed(program, values, value)


@overrides(movement.place, when=_are_alike, also=_IDS)
def place(program: CpuProgram, whole: Array, part: Array, axis: int, start: int) -> None:
    transfer(program, movement.section(whole, part, axis, start), part)


@overrides(movement.extract, when=_are_alike, also=_IDS)
def extract(program: CpuProgram, part: Array, whole: Array, axis: int, start: int) -> None:
    transfer(program, part, movement.section(whole, part, axis, start))


def _can_take(out: Array, source: Array, indices: Array) -> bool:
    is_filled = out.size == len(indices) * source[0].size
    are_integers = out.dtype == source.dtype == indices.dtype == np.int64
    return is_filled and are_integers and all_contiguous(source, indices)


@overrides(movement.take, when=_can_take, also=INTEGERS)
def take(program: CpuProgram, out: Array, source: Array, indices: Array) -> None:
    rows, (tasks, size) = out, program.split(len(indices), source[0].size)
    if not all_contiguous(out):
        rows = program.scratch((2 * out.size,)).view(np.int64).reshape(out.shape)
    program.launch(_take, tasks, rows, source, indices, source[0].size, size, len(indices))
    if rows is not out:
        transfer(program, out, rows)


def _can_gather(out: Array, source: Array, indices: Array, *scaling: Array) -> bool:
    is_filled = out.size == len(indices) * source[0].size
    return is_filled and source.dtype in ("uint8", "float32") and all_contiguous(source, indices)


@overrides(movement.gather, when=_can_gather, also=INTEGERS)
def gather(program: CpuProgram, out: Array, source: Array, indices: Array, scale: float) -> None:
    _launch_gather(program, _gather, out, source, indices, scale)


@overrides(movement.gather_centred, when=_can_gather, also=INTEGERS)
def gather_centred(
    program: CpuProgram, out: Array, source: Array, indices: Array, mean: Array, factor: Array
) -> None:
    _launch_gather(program, _centre, out, source, indices, mean, factor)


def _launch_gather(
    program: CpuProgram, kernel: Any, out: Array, source: Array, indices: Array, *scaling: Any
) -> None:
    tasks, size = program.split(len(out), source[0].size)
    rows = out if all_contiguous(out) else program.scratch((out.size,)).reshape(out.shape)
    batch = _Batch(rows, indices, size, len(out), source[0].size, _bytes(source), source[0].nbytes)
    program.launch(kernel, tasks, batch, source, *scaling)
    if rows is not out:
        transfer(program, out, rows)


@overrides(movement.read_row, when=all_contiguous, also=INTEGERS)
def read_row(program: CpuProgram, out: Array, table: Array, cursor: Array) -> None:
    program.launch(_copy_row, 1, _bytes(out), 0, _bytes(table), out.nbytes, cursor, out.nbytes)


def _can_write(table: Array, row: Array, cursor: Array) -> bool:
    return all_contiguous(table) and (all_contiguous(row) or row.dtype == np.float32)


@overrides(movement.write_row, when=_can_write, also=INTEGERS)
def write_row(program: CpuProgram, table: Array, row: Array, cursor: Array) -> None:
    row = packed(program, row, by_rows=True)
    program.launch(_copy_row, 1, _bytes(table), row.nbytes, _bytes(row), 0, cursor, row.nbytes)


@overrides(movement.advance, also=INTEGERS)
def advance(program: CpuProgram, cursor: Array) -> None:
    program.launch(_advance, 1, cursor)


def _bytes(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


@helper
def _look_ahead(batch: _Batch, row: int) -> None:
    """Shuffled samples are in no cache, and the processor cannot guess the next."""
    for i in range(0, min(batch.row_bytes, _AHEAD_BYTES), _LINE):
        prefetch(batch.memory, batch.indices[row] * batch.row_bytes + i)


def _convert(task: Task, out: Floats, source: Values, size: int, total: int) -> None:
    start, end = share(task, size, total)
    for i in range(start, end):
        out[i] = source[i]


def _take(
    task: Task, out: Ints, source: Ints, indices: Ints, width: int, size: int, total: int
) -> None:
    start, end = share(task, size, total)
    for row in range(start, end):
        origin = indices[row] * width
        for i in range(width):
            out[row * width + i] = source[origin + i]


def _gather(task: Task, batch: _Batch, source: Values, scale: float) -> None:
    out, indices, per_task, rows, width = batch[:5]
    start, end = share(task, per_task, rows)
    for row in range(start, end):
        origin = indices[row] * width
        _look_ahead(batch, min(row + _AHEAD, end - 1))
        for i in range(width):
            out[row * width + i] = source[origin + i] * scale


def _centre(task: Task, batch: _Batch, source: Values, mean: Floats, factor: Floats) -> None:
    start, end = share(task, batch.per_task, batch.rows)
    for row in range(start, end):
        origin, place = batch.indices[row] * batch.width, row * batch.width
        _look_ahead(batch, min(row + _AHEAD, end - 1))
        for i in range(batch.width):
            batch.out[place + i] = (source[origin + i] - mean[i]) * factor[i]


def _copy_row(
    task: Task,
    out: Bytes,
    out_pitch: int,
    source: Bytes,
    source_pitch: int,
    cursor: Ints,
    size: int,
) -> None:
    to, origin = cursor[0] * out_pitch, cursor[0] * source_pitch
    for i in range(size):
        out[to + i] = source[origin + i]


def _advance(task: Task, cursor: Ints) -> None:
    cursor[0] += 1
