"""Cut the bundled `fashion-sample` from the full Fashion-MNIST.

    apt-get install dataset-fashion-mnist
    python scripts/cut_fashion_sample.py

It keeps the first images of each class, in their original order, so the result never varies.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np

from workbench.formats.idx import encode_idx, read_idx

PER_CLASS = {"train": 1000, "t10k": 200}
DEBIAN = Path("/usr/share/datasets/fashion-mnist")
BUNDLED = Path(__file__).parents[1] / "workbench" / "data" / "fashion-sample"


def cut(source: Path, target: Path) -> None:
    target.mkdir(exist_ok=True)
    for split, count in PER_CLASS.items():
        names = f"{split}-images-idx3-ubyte.gz", f"{split}-labels-idx1-ubyte.gz"
        images, labels = (read_idx(source / name) for name in names)
        rows = np.sort([np.flatnonzero(labels == c)[:count] for c in np.unique(labels)], axis=None)
        for name, array in zip(names, (images, labels), strict=True):
            (target / name).write_bytes(gzip.compress(encode_idx(array[rows]), mtime=0))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Cut the bundled sample from Fashion-MNIST.")
    parser.add_argument("--source", type=Path, default=DEBIAN)
    parser.add_argument("--target", type=Path, default=BUNDLED)
    cut(**vars(parser.parse_args()))
