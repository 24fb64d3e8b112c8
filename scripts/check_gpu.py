"""Run the tests that need a real GPU, and then the benchmark beside PyTorch.

It works from a bare checkout, with NumPy, CuPy, llvmlite, safetensors, Pillow, pytest and PyTorch.
Further arguments go to the part that `--only` names.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# The usual options and fixtures would need more packages.
PYTEST = "-m pytest tests/gpu -m gpu -o addopts= --confcutdir tests/gpu --import-mode importlib"
PARTS = {"tests": PYTEST.split(), "benchmark": ["benchmarks/on_gpu.py"]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    options, further = parser.parse_known_args()
    if further and not options.only:
        parser.error(f"say with --only which part should get {' '.join(further)}")
    paths = filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])
    environment = {"WORKBENCH_CACHE_DIR": str(ROOT / ".cache")} | dict(os.environ)
    environment["PYTHONPATH"] = os.pathsep.join(paths)
    codes = [
        subprocess.call([sys.executable, *PARTS[part], *further], cwd=ROOT, env=environment)
        for part in ([options.only] if options.only else PARTS)
    ]
    return int(any(codes))


if __name__ == "__main__":
    sys.exit(main())
