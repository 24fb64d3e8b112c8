"""Checks on the real CuPy with stubs for CUDA. `test_real_cupy.py` runs them in a process of their
own, where `-p stubbed_cuda` has put the stubs in place."""

from types import SimpleNamespace

import pytest

import workbench as wb
from workbench.backend import cuda_runtime


@pytest.fixture
def cuda(afresh, monkeypatch):
    """The machine, which has no context yet."""
    from stubbed_cuda import machine

    monkeypatch.setattr(cuda_runtime, "_has_driver", lambda: True)
    machine.reset()
    return machine


@pytest.fixture
def gpu(cuda):
    """The second. The first is current, so whatever forgets to choose lands there, and shows."""
    cuda.select(0)
    yield wb.gpu(1)
    assert 0 not in cuda.busy, "Some work went to the wrong GPU"


@pytest.fixture
def mx(gpu):
    """The library for a golden program, with the GPU wherever that would use the CPU."""
    with gpu:
        yield SimpleNamespace(**vars(wb) | {"cpu": lambda number=0: wb.cpu() if number else gpu})
