"""What ten times the epochs, or the changes, cost. Exits with 1 if a ratio misses its target."""

import argparse
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from gauge import judge

import workbench as wb

TARGET = 12
X = np.random.default_rng(0).normal(size=(64, 4)).astype(np.float32)


def epochs(run, count):
    run.fit(count, progress=False)


def changes(run, count):
    for number in range(count):
        run.set(lr=0.01 + number / 1e6)


def cost(work, count):
    """Seconds and bytes. The network is tiny, so that nothing hides the bookkeeping."""
    with tempfile.TemporaryDirectory() as folder:
        run = wb.Run({"name": "mlp", "hidden": [2]}, (X, X[:, 0] > 0), epochs=1, dir=folder)
        started = time.perf_counter()
        work(run, count)
        seconds = time.perf_counter() - started
        return np.array([seconds, sum(file.stat().st_size for file in Path(folder).rglob("*.*"))])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=250)
    parser.add_argument("--rounds", type=int, default=3)
    options, met = parser.parse_args(), []
    for work in (epochs, changes):
        cost(work, 2)
        few, many = options.count, 10 * options.count
        ratios = np.array([cost(work, many) / cost(work, few) for _ in range(options.rounds)])
        for what, values in zip(("Time", "Bytes"), ratios.T, strict=True):
            title = f"{what} of {many:,} {work.__name__}, to {few:,}"
            met.append(judge(title, values, at_most=TARGET))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
