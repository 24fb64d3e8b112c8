"""A program whose float32 kernels become native calls."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Concatenate, ParamSpec

import numpy as np

from workbench.backend.cpu.native.calls import Job, NativeCall
from workbench.backend.cpu.native.chains import Chains
from workbench.backend.cpu.native.language import Task
from workbench.backend.cpu.native.target import LANES
from workbench.backend.cpu.native.team import Replay
from workbench.backend.memory import Lender
from workbench.backend.program import Kernel, Precision
from workbench.backend.reference import formulas
from workbench.backend.tuning import Overrides, TunedProgram

P = ParamSpec("P")

_SMALLEST_TASK = 8192  # elements; handing over fewer costs more than it saves
# Spare tasks let a quick thread relieve a delayed one. Short work is better left where its data is.
_SMALLEST_SPARE_TASK, _MOST_TASKS_PER_THREAD = 1 << 17, 16

OVERRIDES = Overrides(usable=lambda array: array.flags.aligned)
overrides = OVERRIDES.overrides


class CpuProgram(TunedProgram):
    """Neighbouring native calls join into one replay, so a step seldom needs the GIL."""

    _overrides = OVERRIDES

    def __init__(self, threads: int, pool: Lender, precision: Precision = "float32") -> None:
        super().__init__(pool, precision)
        self.threads = threads
        self._pending: list[tuple[NativeCall, int]] = []

    def add(self, kernel: Kernel, *args: Any) -> None:
        # Machine code would crash on a read-only result, where NumPy raises an error.
        results = formulas.results_among(args) if kernel is formulas.evaluate else args[:1]
        if any(isinstance(a, np.ndarray) and not a.flags.writeable for a in results):
            self._add_untuned(kernel, *args)
        else:
            super().add(kernel, *args)

    def run(self, times: int = 1) -> None:
        self._seal()
        if len(self._calls) == 1 and isinstance(everything := self._calls[0], Replay):
            everything(times)
        else:
            super().run(times)

    def native_calls(self) -> list[tuple[NativeCall, int]] | None:
        """Each with its number of tasks, if all kernels are native and none has run yet."""
        return None if self._calls else self._pending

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

    def _add_untuned(self, kernel: Kernel, *args: Any) -> None:
        self._seal()
        super()._add_untuned(kernel, *args)

    def _seal(self) -> None:
        if self._pending:
            self._calls.append(Replay(self._pending, self.threads))
            self._pending = []
