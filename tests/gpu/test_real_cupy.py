"""The checks in `stubbed`, each in a process where CuPy's calls of CUDA are stubs."""

import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.usefixtures("machine")  # it needs the same tools
@pytest.mark.parametrize("file", sorted(HERE.glob("stubbed/check_*.py")), ids=lambda f: f.stem)
def test_with_stubs_for_cuda(file):
    options = "-q --tb=short -p stubbed_cuda -p no:cacheprovider --confcutdir tests/gpu"
    command = [sys.executable, "-m", "pytest", *options.split(), file]
    result = subprocess.run(command, cwd=HERE.parents[1], capture_output=True, encoding="utf-8")
    assert result.returncode == 0, result.stdout[-20_000:] + result.stderr
