"""Labelled samples, split for training and validation."""

import hashlib
from collections.abc import Sized
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from workbench.backend.arrays import Shape

Task = Literal["multiclass", "binary", "regression"]


class Split:
    """Samples in their own dtype, each with a class number or with float32 targets."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self._x = np.ascontiguousarray(x)
        self._y = np.ascontiguousarray(y, np.float32 if y.dtype.kind == "f" else np.int64)
        self._x.flags.writeable = self._y.flags.writeable = False

    def arrays(self) -> tuple[np.ndarray, np.ndarray]:
        """The samples, before any scaling, and their positions in `classes` or their targets.
        Both are read-only."""
        return self._x, self._y

    def __len__(self) -> int:
        return len(self._y)

    def __repr__(self) -> str:
        return f"<Split of {len(self):,} samples>"

    def _take(self, rows: np.ndarray) -> "Split":
        return Split(self._x[rows], self._y[rows])

    @cached_property
    def _fingerprint(self) -> str:
        digest = hashlib.sha256(f"{self._x.dtype.name} {self._x.shape}".encode())
        digest.update(self._x.data)
        digest.update(self._y.data)
        return digest.hexdigest()


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """What `datasets.load` returns. `val` is None when there is no validation split, and
    `classes` is empty for regression."""

    name: str
    train: Split
    val: Split | None
    classes: list[str]
    # The arguments of `load` that give this again, without those that only lived in memory.
    _origin: dict[str, Any] = field(default_factory=dict)

    @property
    def shape(self) -> Shape:
        """The shape of one sample; images are (channels, height, width)."""
        return self.train.arrays()[0].shape[1:]

    @property
    def task(self) -> Task:
        return task_of(self.classes)

    def __repr__(self) -> str:
        kind = f"{len(self.classes)} classes" if self.classes else "regression"
        sizes = f"{len(self.train):,} training, {len(self.val or ()):,} validation"
        return f"<Dataset {self.name}: {sizes}, shape {self.shape}, {kind}>"


def task_of(classes: Sized) -> Task:
    return "regression" if not len(classes) else "binary" if len(classes) == 2 else "multiclass"


def fingerprint(data: Dataset) -> dict[str, str | None]:
    """Identifies each split by its content."""
    return {"train": data.train._fingerprint, "val": data.val._fingerprint if data.val else None}


def split_off(split: Split, fraction: float, seed: int) -> tuple[Split, Split]:
    """Hold out `fraction` of each class. Every class keeps at least one training sample."""
    labels = split.arrays()[1]
    if labels.dtype.kind == "f":  # targets have no classes to keep in proportion
        labels = np.zeros(len(labels), np.int64)
    order = np.random.default_rng(seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    counts = np.bincount(labels)
    ends = np.cumsum(counts)
    # Rounding the running total keeps the overall share right when classes are small.
    held = np.minimum(np.diff(np.round(ends * fraction), prepend=0), np.maximum(counts - 1, 0))
    is_held = np.zeros(len(labels), bool)
    for end, count in zip(ends, held.astype(int), strict=True):
        is_held[order[end - count : end]] = True
    if not is_held.any():
        raise ValueError(f"{len(labels)} samples are too few to hold out {fraction:g}; pass val=0")
    return split._take(~is_held), split._take(is_held)
