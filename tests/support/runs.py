"""Small data, and ways to compare and await runs."""

import gzip
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from workbench.formats.idx import encode_idx


def blobs(count=250, seed=0):
    """Noisy images in which each class has its own bright stripe."""
    generator = np.random.default_rng(seed)
    y = np.arange(count) % 3
    x = generator.integers(0, 200, (count, 16, 16), dtype=np.uint8)
    for label in range(3):
        x[y == label, 5 * label : 5 * label + 3] += 50
    return x, y.astype(np.uint8)


def write_idx_folder(folder, compress=False, seed=0):
    folder.mkdir(parents=True, exist_ok=True)
    for split, arrays in {"train": blobs(200, seed), "t10k": blobs(50, seed + 1)}.items():
        for kind, array in zip(("images-idx3", "labels-idx1"), arrays, strict=True):
            content = gzip.compress(encode_idx(array)) if compress else encode_idx(array)
            (folder / f"{split}-{kind}-ubyte{'.gz' * compress}").write_bytes(content)
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def scores(run):
    return [{k: v for k, v in row.items() if k != "samples_per_sec"} for row in run.history]


def assert_same_params(first, second):
    assert list(first) == list(second)
    for name in first:
        assert first[name].tobytes() == second[name].tobytes(), name


def assert_identical(run, other):
    assert_same_params(run.params, other.params)
    assert scores(run) == scores(other)


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.005)


def python(code, **environment):
    """What `code` prints in a fresh interpreter."""
    result = subprocess.run(
        [sys.executable, "-c", code],
        env=os.environ | environment,
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
