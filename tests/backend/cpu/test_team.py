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
