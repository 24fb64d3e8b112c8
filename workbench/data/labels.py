"""Reading a user's labels: as classes, or as numeric targets."""

from typing import Any

import numpy as np


def as_labels(y: Any, regression: bool | None) -> np.ndarray:
    """Float32 targets, or else class labels of any other dtype. Unless `regression` says which,
    fractions mean targets."""
    labels = np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        labels = labels[:, 0]
    if labels.dtype.kind == "O":
        if any(label is None or label != label for label in labels.flat):
            raise ValueError("Some labels are missing (None or NaN)")
        labels = np.array(labels.tolist())
    if labels.dtype.kind == "f":
        _refuse(~(abs(labels) <= np.finfo(np.float32).max), labels, "finite")
        is_fraction = labels != np.round(labels)
        if regression is False:
            _refuse(is_fraction, labels, "whole numbers or text")
        regression = regression or bool(is_fraction.any())
    if regression:
        if labels.dtype.kind not in "biuf" or labels.ndim not in (1, 2):
            raise ValueError(
                "Regression needs a number or a row of numbers for each sample, "
                f"not {labels.dtype} {labels.shape}"
            )
        return labels.astype(np.float32)
    if labels.ndim != 1:
        raise ValueError(
            f"Give one label per sample, not shape {labels.shape}; for one-hot rows, use "
            "argmax(1), and for numeric targets regression=True"
        )
    return labels.astype(np.int64) if labels.dtype.kind == "f" else labels


def number_classes(labels: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The names of the classes, and each label's position among them."""
    names, positions = np.unique(labels, return_inverse=True)
    if labels.dtype.kind in "iu" and names[0] >= 0 and names[-1] < max(2 * len(names), 10):
        # These are class numbers already, even if a few classes happen to have no sample.
        return [str(number) for number in range(int(names[-1]) + 1)], labels
    return names.astype(str).tolist(), positions


def _refuse(is_wrong: np.ndarray, labels: np.ndarray, wanted: str) -> None:
    if is_wrong.any():
        row = np.argwhere(np.atleast_1d(is_wrong))[0, 0]
        raise ValueError(f"Labels must be {wanted}, but row {row} has {np.atleast_1d(labels)[row]}")
