import numpy as np
import pytest

from support.runs import python
from workbench.backend.cpu.native import team
from workbench.backend.cpu.native.calls import NativeCall
from workbench.backend.cpu.native.language import Floats, Ints, Task
from workbench.backend.cpu.native.system import atomic_read, atomic_swap, relax
from workbench.backend.cpu.native.team import _LEADER_ASLEEP, _UNFINISHED, Replay

TRAIN = """
import os, threading, zlib
os.cpu_count = lambda: {cores}
import workbench as wb
from workbench.backend.cpu.native import team
team.usable_cpus = os.cpu_count
run = wb.Run("lenet", "fashion-sample", batch_size=32, epochs=1, threads=6).fit(progress=False)
workers = [thread for thread in threading.enumerate() if thread.name == "workbench-cpu"]
print(len(workers), [zlib.crc32(values) for values in run.params.values()], sep="|")
"""


@pytest.mark.long
def test_results_do_not_depend_on_which_threads_do_the_tasks():
    alone, crowded = (python(TRAIN.format(cores=cores)).split("|") for cores in (1, 6))
    assert (alone[0], crowded[0]) == ("0", "5")
    assert alone[1] == crowded[1]


ALONE = """
import faulthandler, numpy as np, workbench as wb
from workbench.backend.cpu import CpuProgram
from workbench.backend.cpu.native import team
from workbench.backend.devices import new_pool
from workbench.backend.reference import movement
faulthandler.dump_traceback_later(60, exit=True)
team._team.grow_to(1)
team._team.size = team._team.capacity  # so that no worker is ever started
program, total = CpuProgram(2, new_pool(wb.cpu())), np.zeros(100_000, np.float32)
program.add(movement.add_to, total, np.ones_like(total))
program.run(8)
print(total.min(), (wb.nd.array(total) * 2).asnumpy().min())
"""


def test_the_leader_does_all_tasks_if_no_worker_comes():
    assert python(ALONE).split() == ["8.0", "16.0"]


@pytest.fixture
def pair(tmp_path, monkeypatch):
    """A team of two on any machine, with a cache that cannot hold an older copy of this file."""
    monkeypatch.setattr("workbench.backend.cpu.native.cache.folder", lambda: tmp_path)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    monkeypatch.setattr(team, "usable_cpus", lambda: 2)
    monkeypatch.setattr(team, "_team", team._Team())
    return team._team


def outlast_the_leader(task: Task, board: Ints, worked: Ints, values: Floats) -> None:
    """The leader leaves the worker time to take a task, which ends only once the leader sleeps."""
    if task.workspace[0] == 1:
        for _ in range(10_000):
            if atomic_read(worked, 0) == 0:
                relax()
    else:
        atomic_swap(worked, 0, 1)
        while atomic_read(board, _UNFINISHED) < _LEADER_ASLEEP:
            relax()
    values[task.number] = values[task.number] * values[2]


@pytest.mark.parametrize(("factors", "product"), [((3, 2), 6), ((1e-38, 0.01), 0)])
def test_the_last_worker_wakes_the_leader_and_denormals_count_as_zero(pair, factors, product):
    values, worked = np.zeros(3, np.float32), np.zeros(1, np.int64)
    replay = Replay([(NativeCall(outlast_the_leader, pair.shared.board, worked, values), 2)], 2)
    pair.workspace[0] = 1  # the leader's
    while not worked[0]:
        values[:2], values[2] = factors
        replay()
        assert values[:2].tolist() == [product, product]
