"""Kernels that are never compiled. CuPy still packs their arguments, and launches them."""

import ctypes

import cupy
import numpy as np

from stubbed_cuda.machine import machine


class Module(cupy.cuda.function.Module):
    def get_function(self, name):
        return Function(name)


class Function(cupy.cuda.function.Function):
    def __init__(self, name):
        self._name, self._gpu = name, machine.current

    def __call__(self, grid, block, args, *rest, **options):
        self._check(args)
        super().__call__(grid, block, args, *rest, **options)

    def linear_launch(self, size, args, *rest, **options):
        arrays = self._check(args)
        super().linear_launch(size, args, *rest, **options)
        # Only these two have an effect, so that the engine's checks of its inputs pass.
        if self._name == "cupy_all":
            _on_host(arrays[-1])[...] = True
        elif self._name.startswith("cupy_copy__") and len(arrays) == 2:
            with np.errstate(all="ignore"):
                _on_host(arrays[1])[...] = _on_host(arrays[0])

    def _check(self, args):
        """CUDA would not, and would read another GPU's memory or crash."""
        arrays = [arg for arg in args if isinstance(arg, cupy.ndarray)]
        gpus = {self._gpu, *(array.device.id for array in arrays)}
        assert gpus == {machine.current}, f"{self._name} mixes GPUs"
        return arrays


def sort(*args):
    machine.launch()


def _on_host(array):
    memory = array.data.mem
    block = (ctypes.c_char * memory.size).from_address(memory.ptr)
    return np.ndarray(array.shape, array.dtype, block, array.data.ptr - memory.ptr, array.strides)
