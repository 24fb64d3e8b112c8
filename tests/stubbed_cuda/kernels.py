"""Kernels that are never compiled. CuPy still packs their arguments, and launches them."""

import ctypes

import cupy
import numpy as np

from stubbed_cuda.machine import machine

# Just enough for the engine's checks of its inputs to pass. A number is no array, and is not seen.
_EFFECTS = {
    "cupy_copy": lambda source=1: source,
    "cupy_all": lambda source: True,
    "cupy_bitwise_and": lambda *operands: True,
}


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
        if effect := _EFFECTS.get(self._name.partition("__")[0]):
            *inputs, out = map(_on_host, arrays)
            with np.errstate(all="ignore"):
                out[...] = effect(*inputs)

    def _check(self, args):
        """CUDA would not, and would read another GPU's memory or crash."""
        arrays = [arg for arg in args if isinstance(arg, cupy.ndarray)]
        gpus = {self._gpu, *(array.device.id for array in arrays)}
        assert gpus == {machine.current}, f"{self._name} mixes GPUs"
        return arrays


def compiled(source, options, name_expressions=None, **how):
    module = Module()
    module._set_mapping({name: name for name in name_expressions or ()})
    return module


def sort(*args):
    machine.launch()


def _on_host(array):
    memory = array.data.mem
    block = (ctypes.c_char * memory.size).from_address(memory.ptr)
    return np.ndarray(array.shape, array.dtype, block, array.data.ptr - memory.ptr, array.strides)
