"""Time loading MNIST as CSV, beside pyarrow alone. Exits with 1 if the ratio misses its target."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow.csv

import workbench as wb

TARGET = 1.5


def write_csv(split, path):
    """Each row is a label and its pixels, with no header."""
    x, y = split.arrays()
    np.savetxt(path, np.column_stack([y, x.reshape(len(x), -1)]), "%d", ",")
    return path


def pyarrow_alone(path):
    return pyarrow.csv.read_csv(path, pyarrow.csv.ReadOptions(autogenerate_column_names=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", default="mnist", help="a folder, to save the download")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    readers = {"datasets.load": wb.datasets.load, "pyarrow alone": pyarrow_alone}
    seconds = {name: [] for name in readers}
    with tempfile.TemporaryDirectory() as folder:
        path = write_csv(wb.datasets.load(options.mnist).train, Path(folder, "mnist.csv"))
        for _ in range(1 + options.rounds):
            for name, read in readers.items():
                started = time.perf_counter()
                read(path)
                seconds[name].append(time.perf_counter() - started)
    for name, (_, *times) in seconds.items():
        print(f"{name:15}{statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})")
    ours, theirs = (statistics.median(times[1:]) for times in seconds.values())
    print(f"{ours / theirs:.2f}× pyarrow's time (target {TARGET}×)")
    return int(ours / theirs > TARGET)


if __name__ == "__main__":
    sys.exit(main())
