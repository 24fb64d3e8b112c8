"""Copies, batches and tables."""

import math
from typing import Any

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.cuda.layout import DTYPES, untyped
from workbench.backend.cuda.program import CudaProgram, overrides
from workbench.backend.packing import packed, packed_output
from workbench.backend.reference import movement
from workbench.backend.tuning import INTEGERS, all_contiguous


@overrides(movement.copy)
def copy(program: CudaProgram, out: Array, source: Array) -> None:
    """A formula needs both in one shape."""
    if out.shape != source.shape and out.flags.c_contiguous:
        out = out.reshape(source.shape)
    elif out.shape != source.shape:
        source = packed(program, source, by_rows=True).reshape(out.shape)
    program.add_formula(movement.copy, out, source)


def _can_convert(out: Array, source: Array) -> bool:
    return out.dtype == np.float32 and (source.dtype == np.float32 or all_contiguous(source))


@overrides(movement.convert, when=_can_convert, also=DTYPES)
def convert(program: CudaProgram, out: Array, source: Array) -> None:
    if source.dtype == np.float32:
        program.copy(out, source)
        return
    with packed_output(program, out, by_rows=True) as result:
        program.launch_each("movement.convert", out.size, result, *untyped(source), out.size)


@overrides(movement.place)
def place(program: CudaProgram, whole: Array, part: Array, axis: int, start: int) -> None:
    program.copy(movement.section(whole, part, axis, start), part)


@overrides(movement.extract)
def extract(program: CudaProgram, part: Array, whole: Array, axis: int, start: int) -> None:
    program.copy(part, movement.section(whole, part, axis, start))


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
    return all_contiguous(*arrays) and (out.dtype, indices.dtype) == (np.float32, np.int64)


@overrides(movement.gather, when=_can_gather, also=DTYPES)
def gather(program: CudaProgram, out: Array, source: Array, indices: Array, scale: float) -> None:
    _launch_gather(program, out, source, indices, float(scale), None, None)


@overrides(movement.gather_centred, when=_can_gather, also=DTYPES)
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
        arrays = batch, *untyped(source), indices
        program.launch_each("movement.gather", out.size, *arrays, *sizes, *scaling)


def _is_table(target: Array, source: Array, cursor: Array) -> bool:
    return all_contiguous(target, source) and target.dtype == source.dtype != np.uint8


@overrides(movement.read_row, when=_is_table, also=INTEGERS)
def read_row(program: CudaProgram, out: Array, table: Array, cursor: Array) -> None:
    words = out.nbytes // 4
    program.launch_each("movement.read_row", words, out, table, cursor, words)


def _can_write(table: Array, row: Array, cursor: Array) -> bool:
    are_floats = table.dtype == row.dtype == np.float32
    return all_contiguous(table) if are_floats else _is_table(table, row, cursor)


@overrides(movement.write_row, when=_can_write, also=INTEGERS)
def write_row(program: CudaProgram, table: Array, row: Array, cursor: Array) -> None:
    row, words = packed(program, row, by_rows=True), row.nbytes // 4
    program.launch_each("movement.write_row", words, table, row, cursor, words)


@overrides(movement.advance, also=INTEGERS)
def advance(program: CudaProgram, cursor: Array) -> None:
    program.launch("movement.advance", (1,), (1,), cursor)
