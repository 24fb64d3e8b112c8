"""How many cores this process may really use."""

import math
import os
from collections.abc import Iterator
from pathlib import Path


def usable_cpus() -> int:
    """The smaller of the CPU affinity and the container's quota."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return max(1, math.floor(min(cores, cgroup_quota(Path("/")))))


def cgroup_quota(root: Path) -> float:
    """The tightest CPU quota on this process's control groups, in cores; infinite if none."""
    quotas = [math.inf]
    for folder in _cgroup_folders(root):
        version_2 = _words(folder / "cpu.max")
        version_1 = _words(folder / "cpu.cfs_quota_us") + _words(folder / "cpu.cfs_period_us")
        limit = version_2 or version_1
        if len(limit) == 2 and all(word.isdigit() and int(word) for word in limit):
            quotas.append(int(limit[0]) / int(limit[1]))
    return min(quotas)


def _cgroup_folders(root: Path) -> Iterator[Path]:
    for line in _words(root / "proc/self/cgroup"):
        controllers, _, group = line.partition(":")[2].partition(":")
        if not controllers or "cpu" in controllers.split(","):
            own = Path(group.lstrip("/"))
            # A parent's quota binds too, and a container sees its own group at the top.
            for ancestor in (own, *own.parents):
                yield root / "sys/fs/cgroup" / controllers / ancestor


def _words(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8", errors="replace").split()
    except OSError:
        return []
