"""Runs several jobs, of any kernels, as one task."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from workbench.backend.cpu.native.calls import Job, NativeCall
from workbench.backend.cpu.native.language import Ints, Task
from workbench.backend.cpu.native.system import address_at, call_kernel


class Chains(NativeCall):
    """A call whose task number picks the chain."""

    def __init__(self, chains: Sequence[Sequence[Job]]) -> None:
        script: list[int] = []
        starts = [0]
        for chain in chains:
            for call, last in chain:
                script += call.entry, len(call.words) + len(last), *call.words, *last
            starts.append(len(script))
        jobs = np.array(script, np.int64)
        super().__init__(_follow_script, jobs, np.array(starts, np.int64))
        self._own, self.memory = self.memory, jobs
        self._keep_alive = {job.call for chain in chains for job in chain}

    def tables(self) -> Iterator[np.ndarray]:
        return itertools.chain(super().tables(), *(call.tables() for call in self._keep_alive))


def _follow_script(task: Task, script: Ints, starts: Ints) -> None:
    """Each job is its entry point, the number of its argument words, and those."""
    at = starts[task.number]
    while at < starts[task.number + 1]:
        call_kernel(script[at], address_at(script, at + 2), task.number, task.workspace)
        at += 2 + script[at + 1]
