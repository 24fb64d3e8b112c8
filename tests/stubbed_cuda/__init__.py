"""The real CuPy, with only its calls of CUDA replaced. Importing this, before CuPy, does that.

There are two GPUs, whose memory is the host's. Nothing is compiled and kernels compute nothing, so
values mean nothing. It shows whether CuPy accepts a call, and on which GPU the work would be.
"""

import os
import sys
import tempfile

from stubbed_cuda import calls
from stubbed_cuda.exports import replace
from stubbed_cuda.machine import machine

__all__ = ["machine"]

assert "cupy" not in sys.modules, "CuPy has bound the real calls already"
os.environ.pop("CUDA_VISIBLE_DEVICES", None)
os.environ["CUPY_ACCELERATORS"] = ""  # CUB carries a CUDA runtime of its own
replace("cupy_backends.cuda.api.runtime", calls.RUNTIME)
replace("cupy_backends.cuda.api.driver", calls.DRIVER)
replace("cupy_backends.cuda.libs.cublas", calls.CUBLAS)


def _replace_kernels():
    import cupy
    from cuda import pathfinder

    from stubbed_cuda import kernels

    pathfinder.find_nvidia_header_directory = lambda name: tempfile.gettempdir()
    cupy.cuda.compiler._compile_module_with_cache = kernels.compiled
    cupy.cuda.thrust.sort = cupy.cuda.thrust.argsort = kernels.sort
    cupy.cuda.set_allocator(None)  # new memory is zero, whereas a pool's would be stale


_replace_kernels()
