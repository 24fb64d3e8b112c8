"""scripts/check_gpu.py, in an environment with only the packages that it claims to need."""

import os
import subprocess
import sysconfig
import venv
from importlib.metadata import distribution, requires
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "check_gpu.py"
PACKAGES = [
    *("numpy", "llvmlite", "safetensors", "pillow"),
    *("cupy-cuda13x", "cuda-pathfinder"),
    "nvidia-cublas",
    *("pytest", "iniconfig", "packaging", "pluggy", "pygments"),
    *("filelock", "typing-extensions"),  # PyTorch brings these
]


@pytest.fixture
def check_gpu(machine, tmp_path):
    venv.create(tmp_path / "bare", symlinks=True)
    site = Path(sysconfig.get_path("purelib", vars={"base": tmp_path / "bare"}))
    # Newer versions of CuPy bring these, and reach cuBLAS through them.
    has_nvmath = any(needed.startswith("nvmath") for needed in requires("cupy-cuda13x"))
    names = PACKAGES + ["nvmath-python", "cuda-bindings", "cuda-core"] * has_nvmath
    files = ((package, file) for package in map(distribution, names) for file in package.files)
    owners = {file.parts[0]: package for package, file in files}  # several share the folder "cuda"
    for name in owners.keys() - {"..", "__pycache__"}:
        (site / name).symlink_to(owners[name].locate_file(name))

    def run(*args):
        command = [tmp_path / "bare/bin/python", SCRIPT, *args]
        environment = os.environ | {
            "CUDA_VISIBLE_DEVICES": "",
            "WORKBENCH_CACHE_DIR": str(tmp_path),
        }
        result = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8")
        return result.returncode, result.stdout + result.stderr

    return run


def test_without_a_gpu_both_parts_fail_and_say_why(check_gpu):
    for args in (("tests", "-x"), ("benchmark",)):
        code, output = check_gpu("--only", *args)
        assert code == 1
        assert "hides all GPUs" in output


def test_the_hardware_tests_need_no_other_package(check_gpu):
    twins = "stand-in and (inspection_in_the_background or passes_its_check)"
    code, output = check_gpu("--only", "tests", "-m", "not gpu", "-k", twins)
    assert code == 0, output
    assert "2 passed" in output
