"""Kernels are compiled while the form is still being filled in."""

import threading

import pytest

import workbench as wb
from support.runs import python
from workbench_widgets import Workbench
from workbench_widgets.core import compiling
from workbench_widgets.results.controls import _standing

FIRST_START = """
import workbench as wb
told, kinds = [], []
for _ in range(2):
    wb.compile_kernels(lambda *progress: told.append(progress))
run = wb.Run("mlp", "moons", epochs=1)
run.subscribe(lambda event: kinds.append(event.kind))
run.fit(progress=False)
print([done for _, done, _ in told] == list(range(told[0][2])), "compiling" in kinds)
"""


@pytest.mark.long
def test_each_general_kernel_is_compiled_once_and_no_run_then_waits_for_one(tmp_path):
    assert python(FIRST_START, NUMBA_CACHE_DIR=str(tmp_path / "empty")).split() == ["True", "False"]


def test_the_panel_begins_and_shows_how_far_it_is(monkeypatch):
    reported, may_end = threading.Event(), threading.Event()

    def compile_kernels(progress):
        progress("Compiling kernels", 3, 20)
        reported.set()
        may_end.wait(30)

    monkeypatch.setattr(wb, "compile_kernels", compile_kernels)
    monkeypatch.setattr(compiling, "_begun", [])
    bench = Workbench()
    assert reported.wait(30)
    assert _standing(bench._workspace.stage)[1] == ["compiling kernels, 3 of 20"]
    may_end.set()
    compiling._begun[0].result()
    assert _standing(bench._workspace.stage)[1] == []
    bench.close()
