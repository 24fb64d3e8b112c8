"""Copies, batches and tables."""

import math
from typing import Any

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cuda.layout import has_few_axes, launch_copy, launch_map
from workbench.backend.cuda.program import CudaProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import movement
from workbench.backend.tuning import INTEGERS, all_contiguous


@overrides(movement.copy, when=has_few_axes)
def copy(program: CudaProgram, out: Array, source: Array) -> None:
    if out.shape == source.shape:
        launch_copy(program, out, source)
    elif out.flags.c_contiguous:
        launch_copy(program, out.reshape(source.shape), source)
    else:
        launch_copy(program, out, packed(program, source, by_rows=True).reshape(out.shape))


@overrides(movement.add_to, when=has_few_axes)
def add_to(program: CudaProgram, out: Array, source: Array) -> None:
    launch_map(program, "add", out, out, source, False)


@overrides(movement.fill, when=has_few_axes)
def fill(program: CudaProgram, out: Array, value: float) -> None:
    launch_map(program, "fill", out, out, out, float(value))


@overrides(movement.place, when=has_few_axes)
def place(program: CudaProgram, whole: Array, part: Array, axis: int, start: int) -> None:
    launch_copy(program, movement.section(whole, part, axis, start), part)


@overrides(movement.extract, when=has_few_axes)
def extract(program: CudaProgram, part: Array, whole: Array, axis: int, start: int) -> None:
    launch_copy(program, part, movement.section(whole, part, axis, start))


def _can_take(out: Array, source: Array, indices: Array) -> bool:
    are_integers = out.dtype == source.dtype == indices.dtype == np.int64
    is_filled = out.size * len(source) == len(indices) * source.size
    return are_integers and is_filled and all_contiguous(out, source, indices)


@overrides(movement.take, when=_can_take, also=INTEGERS)
def take(program: CudaProgram, out: Array, source: Array, indices: Array) -> None:
    sizes = out.size, out.size // len(indices)
    program.launch_each("movement.take", out.size, out, source, indices, *sizes)


def _can_gather(out: Array, source: Array, indices: Array, *scaling: Any) -> bool:
    arrays = source, indices, *(term for term in scaling if not np.isscalar(term))
    return all_contiguous(*arrays) and has_few_axes(out) and source.dtype != np.int64


@overrides(movement.gather, when=_can_gather, also=INTEGERS)
def gather(program: CudaProgram, out: Array, source: Array, indices: Array, scale: float) -> None:
    _launch_gather(program, out, source, indices, float(scale), None, None)


@overrides(movement.gather_centred, when=_can_gather, also=INTEGERS)
def gather_centred(
    program: CudaProgram, out: Array, source: Array, indices: Array, mean: Array, factor: Array
) -> None:
    _launch_gather(program, out, source, indices, 1.0, mean, factor)


def _launch_gather(
    program: CudaProgram, out: Array, source: Array, indices: Array, *scaling: Any
) -> None:
    channels = out.shape[1] if out.ndim == 4 else 1
    sizes = out.size, channels, math.prod(out.shape[1:]) // channels
    with packed_output(program, out) as batch:
        arrays = batch, source, source.dtype == np.uint8, indices
        program.launch_each("movement.gather", out.size, *arrays, *sizes, *scaling)


def _is_table(target: Array, source: Array, cursor: Array) -> bool:
    return all_contiguous(target, source) and target.dtype == source.dtype != np.uint8


@overrides(movement.read_row, when=_is_table, also=INTEGERS)
def read_row(program: CudaProgram, out: Array, table: Array, cursor: Array) -> None:
    words = out.nbytes // 4
    program.launch_each("movement.read_row", words, out, table, cursor, words)


@overrides(movement.write_row, when=_is_table, also=INTEGERS)
def write_row(program: CudaProgram, table: Array, row: Array, cursor: Array) -> None:
    words = row.nbytes // 4
    program.launch_each("movement.write_row", words, table, row, cursor, words)


@overrides(movement.advance, also=INTEGERS)
def advance(program: CudaProgram, cursor: Array) -> None:
    program.launch("movement.advance", (1,), (1,), cursor)
