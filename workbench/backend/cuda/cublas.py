"""Products of matrices, and of stacks of them, as calls of cuBLAS."""

import contextlib
import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from workbench.backend import cuda_runtime
from workbench.backend.arrays import Array
from workbench.backend.cuda.program import CudaProgram
from workbench.backend.packing import packed, packed_output
from workbench.backend.program import Precision
from workbench.backend.walk import axes_of

_COMPUTE_TYPES = {"float32": "32F", "tf32": "32F_FAST_TF32", "bfloat16": "32F_FAST_16BF"}
_ZERO, _ONE = np.zeros(1, np.float32), np.ones(1, np.float32)  # cuBLAS takes them by address


class _Stack(NamedTuple):
    """Matrices that are `stride` elements apart, with their rows or else columns `step` apart."""

    array: Array
    is_by_rows: bool
    step: int
    stride: int


def multiply(
    program: CudaProgram, out: Array, left: Array, right: Array, add: bool = False
) -> None:
    """Append out = left @ right, or with `add` +=, at the program's precision. The arrays may have
    any strides, and have the same leading axes."""
    _multiply(program, out, left, right, add, program.precision)


def multiply_finely(
    program: CudaProgram, out: Array, left: Array, right: Array, add: bool = False
) -> None:
    """Like `multiply`, but never in bfloat16."""
    precision = "float32" if program.precision == "bfloat16" else program.precision
    _multiply(program, out, left, right, add, precision)


def _multiply(
    program: CudaProgram, out: Array, left: Array, right: Array, add: bool, precision: Precision
) -> None:
    is_fit = (stack := _stack(out)) and stack.is_by_rows
    room = contextlib.nullcontext(out) if is_fit else packed_output(program, out, add, by_rows=True)
    with room as result:
        sums, first, second = (_readable(program, array) for array in (result, left, right))
        _append(program, sums, first, second, add, precision)


def _append(
    program: CudaProgram, out: _Stack, left: _Stack, right: _Stack, add: bool, precision: Precision
) -> None:
    cuda = cuda_runtime.cupy().cuda
    cublas, (*leading, rows, columns) = cuda.cublas, out.array.shape
    count = math.prod(leading)

    def described(stack: _Stack) -> tuple[int, ...]:
        matrix = stack.array.data.ptr, cuda.runtime.CUDA_R_32F, stack.step
        return (*matrix, stack.stride) if count > 1 else matrix

    # cuBLAS reads by columns, and so sees transposes: it computes outᵀ = rightᵀ leftᵀ.
    arguments = (
        *(cublas.CUBLAS_OP_N if a.is_by_rows else cublas.CUBLAS_OP_T for a in (right, left)),
        *(columns, rows, left.array.shape[-1]),
        *(_ONE.ctypes.data, *described(right), *described(left)),
        *((_ONE if add else _ZERO).ctypes.data, *described(out)),
        *[count] * (count > 1),
        getattr(cublas, f"CUBLAS_COMPUTE_{_COMPUTE_TYPES[precision]}"),
        cublas.CUBLAS_GEMM_DEFAULT,
    )
    gemm = cublas.gemmStridedBatchedEx if count > 1 else cublas.gemmEx

    def call(kept_alive: Any = (out, left, right)) -> None:
        gemm(cuda.get_cublas_handle(), *arguments)  # each thread has its own handle

    program.append(call)


def _readable(program: CudaProgram, array: Array) -> _Stack:
    """`array` itself, or else a copy that keeps its densest axis."""
    if stack := _stack(array):
        return stack
    if abs(array.strides[-1]) <= abs(array.strides[-2]):
        return _readable(program, packed(program, array, by_rows=True))
    transpose = packed(program, array.swapaxes(-1, -2), by_rows=True)
    return _readable(program, transpose.swapaxes(-1, -2))


def _stack(array: Array) -> _Stack | None:
    """None if cuBLAS cannot follow its strides."""
    *outer, rows, columns = ((side, stride) for side, (stride,) in axes_of([array]))
    outer = [(side, stride) for side, stride in outer if side > 1]
    stride = outer[-1][1] if outer else 0
    if stride < 0 or any(whole != side * part for (_, whole), (side, part) in pairwise(outer)):
        return None
    for is_by_rows, (lines, step), (length, gap) in (True, rows, columns), (False, columns, rows):
        if (length == 1 or gap == 1) and (lines == 1 or step >= length):
            return _Stack(array, is_by_rows, max(step, length), stride)
    return None
