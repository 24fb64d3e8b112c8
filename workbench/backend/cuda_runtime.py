"""Finding CuPy and the GPUs, and saying what is missing or has failed."""

import contextlib
import ctypes
import functools
import importlib
import importlib.util
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from workbench.base.errors import MXNetError

_MODULE = "cupy"
_INSTALL = (
    'pip install "cupy-cuda13x[ctk]", or "cupy-cuda12x[ctk]" if nvidia-smi shows a CUDA version '
    "below 13 or the GPU has a compute capability below 7.5, as a GTX 1080, P100 or V100 has"
)
_INSTALL_OLDER = 'pip uninstall cupy-cuda13x, and then pip install "cupy-cuda12x[ctk]"'
_OUT_OF_MEMORY = "cudaErrorMemoryAllocation", "CUDA_ERROR_OUT_OF_MEMORY", "_ALLOC_FAILED"

_used: set[int] = set()  # merely waiting for another GPU would take memory on it


class GpuError(MXNetError):
    """CUDA, or one of its libraries, has reported a failure."""


class Survey(NamedTuple):
    """Without a GPU, `problem` tells why. `is_fault` if the machine seems to have one."""

    gpus: int
    problem: str = ""
    remedy: str = ""
    is_fault: bool = False


def cupy() -> Any:
    return importlib.import_module(_MODULE)


def is_cupys(values: Any) -> bool:
    return type(values).__module__.partition(".")[0] == _MODULE


@functools.cache
def survey() -> Survey:
    """Importing CuPy takes a second, so whatever can be told without it comes first."""
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return Survey(0, "CUDA_VISIBLE_DEVICES hides all GPUs", "Unset it, and restart Python")
    has_cupy = importlib.util.find_spec(_MODULE) is not None
    if not _has_driver():
        also = "" if has_cupy else f", and then CuPy: {_INSTALL}"
        return Survey(
            0, "there is no NVIDIA driver", f"If there is a GPU, install its driver{also}"
        )
    if not has_cupy:
        return Survey(0, "CuPy is not installed", f"Run {_INSTALL}", is_fault=True)
    try:
        cuda = cupy().cuda
        count = int(cuda.runtime.getDeviceCount())
        newest = max(map(_compute_capability, range(count)))
        oldest_supported, _ = min(cuda.nvrtc.getSupportedArchs()), cuda.cublas
    except Exception as error:
        remedy = f"Check that nvidia-smi lists a GPU, and that CuPy suits its driver: {_INSTALL}"
        return Survey(0, f"CuPy cannot use CUDA ({_first_line(error)})", remedy, is_fault=True)
    if newest < oldest_supported:
        problem = (
            f"the installed CUDA needs a compute capability of {oldest_supported / 10}, and the "
            f"GPU has {newest / 10}"
        )
        return Survey(0, problem, f"Run {_INSTALL_OLDER}", is_fault=True)
    return Survey(count)


@contextlib.contextmanager
def current(index: int) -> Iterator[None]:
    """CuPy allocates and computes on the thread's current GPU, wherever the operands are."""
    cuda = cupy().cuda
    _used.add(index)
    try:
        # Leaving a `Device` goes back to the GPU before, which in a new thread is GPU 0, and that
        # alone would take some hundred megabytes there.
        if not cuda.driver.ctxGetCurrent():
            cuda.Device(index).use()
        with cuda.Device(index):
            yield
    except Exception as error:
        if translated := _translated(error, index):
            raise translated from None
        raise


def free_memory(index: int) -> int:
    """In bytes, with what CuPy's pool holds in reserve."""
    with current(index):
        free, _ = cupy().cuda.runtime.memGetInfo()
        return int(free + cupy().get_default_memory_pool().free_bytes())


def release_memory(index: int) -> None:
    """Hand CuPy's reserve back, for other programs. A GPU that has failed cannot."""
    with contextlib.suppress(GpuError), current(index):
        cupy().get_default_memory_pool().free_all_blocks()


def wait_for_all() -> None:
    for index in list(_used):
        with current(index):
            cupy().cuda.Device(index).synchronize()


def _translated(error: Exception, index: int) -> Exception | None:
    """One of CUDA's errors, with the GPU and the remedy. None for any other error."""
    cuda, cause = cupy().cuda, _first_line(error)
    # Thrust, which sorts, raises plain errors that quote CUDA's.
    is_thrusts = type(error) is RuntimeError and "cudaError" in cause
    is_cudas = is_thrusts or type(error).__module__.startswith("cupy_backends.")
    is_full = is_cudas and any(status in cause for status in _OUT_OF_MEMORY)
    if is_full or isinstance(error, cuda.memory.OutOfMemoryError):
        return MemoryError(
            f"gpu({index}) is out of memory ({cause}). Use smaller batches, or close other "
            "programs that use it; nvidia-smi lists them."
        )
    if isinstance(error, cuda.compiler.CompileException | cuda.nvrtc.NVRTCError):
        return GpuError(
            f"gpu({index}) could not compile a kernel ({str(error).strip()}). Check that CuPy "
            f"suits the GPU and its driver: {_INSTALL}."
        )
    if not is_cudas:
        return None
    if _still_works(index):
        return GpuError(f"gpu({index}) failed ({cause}).")
    _used.discard(index)
    return GpuError(
        f"gpu({index}) failed ({cause}), and its arrays are lost. CUDA will not use it again "
        "until you restart Python, which in a notebook is the kernel."
    )


def _still_works(index: int) -> bool:
    """After an error within a kernel, or one of the hardware, every later call fails too."""
    try:
        with cupy().cuda.Device(index) as device:
            device.synchronize()
    except RuntimeError:
        return False
    return True


def _compute_capability(index: int) -> int:
    """Such as 75 for 7.5. Unlike `Device.compute_capability`, this takes no memory on the GPU."""
    properties = cupy().cuda.runtime.getDeviceProperties(index)
    return int(10 * properties["major"] + properties["minor"])


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _has_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True
