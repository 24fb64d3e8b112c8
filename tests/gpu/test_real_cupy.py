"""The checks in `stubbed`, in a process where CuPy's calls of CUDA are stubs."""

import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.usefixtures("machine")  # it needs the same tools
def test_with_stubs_for_cuda():
    files = sorted(HERE.glob("stubbed/check_*.py"))
    assert files
    options = "-q --tb=short -p stubbed_cuda -p no:cacheprovider --confcutdir tests/gpu"
    command = [sys.executable, "-m", "pytest", *options.split(), *files]
    result = subprocess.run(command, cwd=HERE.parents[1], capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout[-20_000:] + result.stderr
