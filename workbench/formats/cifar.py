"""CIFAR's binary files: records of one or two label bytes and a 3×32×32 image."""

from pathlib import Path

import numpy as np

_SHAPE, _PIXELS = (3, 32, 32), 3072
_CLASS_COUNTS = {1: (10,), 2: (20, 100)}  # by the number of label bytes


def read_cifar(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """The images and their labels; of CIFAR-100's two, the fine ones."""
    images, labels = decode_cifar(path.read_bytes(), path)
    return images, labels[:, -1]


def decode_cifar(file: bytes, name: object) -> tuple[np.ndarray, np.ndarray]:
    """The images, and a column for each kind of label: the coarse ones come first."""
    content = np.frombuffer(file, np.uint8)
    problem = f"its {len(content):,} bytes are no whole number of 3,073- or 3,074-byte records"
    for width, counts in _CLASS_COUNTS.items():
        if len(content) and len(content) % (width + _PIXELS) == 0:
            records = content.reshape(-1, width + _PIXELS)
            is_wrong = (records[:, :width] >= counts).any(axis=1)
            if not is_wrong.any():
                return records[:, width:].reshape(-1, *_SHAPE), records[:, :width]
            problem = f"record {is_wrong.argmax():,} has a label outside its {counts[-1]} classes"
    raise ValueError(f"{name} is no intact CIFAR file: {problem}")
