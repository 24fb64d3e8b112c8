"""Choosing the samples to validate and to test on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from workbench.data.dataset import Split

TRAIN, VAL, TEST = range(3)


@dataclass(frozen=True)
class Holdout:
    """A share `test` of all samples is for testing, and a `fraction` of the rest for validation.
    Each rule, such as `stratified`, gives a mask of that fraction."""

    fraction: float
    seed: int
    test: float = 0.0

    def parts(self, count: int, rule: Callable[["Holdout", np.ndarray], np.ndarray]) -> np.ndarray:
        """TRAIN, VAL or TEST for each sample. `rule` chooses among the rows that it is given. The
        test's come first, so that no choice about validation moves them."""
        parts = np.full(count, TRAIN)
        for part, share in ((TEST, self.test), (VAL, self.fraction)):
            if share:
                rows = np.flatnonzero(parts == TRAIN)
                parts[rows[rule(Holdout(share, self.seed), rows)]] = part
        return parts

    def stratified(self, labels: np.ndarray) -> np.ndarray:
        """The same share of each class. Every class keeps at least one training sample."""
        if labels.dtype.kind == "f" or labels.ndim > 1:  # no one class to keep in proportion
            labels = np.zeros(len(labels), np.int64)
        order = np.random.default_rng(self.seed).permutation(len(labels))
        order = order[np.argsort(labels[order], kind="stable")]
        counts = np.bincount(labels)
        ends = np.cumsum(counts)
        # Rounding the running total keeps the overall share right when classes are small.
        shares = np.diff(np.round(ends * self.fraction), prepend=0)
        held = np.minimum(shares, np.maximum(counts - 1, 0)).astype(int)
        is_held = np.zeros(len(labels), bool)
        for end, count in zip(ends, held, strict=True):
            is_held[order[end - count : end]] = True
        if not is_held.any():
            all_differ = len(labels) > 1 == counts.max()
            remedy = (
                "regression=True if the labels are quantities, or val=0" if all_differ else "val=0"
            )
            raise ValueError(
                f"{len(labels)} samples are too few to hold out {self.fraction:g}; pass {remedy}"
            )
        return is_held

    def grouped(self, groups: np.ndarray) -> np.ndarray:
        """Whole groups, drawn at random."""
        names, groups = np.unique(groups, return_inverse=True)
        return self.latest(np.random.default_rng(self.seed).permutation(len(names))[groups])

    def latest(self, times: np.ndarray) -> np.ndarray:
        """The last samples. Those of one moment stay together."""
        moments, counts = np.unique(times, return_counts=True)
        if len(moments) < 2:
            raise ValueError("the column to split by has the same value in every row")
        held_from = len(times) - np.cumsum(counts)[:-1]
        first = moments[1 + abs(held_from - self.fraction * len(times)).argmin()]
        return np.asarray(times >= first)


def parted(samples: Split, parts: np.ndarray) -> tuple[Split, Split | None, Split | None]:
    """Those for training, validation and testing."""
    if (parts == TRAIN).all():
        return samples, None, None
    train, val, test = (samples._take(parts == part) for part in (TRAIN, VAL, TEST))
    return train, val or None, test or None
