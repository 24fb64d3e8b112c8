"""Tests that take `gpu` run twice: on the stand-in, and marked `gpu` on real hardware. They need
nothing from the folder above, so that scripts/check_gpu.py can run them by themselves."""

import functools
import gc
import importlib.util
import shutil

import numpy as np
import pytest

import workbench as wb
from workbench.backend import cuda_runtime
from workbench.backend.cuda.program import CudaProgram
from workbench.backend.formula import FUNCTIONS, READ, REDUCTIONS, Formula, Step


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def afresh(monkeypatch):
    """Forgets what was found out about the machine, before and after the test."""
    monkeypatch.setattr(cuda_runtime, "survey", functools.cache(cuda_runtime.survey.__wrapped__))
    monkeypatch.setattr(cuda_runtime, "_used", set())
    wb.auto_device.cache_clear()
    yield
    wb.auto_device.cache_clear()


@pytest.fixture
def machine(afresh, monkeypatch):
    """The engine finds two pretended GPUs."""
    if not (importlib.util.find_spec("cupy") and shutil.which("g++")):
        pytest.skip("the stand-in for a GPU needs g++, and `make cuda-tools`")
    from strict_cupy import machine

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(cuda_runtime, "_MODULE", "strict_cupy")
    monkeypatch.setattr(cuda_runtime, "_has_driver", lambda: True)
    machine.reset()
    yield machine
    if machine.used(0) > 1 << 20:
        gc.collect()


@pytest.fixture(params=["stand-in", pytest.param("hardware", marks=pytest.mark.gpu)])
def gpu(request):
    """On the stand-in it is the second GPU, which shows code that assumes the first."""
    if request.param == "stand-in":
        request.getfixturevalue("machine")
        return wb.gpu(1)
    request.getfixturevalue("afresh")
    assert wb.num_gpus(), cuda_runtime.survey().problem
    return wb.gpu(0)


@pytest.fixture
def gpus(gpu):
    """Two devices. With only one GPU, the CPU is the other."""
    return [wb.gpu(1), wb.gpu(0)] if wb.num_gpus() > 1 else [gpu, wb.cpu()]


@pytest.fixture
def no_fallback(monkeypatch):
    """A kernel that would run as CuPy's array code is an error."""

    def refuse(program, kernel, *args):
        raise NotImplementedError(kernel)

    monkeypatch.setattr(CudaProgram, "_add_untuned", refuse)


@pytest.fixture(params=[*FUNCTIONS, *REDUCTIONS])
def one_step(request):
    """For each function that a device must know, a formula that applies it to arrays."""
    function = FUNCTIONS.get(request.param)
    count = 3 if function in (np.where, np.clip) else getattr(function, "nin", 1)
    reads = (Step(READ, (1 + array,)) for array in range(count))
    return Formula((*reads, Step(request.param, tuple(range(count)))), (count,))
