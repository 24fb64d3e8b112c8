"""A program whose float32 kernels become CUDA launches and cuBLAS products."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from workbench.backend import cuda_runtime
from workbench.backend.arrays import Array
from workbench.backend.memory import Pool
from workbench.backend.program import Precision
from workbench.backend.tuning import Overrides, TunedProgram

SOURCES = Path(__file__).parent / "kernels"
OPTIONS = ("--std=c++17",)

MOST_VALUES = 1 << 30
"""Kernels count in 32 bits, which is much quicker. They leave larger arrays to CuPy."""

OVERRIDES = Overrides(usable=lambda array: array.dtype == np.uint8 or _span(array) <= MOST_VALUES)
overrides = OVERRIDES.overrides

_COMPUTE_TYPES = {"float32": "32F", "tf32": "32F_FAST_TF32", "bfloat16": "32F_FAST_16BF"}
_THREADS, _MOST_BLOCKS = 256, 8192
_ZERO, _ONE = np.zeros(1, np.float32), np.ones(1, np.float32)  # cuBLAS takes them by address


class CudaProgram(TunedProgram):
    """Running it only queues work."""

    _overrides = OVERRIDES

    def __init__(self, index: int, pool: Pool, precision: Precision = "float32") -> None:
        super().__init__(pool, precision)
        self._index = index

    def run(self, times: int = 1) -> None:
        with cuda_runtime.current(self._index):
            super().run(times)

    def launch(self, name: str, grid: tuple[int, ...], block: tuple[int, ...], *args: Any) -> None:
        """Append the kernel `name`, such as "pooling.maximum". Python's numbers become 32 bits,
        a list becomes a struct of ints, and None a null pointer."""
        kernel = _kernel(cuda_runtime.cupy(), self._index, name)
        self._calls.append(functools.partial(kernel, grid, block, tuple(map(_for_cuda, args))))

    def launch_each(self, name: str, count: int, *args: Any) -> None:
        """Append a kernel that shares `count` items out with EACH."""
        self.launch(name, (min(math.ceil(count / _THREADS), _MOST_BLOCKS),), (_THREADS,), *args)

    def multiply(self, out: Array, left: Array, right: Array, add: bool = False) -> None:
        """Append out = left @ right, or with `add` +=. All are contiguous, or a factor's
        transpose is."""
        cuda = cuda_runtime.cupy().cuda
        cublas, real = cuda.cublas, cuda.runtime.CUDA_R_32F
        # cuBLAS reads by columns, and so sees transposes: it computes outᵀ = rightᵀ leftᵀ.
        (first_op, first_step), (second_op, second_step) = (
            (cublas.CUBLAS_OP_N, a.shape[1])
            if a.flags.c_contiguous
            else (cublas.CUBLAS_OP_T, len(a))
            for a in (right, left)
        )
        arguments = (
            *(first_op, second_op, out.shape[1], len(out), len(right), _ONE.ctypes.data),
            *(right.data.ptr, real, first_step, left.data.ptr, real, second_step),
            *((_ONE if add else _ZERO).ctypes.data, out.data.ptr, real, out.shape[1]),
            getattr(cublas, f"CUBLAS_COMPUTE_{_COMPUTE_TYPES[self.precision]}"),
            cublas.CUBLAS_GEMM_DEFAULT,
        )
        gemm, handle = cublas.gemmEx, cuda.get_cublas_handle  # each thread has its own
        self._calls.append(lambda kept_alive=(out, left, right): gemm(handle(), *arguments))  # type: ignore[misc]


def source_of(family: str) -> str:
    names = "common.cuh", f"{family}.cu"
    return "\n".join((SOURCES / name).read_text(encoding="utf-8") for name in names)


@functools.cache
def _kernel(cupy: Any, index: int, name: str) -> Callable[..., None]:
    """CuPy compiles each source once, and keeps the result on disk."""
    family, function = name.split(".")
    with cuda_runtime.current(index):
        module = cupy.RawModule(code=source_of(family), options=OPTIONS)
        kernel: Callable[..., None] = module.get_function(function)
    return kernel


def _for_cuda(arg: Any) -> Any:
    if isinstance(arg, list):  # CuPy passes a NumPy array of one element by value
        return np.array(arg, np.int32).view([("fields", np.int32, (len(arg),))])
    if isinstance(arg, int):
        return np.int32(arg)
    return np.float32(arg) if isinstance(arg, float) else arg


def _span(array: Array) -> int:
    """How many elements lie between its first and its last."""
    steps = zip(array.shape, array.strides, strict=True)
    return int(sum((side - 1) * abs(stride) for side, stride in steps) // array.itemsize)
