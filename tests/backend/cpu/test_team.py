import pytest

from support.runs import python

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
