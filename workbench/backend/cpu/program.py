"""A program whose float32 kernels become native calls."""

import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from workbench.backend.arrays import Array, Shape, lay_out
from workbench.backend.cpu.native.calls import Job, NativeCall
from workbench.backend.cpu.native.chains import Chains
from workbench.backend.cpu.native.language import Task
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.team import Replay
from workbench.backend.memory import Pool
from workbench.backend.program import Kernel, Program
from workbench.backend.reference import fused

P = ParamSpec("P")
Tuned = TypeVar("Tuned", bound=Callable[..., None])

_SMALLEST_TASK = 8192  # elements; handing over fewer costs more than it saves
# Spare tasks let a quick thread relieve a delayed one. Short work is better left where its data is.
_SMALLEST_SPARE_TASK, _MOST_TASKS_PER_THREAD = 1 << 17, 16

OVERRIDES: dict[Kernel, tuple[Callable[..., None], Callable[..., bool]]] = {}


def overrides(
    reference: Kernel, when: Callable[..., bool] = lambda *args: True, integers: bool = False
) -> Callable[[Tuned], Tuned]:
    """Use the decorated function in place of `reference`, for the arguments that `when` accepts.
    Arrays must be float32, or with `integers` also int64 or uint8.

    It takes the program and then the reference's arguments, and launches native kernels. If
    the reference has a fused form, it also takes `rectify` or `add`.
    """
    dtypes = (np.float32, np.int64, np.uint8) if integers else (np.float32,)

    def accepts(*args: Any) -> bool:
        arrays = (arg for arg in args if isinstance(arg, np.ndarray))
        return all(a.size and a.flags.aligned and a.dtype in dtypes for a in arrays) and when(*args)

    def register(tuned: Tuned) -> Tuned:
        OVERRIDES[reference] = tuned, accepts
        for option, kernels in (("rectify", fused.RECTIFIED), ("add", fused.ADDING)):
            if reference in kernels:
                OVERRIDES[kernels[reference]] = partial(tuned, **{option: True}), accepts
        return tuned

    return register


def all_contiguous(*arrays: Array) -> bool:
    return all(array.flags.c_contiguous for array in arrays)


class CpuProgram(Program):
    """Neighbouring native calls join into one replay, so a step seldom needs the GIL."""

    def __init__(self, threads: int, pool: Pool) -> None:
        super().__init__()
        self.threads = threads
        self._pending: list[tuple[NativeCall, int]] = []
        self._pool = pool
        self._borrowed: list[Array] = []

    def add(self, kernel: Kernel, *args: Any) -> None:
        tuned, accepts = OVERRIDES.get(kernel, (None, None))
        if tuned and accepts and accepts(*args):
            tuned(self, *args)
            while self._borrowed:
                self._pool.give_back(self._borrowed.pop())
        else:
            self._seal()
            super().add(kernel, *args)

    def run(self, times: int = 1) -> None:
        self._seal()
        match self._calls:
            case [Replay() as everything]:
                everything(times)
            case _:
                super().run(times)

    def launch(
        self,
        kernel: Callable[Concatenate[Task, P], None],
        tasks: int,
        /,
        *args: P.args,
        **kwargs: P.kwargs,
    ) -> None:
        """Append a native kernel, to be called once for each of `tasks` task numbers."""
        self._pending.append((NativeCall(kernel, *args, **kwargs), tasks))

    def launch_chains(self, chains: Iterable[Iterable[Job]]) -> None:
        """Append one task for each chain. Its jobs run in order on one thread, so each finds
        what the one before has written in that core's cache, or in `Private` memory."""
        jobs = list(map(list, chains))
        self._pending.append((Chains(jobs), len(jobs)))

    def scratch(self, shape: Shape) -> Array:
        """Float32 memory that is free for other uses after the kernel now being added."""
        self._borrowed.append(self._pool.take(math.prod(shape), np.float32))
        return lay_out(self._borrowed[-1], shape)

    def task_count(self, elements: int) -> int:
        """How many tasks are worthwhile for work comparable to touching `elements` values."""
        threads = max(1, min(self.threads, elements // _SMALLEST_TASK))
        each = min(elements // threads // _SMALLEST_SPARE_TASK, _MOST_TASKS_PER_THREAD)
        return threads * each if threads > 1 and each else threads

    def split(self, items: int, elements_each: int) -> tuple[int, int]:
        """The number of tasks for `items` things, and how many things each task takes."""
        size = math.ceil(items / self.task_count(items * elements_each))
        return math.ceil(items / size), size

    def split_flat(self, elements: int) -> tuple[int, int]:
        """Like `split` for an elementwise kernel, whose shares are whole vectors."""
        tasks, vectors = self.split(math.ceil(elements / LANES), LANES)
        return tasks, vectors * LANES

    def _seal(self) -> None:
        if self._pending:
            self._calls.append(Replay(self._pending, self.threads))
            self._pending = []
