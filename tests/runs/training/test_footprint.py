"""What a run takes from the rest of its process."""

import sys
import tracemalloc

import pytest

import workbench as wb
from support.runs import wait_until


def test_background_runs_shorten_the_switch_interval_only_while_they_train(data):
    usual = sys.getswitchinterval()
    first, second = (wb.Run("mlp", data, epochs=100_000) for _ in range(2))
    for run in first, second:
        run.start()
        wait_until(lambda run=run: run.progress.step)
    first.stop()
    first.wait()
    assert sys.getswitchinterval() < usual / 10
    second.pause()
    wait_until(lambda: sys.getswitchinterval() == pytest.approx(usual))


def test_saving_a_checkpoint_copies_no_weights(data):
    run = wb.Run({"name": "mlp", "hidden": (2000, 1000)}, data)
    run.step()
    tracemalloc.start()
    checkpoint = run.save()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < checkpoint.nbytes / 5
