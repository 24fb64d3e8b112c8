"""The real NVRTC, which needs no GPU."""

import re

import pytest

from workbench.backend.cuda.program import OPTIONS, SOURCES, source_of

FAMILIES = sorted(path.stem for path in SOURCES.glob("*.cu"))


def compiled(source, architecture):
    """The machine code, and the compiler's remarks."""
    nvrtc = pytest.importorskip("cupy", reason="run `make cuda-tools`").cuda.nvrtc
    program = nvrtc.createProgram(source, "kernels.cu", [], [])
    try:
        nvrtc.compileProgram(program, [*OPTIONS, f"-arch={architecture}"])
    except nvrtc.NVRTCError:
        return b"", nvrtc.getProgramLog(program)
    else:
        return nvrtc.getCUBIN(program), nvrtc.getProgramLog(program)
    finally:
        nvrtc.destroyProgram(program)


@pytest.mark.parametrize("architecture", ["sm_75", "sm_90"])
@pytest.mark.parametrize("family", FAMILIES)
def test_every_kernel_compiles_without_a_warning(family, architecture):
    code, remarks = compiled(source := source_of(family), architecture)
    assert not remarks.strip("\0\n")
    names = re.findall(r"^KERNEL (\w+)\(", source, re.MULTILINE)
    assert names
    assert [name for name in names if f".text.{name}\0".encode() not in code] == []


def test_a_mistake_does_not_compile():
    code, remarks = compiled(source_of(FAMILIES[0]) + "KERNEL wrong() { missing(); }", "sm_75")
    assert not code
    assert "missing" in remarks
