"""Finding CuPy and the GPUs, and saying what is missing."""

import contextlib
import ctypes
import functools
import importlib
import importlib.util
import os
from collections.abc import Iterator
from typing import Any, NamedTuple

_MODULE = "cupy"
_INSTALL = (
    'pip install "cupy-cuda13x[ctk]", or "cupy-cuda12x[ctk]" if nvidia-smi shows a CUDA version '
    "below 13"
)

_used: set[int] = set()  # merely waiting for another GPU would take memory on it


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
        cuda.nvrtc.getVersion(), cuda.cublas
    except Exception as error:
        cause = str(error).strip().partition("\n")[0]
        remedy = f"Check that nvidia-smi lists a GPU, and that CuPy suits its driver: {_INSTALL}"
        return Survey(0, f"CuPy cannot use CUDA ({cause})", remedy, is_fault=True)
    return Survey(count)


@contextlib.contextmanager
def current(index: int) -> Iterator[None]:
    """CuPy allocates and computes on the thread's current GPU, wherever the operands are."""
    cuda = cupy().cuda
    _used.add(index)
    try:
        with cuda.Device(index):
            yield
    except cuda.memory.OutOfMemoryError as error:
        raise MemoryError(
            f"gpu({index}) is out of memory ({error}). Use smaller batches, or close other "
            "programs that use it; nvidia-smi lists them."
        ) from None


def free_memory(index: int) -> int:
    """In bytes, with what CuPy's pool holds in reserve."""
    with current(index):
        free, _ = cupy().cuda.runtime.memGetInfo()
        return int(free + cupy().get_default_memory_pool().free_bytes())


def release_memory(index: int) -> None:
    """Hand CuPy's reserve back, for other programs."""
    with current(index):
        cupy().get_default_memory_pool().free_all_blocks()


def wait_for_all() -> None:
    for index in list(_used):
        cupy().cuda.Device(index).synchronize()


def _has_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if os.name == "nt" else "libcuda.so.1")
    except OSError:
        return False
    return True
