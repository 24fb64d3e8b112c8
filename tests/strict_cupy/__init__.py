"""A stand-in for CuPy that computes on the CPU, and is at least as strict.

It has a name or takes an argument only if the installed CuPy does. It mixes neither host and device
arrays nor two GPUs' arrays, converts nothing implicitly, and logs each transfer in `machine`. Raw
kernels are the real sources, compiled with g++.
"""

from types import SimpleNamespace

import numpy as np

from strict_cupy import cuda, real
from strict_cupy.arrays import forwarded, ndarray
from strict_cupy.emulation import RawModule
from strict_cupy.machine import machine

__all__ = ["RawModule", "array", "cuda", "empty", "get_default_memory_pool", "lib", "ndarray"]

lib = SimpleNamespace(
    stride_tricks=SimpleNamespace(
        as_strided=forwarded("lib.stride_tricks.as_strided", np.lib.stride_tricks.as_strided)
    )
)


@real.like("array")
def array(obj, dtype=None):
    """Like CuPy's, it takes a pinned copy of host values, and so does not wait."""
    uploaded = ndarray(np.array(obj, dtype))
    machine.log("upload", uploaded.nbytes)
    return uploaded


@real.like("empty")
def empty(shape, dtype=float):
    machine.check_room(int(np.prod(shape)) * np.dtype(dtype).itemsize)
    return ndarray(np.full(shape, np.nan if np.dtype(dtype).kind == "f" else 77, dtype))


@real.like("get_default_memory_pool")
def get_default_memory_pool():
    return cuda.MemoryPool()


def __getattr__(name):
    if name.startswith("__") or name in ("asarray", "asanyarray", "ascontiguousarray"):
        raise AttributeError(f"{name} would hide a transfer")
    return forwarded(name, getattr(np, name))
