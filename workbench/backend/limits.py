"""How many cores, and how much memory, this process may really use."""

import functools
import math
import os
from collections.abc import Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

_NEVER_CHECKED = 1 << 25  # values; asking the system would take longer than filling fewer


def usable_cpus() -> int:
    """The smaller of the CPU affinity and the container's quota."""
    return max(1, math.floor(min(_allowed_cpus(), cgroup_quota(Path("/")))))


@functools.cache
def confine_blas() -> None:
    """NumPy's BLAS heeds the affinity but not the quota, and its surplus threads spin it away."""
    if (usable := usable_cpus()) < _allowed_cpus() and find_spec("threadpoolctl"):
        from threadpoolctl import ThreadpoolController

        for library in ThreadpoolController().select(user_api="blas").lib_controllers:
            library.set_num_threads(min(usable, library.num_threads))


def cgroup_quota(root: Path) -> float:
    """The tightest CPU quota on this process's control groups, in cores; infinite if none."""
    quotas = [math.inf]
    for folder in _cgroup_folders(root, "cpu"):
        version_2 = _words(folder / "cpu.max")
        version_1 = _words(folder / "cpu.cfs_quota_us") + _words(folder / "cpu.cfs_period_us")
        limit = version_2 or version_1
        if len(limit) == 2 and all(word.isdigit() and int(word) for word in limit):
            quotas.append(int(limit[0]) / int(limit[1]))
    return min(quotas)


def free_memory() -> float:
    """The bytes that can still be taken without swapping, or exceeding the container's limit."""
    if not find_spec("psutil"):  # as in scripts/check_gpu.py, which runs without an install
        return cgroup_headroom(Path("/"))
    import psutil

    return min(float(psutil.virtual_memory().available), cgroup_headroom(Path("/")))


def require_room(shape: Sequence[int], dtype: Any) -> None:
    """Refuse an array that the system would grant, only to kill the process as it is filled."""
    if (size := math.prod(map(int, shape))) < _NEVER_CHECKED:
        return
    if (nbytes := size * np.dtype(dtype).itemsize) > (free := free_memory()):
        raise MemoryError(
            f"An array of shape {tuple(shape)} needs {nbytes / 1e9:,.1f} GB, "
            f"but only {free / 1e9:,.1f} GB is free"
        )


def cgroup_headroom(root: Path) -> float:
    """The least room under a memory limit of this process's control groups; infinite if none."""
    rooms = [math.inf]
    for folder in _cgroup_folders(root, "memory"):
        limit = _words(folder / "memory.max") + _words(folder / "memory.limit_in_bytes")
        if limit and limit[0].isdigit():
            words = _words(folder / "memory.stat")
            usage = dict(zip(words[::2], words[1::2], strict=False))
            # Cached files count against the limit too, but the system drops them when pressed.
            rooms.append(int(limit[0]) - int(usage.get("anon") or usage.get("total_rss") or 0))
    return min(rooms)


def _allowed_cpus() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


def _cgroup_folders(root: Path, controller: str) -> Iterator[Path]:
    for line in _words(root / "proc/self/cgroup"):
        controllers, _, group = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            own = Path(group.lstrip("/"))
            # A parent's limit binds too, and a container sees its own group at the top.
            for ancestor in (own, *own.parents):
                yield root / "sys/fs/cgroup" / controllers / ancestor


def _words(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8", errors="replace").split()
    except OSError:
        return []
