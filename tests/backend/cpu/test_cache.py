"""The kernel cache, and other processors, each in fresh processes."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.runs import python
from workbench.backend.cpu.native.target import LANES

FILL = """
import sys, numpy as np
from workbench.backend.cpu import CpuProgram
from workbench.backend.devices import cpu, new_pool
from workbench.backend.program import on_compile
from workbench.backend.reference.movement import fill
compiled, out = [], np.zeros(5, np.float32)
with on_compile(lambda: compiled.append(1)):
    program = CpuProgram(1, new_pool(cpu()))
    program.add(fill, out, 2.0)
    program.run()
print(out.sum(), len(compiled), "workbench.backend.cpu.native.compiler" in sys.modules)
"""


def fill_with_cache(folder, **environment):
    environment |= {"WORKBENCH_CACHE_DIR": str(folder), "NUMBA_CACHE_DIR": ""}
    return python(FILL, **environment).strip()


@pytest.mark.long
def test_second_process_compiles_nothing_and_damage_costs_a_recompile(tmp_path):
    assert fill_with_cache(tmp_path) == "10.0 2 True"
    assert fill_with_cache(tmp_path) == "10.0 0 False"
    flipped, emptied = sorted(tmp_path.rglob("*.bin"))
    content = bytearray(flipped.read_bytes())
    content[len(content) // 2] ^= 1
    flipped.write_bytes(content)
    emptied.write_bytes(b"")
    assert fill_with_cache(tmp_path) == "10.0 2 True"
    assert fill_with_cache(tmp_path) == "10.0 0 False"


def test_unwritable_cache_only_costs_a_recompile(tmp_path):
    (tmp_path / "file").touch()  # unlike permissions, this stops root too
    assert fill_with_cache(tmp_path / "file") == "10.0 2 True"


AT_WIDTH = """
import importlib.util, sys, pytest
name = "workbench.backend.cpu.native.target"
import workbench
path = workbench.__path__[0] + "/backend/cpu/native/target.py"
spec = importlib.util.spec_from_file_location(name, path)
sys.modules[name] = target = importlib.util.module_from_spec(spec)
spec.loader.exec_module(target)
target.LANES, target.REGISTERS = {lanes}, 32 if {lanes} == 16 else 16
options = "-q -p no:cacheprovider --hypothesis-profile thorough --basetemp at{lanes}"
sys.exit(pytest.main([*options.split(), *{tests!r}]))
"""


@pytest.mark.long
def test_kernels_match_on_a_generic_processor_at_other_vector_widths():
    # LLVM splits vectors that are wider than the processor's, so any width runs anywhere.
    names = "tuned_kernels", "formulas", "bfloat16"
    tests = [str(Path(__file__).with_name(f"test_{name}.py")) for name in names]
    programs = [AT_WIDTH.format(lanes=n, tests=tests) for n in {4} | {8, 16} - {LANES}]
    with ThreadPoolExecutor() as pool:
        reports = list(pool.map(lambda code: python(code, NUMBA_CPU_NAME="generic"), programs))
    assert all(" passed" in report for report in reports)
