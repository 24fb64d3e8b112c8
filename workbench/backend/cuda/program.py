"""A program whose float32 kernels become CUDA launches and cuBLAS products."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from workbench.backend import cuda_runtime
from workbench.backend.arrays import Array, Shape
from workbench.backend.memory import Pool
from workbench.backend.program import Precision
from workbench.backend.tuning import Overrides, TunedProgram

SOURCES = Path(__file__).parent / "kernels"
OPTIONS = ("--std=c++17",)

MOST_VALUES = 1 << 30
"""Kernels count in 32 bits, which is much quicker. They leave larger arrays to CuPy."""

OVERRIDES = Overrides(usable=lambda array: array.dtype == np.uint8 or _span(array) <= MOST_VALUES)
overrides = OVERRIDES.overrides

THREADS, _MOST_BLOCKS = 256, 8192


class CudaProgram(TunedProgram):
    """Running it only queues work."""

    _overrides = OVERRIDES

    def __init__(self, index: int, pool: Pool, precision: Precision = "float32") -> None:
        super().__init__(pool, precision)
        self._index = index

    def run(self, times: int = 1) -> None:
        with cuda_runtime.current(self._index):
            super().run(times)

    def append(self, call: Callable[[], None]) -> None:
        self._calls.append(call)

    def launch(self, name: str, grid: Shape, block: Shape, *args: Any) -> None:
        """Append the kernel `name`, such as "pooling.maximum"."""
        family, function = name.split(".")
        self.launch_source(source_of(f"{family}.cu"), function, grid, block, *args)

    def launch_each(self, name: str, count: int, *args: Any) -> None:
        """Append a kernel that shares `count` items out with EACH."""
        self.launch(name, grid_for(count), (THREADS,), *args)

    def launch_source(
        self, source: str, function: str, grid: Shape, block: Shape, *args: Any
    ) -> None:
        """Python's numbers become 32 bits, a list a struct of ints, and None a null pointer."""
        kernel = _kernel(cuda_runtime.cupy(), self._index, source, function)
        self.append(functools.partial(kernel, grid, block, tuple(map(_for_cuda, args))))


def grid_for(count: int) -> Shape:
    """For EACH, in blocks of THREADS."""
    return (min(math.ceil(count / THREADS), _MOST_BLOCKS),)


@functools.cache
def source_of(file: str) -> str:
    return "\n".join((SOURCES / name).read_text(encoding="utf-8") for name in ("common.cuh", file))


@functools.cache
def _kernel(cupy: Any, index: int, source: str, function: str) -> Callable[..., None]:
    """CuPy compiles each source once, and keeps the result on disk."""
    with cuda_runtime.current(index):
        module = cupy.RawModule(code=source, options=OPTIONS)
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
