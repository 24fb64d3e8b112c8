"""Folders of photos."""

from pathlib import Path

import numpy as np
from PIL import Image

COLOURS = {"blue": (40, 60, 200), "red": (200, 50, 40)}
HEIC = b"\0\0\0\x18ftypheic" + bytes(100)


def photo(colour, seed=0, size=(48, 36)):
    """Smooth, so that JPEG and resizing change it little."""
    coarse = np.random.default_rng(seed).normal(colour, 25, (4, 5, 3)).clip(0, 255)
    return Image.fromarray(coarse.astype(np.uint8)).resize(size, Image.Resampling.BICUBIC)


def write_tree(root="photos", count=10, suffix=".jpg"):
    """`count` photos of several sizes for each colour."""
    for name, colour in COLOURS.items():
        Path(root, name).mkdir(parents=True, exist_ok=True)
        for i in range(count):
            photo(colour, i, (48 + i % 7, 36 + 5 * (i % 4))).save(Path(root, name, f"{i}{suffix}"))
    return Path(root)
