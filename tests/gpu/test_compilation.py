"""The real NVRTC, which needs no GPU."""

import re

import numpy as np
import pytest

import workbench.backend.cuda.kernels  # noqa: F401 (it registers the overrides)
from support import kernels
from workbench.backend.cuda import cublas, formula_source
from workbench.backend.cuda.program import OPTIONS, SOURCES, CudaProgram, source_of
from workbench.backend.formula import REDUCTIONS
from workbench.backend.memory import Pool
from workbench.backend.reference import formulas, recurrent
from workbench.backend.tuning import COMPOSED

FILES = sorted(path.name for path in SOURCES.glob("*.cu"))


def compiled(source, architecture):
    """The machine code, and the compiler's remarks. CuPy adds -ftz."""
    nvrtc = pytest.importorskip("cupy", reason="run `make cuda-tools`").cuda.nvrtc
    program = nvrtc.createProgram(source, "kernels.cu", [], [])
    try:
        nvrtc.compileProgram(program, [*OPTIONS, "-ftz=true", f"-arch={architecture}"])
    except nvrtc.NVRTCError:
        return b"", nvrtc.getProgramLog(program)
    else:
        return nvrtc.getCUBIN(program), nvrtc.getProgramLog(program)
    finally:
        nvrtc.destroyProgram(program)


def assert_compiles(source):
    names = re.findall(r"^KERNEL (\w+)\(", source, re.MULTILINE)
    assert names
    for architecture in ("sm_75", "sm_90"):
        code, remarks = compiled(source, architecture)
        assert not remarks.strip("\0\n")
        assert [name for name in names if f".text.{name}\0".encode() not in code] == []


@pytest.mark.parametrize("file", FILES)
def test_every_kernel_compiles_without_a_warning(file):
    assert_compiles(source_of(file))


def test_every_function_of_a_formula_compiles(one_step):
    arrays = len(one_step.steps)
    if one_step.steps[-1].function in REDUCTIONS:
        assert_compiles(formula_source.by_row(one_step, (False, True), axes=1))
    else:
        assert_compiles(formula_source.by_element(one_step, arrays, axes=2))


@pytest.mark.parametrize(
    "kernel",
    [*formulas.TRACEABLE, *COMPOSED, recurrent.forward, recurrent.gradient],
    ids=kernels.name_of,
)
def test_the_formulas_of_kernels_compile(kernel, monkeypatch):
    sources = set()
    monkeypatch.setattr(CudaProgram, "launch_source", lambda _, source, *args: sources.add(source))
    monkeypatch.setattr(cublas, "_append", lambda *args: None)
    for case in map(kernels.Case, range(3)):
        CudaProgram(0, Pool(np)).add(kernel, *case.arguments(kernel))
    for source in sources:
        assert_compiles(source)


def test_a_mistake_does_not_compile():
    code, remarks = compiled(source_of(FILES[0]) + "KERNEL wrong() { missing(); }", "sm_75")
    assert not code
    assert "missing" in remarks
