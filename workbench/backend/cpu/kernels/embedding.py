"""Looking up rows of a table, and adding up their gradients."""

import math

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cpu.native.language import Floats, Ints, Task, Values, share
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.vectors import load, splat, store
from workbench.backend.cpu.program import CpuProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import embedding
from workbench.backend.tuning import all_contiguous


def _can_find(rows: Array, indices: Array, count: int) -> bool:
    return all_contiguous(rows, indices)


@overrides(embedding.find_rows, when=_can_find, also=(np.int32, np.int64))
def find_rows(program: CpuProgram, rows: Array, indices: Array, count: int) -> None:
    tasks, size = program.split(len(rows), 1)
    program.launch(_clip, tasks, rows, indices, count, size, len(rows))


def _has_floats(*arrays: Array) -> bool:
    return all(array.dtype == np.float32 for array in arrays)


@overrides(
    embedding.forward, when=lambda out, _, weight: _has_floats(out, weight), also=(np.int64,)
)
def forward(program: CpuProgram, out: Array, rows: Array, weight: Array) -> None:
    table, width = packed(program, weight), weight.shape[1]
    tasks, size = program.split(len(rows), width)
    with packed_output(program, out, by_rows=True) as values:
        program.launch(_look_up, tasks, values, rows, table, width, size, len(rows))


@overrides(
    embedding.take, when=lambda out, _, source, axis: _has_floats(out, source), also=(np.int64,)
)
def take(program: CpuProgram, out: Array, rows: Array, source: Array, axis: int) -> None:
    tables, width = packed(program, source, by_rows=True), math.prod(source.shape[axis + 1 :])
    tasks, size = program.split(total := math.prod(source.shape[:axis]), len(rows) * width)
    sides = source.shape[axis], len(rows), width
    with packed_output(program, out, by_rows=True) as values:
        program.launch(_take, tasks, values, rows, tables, *sides, size, total)


@overrides(embedding.weight_gradient, also=(np.int64,))
def weight_gradient(program: CpuProgram, d_weight: Array, d_out: Array, rows: Array) -> None:
    terms, (height, width) = packed(program, d_out, by_rows=True), d_weight.shape
    tasks = min(program.task_count(d_weight.size + d_out.size), program.threads)
    with packed_output(program, d_weight) as sums:
        program.launch(_add_rows, tasks, sums, terms, rows, len(rows), height, width, tasks)


def _clip(task: Task, rows: Ints, data: Values, count: int, size: int, total: int) -> None:
    start, end = share(task, size, total)
    for i in range(start, end):
        # Compared before the conversion, which is undefined for NaN and for huge floats.
        row = count if data[i] >= count else int(data[i]) if data[i] > 0 else 0
        rows[i] = max(0, min(row, count - 1))


def _look_up(
    task: Task, out: Floats, rows: Ints, table: Floats, width: int, size: int, total: int
) -> None:
    start, end = share(task, size, total)
    for i in range(start, end):
        origin = rows[i] * width
        for j in range(0, width, LANES):
            store(out, i * width + j, width - j, load(table, origin + j, width - j))


def _take(
    task: Task,
    out: Floats,
    rows: Ints,
    tables: Floats,
    height: int,
    count: int,
    width: int,
    size: int,
    total: int,
) -> None:
    start, end = share(task, size, total)
    for table in range(start, end):
        if width == 1:
            for i in range(count):
                out[table * count + i] = tables[table * height + rows[i]]
        else:
            for i in range(count):
                place, origin = (table * count + i) * width, (table * height + rows[i]) * width
                for j in range(0, width, LANES):
                    store(out, place + j, width - j, load(tables, origin + j, width - j))


def _add_rows(
    task: Task,
    sums: Floats,
    terms: Floats,
    rows: Ints,
    total: int,
    height: int,
    width: int,
    tasks: int,
) -> None:
    """Each row has one task, which adds its terms in their order, however many tasks there are.
    The tasks' rows alternate, since a vocabulary has its frequent words together."""
    for turn in range((height - task.number + tasks - 1) // tasks):
        place = (turn * tasks + task.number) * width
        for j in range(0, width, LANES):
            store(sums, place + j, width - j, splat(0.0))
    for i in range(total):
        if rows[i] % tasks == task.number:
            place = rows[i] * width
            for j in range(0, width, LANES):
                term = load(terms, i * width + j, width - j)
                store(sums, place + j, width - j, load(sums, place + j, width - j) + term)
