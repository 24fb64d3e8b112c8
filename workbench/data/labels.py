"""Reading a user's labels: as classes, or as numeric targets."""

import contextlib
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from workbench.backend.transfers import to_host
from workbench.base.notes import Caution

LabelType = Literal["text", "int", "float", "bool"]
"""What the labels were, before they became the names of classes."""

MOST_NUMBERED_CLASSES = 20

_FEWEST_ROWS_PER_CLASS = 5
_TYPES: dict[str, LabelType] = {"i": "int", "u": "int", "f": "float", "b": "bool"}
_GAPS_AS_TEXT = "", "nan", "None", "<NA>", "NaT"


class RowsOfLabels(ValueError):
    """Each sample has several whole numbers, where one class was expected."""


def label_array(y: Any, what: str = "Labels") -> np.ndarray:
    """A gap among texts is refused here, before NumPy makes the text "nan" of it."""
    labels = to_host(y)
    if labels.dtype.kind == "O" or (labels.dtype.kind == "U" and not isinstance(y, np.ndarray)):
        given = np.asarray(y, object)
        is_gap = np.vectorize(_is_gap, [bool])(given)
        _refuse(is_gap, given, "present, not missing", what)
        labels = np.array(given.tolist())
    _refuse(np.ma.getmask(y), labels, "present, not masked", what)
    return labels[:, 0] if labels.ndim == 2 and labels.shape[1] == 1 else labels


def as_labels(labels: np.ndarray, regression: bool | None) -> np.ndarray:
    """Float32 targets, or else class labels of any other dtype. Unless `regression` says which,
    fractions mean targets."""
    if labels.dtype.kind == "f":
        _refuse(~(abs(labels) <= np.finfo(np.float32).max), labels, "finite")
        is_fraction = labels != np.round(labels)
        if regression is False:
            _refuse(is_fraction, labels, "whole numbers or text")
        regression = regression or bool(is_fraction.any())
    if regression:
        if labels.dtype.kind not in "biuf" or labels.ndim < 1:
            raise ValueError(
                "Regression needs a number or a row of numbers for each sample, "
                f"not {labels.dtype} {labels.shape}"
            )
        return labels.astype(np.float32)
    if labels.ndim != 1:
        raise RowsOfLabels(
            f"Give one label per sample, not shape {labels.shape}; for one-hot rows, use "
            "argmax(1), and for numeric targets regression=True. For tags or masks, give "
            'task="multilabel" or task="segmentation"'
        )
    return labels.astype(np.int64) if labels.dtype.kind == "f" else labels


def as_weights(values: Any, count: int) -> np.ndarray:
    """How much each of `count` samples counts in the loss."""
    weights = label_array(values, "Weights")
    if weights.dtype.kind not in "biuf" or weights.shape != (count,):
        raise ValueError(
            f"Weights need one number for each of {count:,} samples, not {weights.dtype} "
            f"{weights.shape}"
        )
    is_usable = (weights >= 0) & (weights <= np.finfo(np.float32).max)
    _refuse(~is_usable, weights, "finite and at least 0", "Weights")
    if not weights.any():
        raise ValueError("All weights are 0, so nothing would be learnt")
    return weights.astype(np.float32)


def number_classes(labels: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The names of the classes, and each label's position among them."""
    names, positions = np.unique(labels, return_inverse=True)
    if labels.dtype.kind in "iu" and names[0] >= 0 and names[-1] < max(2 * len(names), 10):
        # These are class numbers already, even if a few classes happen to have no sample.
        return [str(number) for number in range(int(names[-1]) + 1)], labels
    return names.astype(str).tolist(), positions


def class_doubts(labels: np.ndarray, is_chosen: bool) -> list[str]:
    """Of labels that are taken for classes. `is_chosen` if the user has said so."""
    if labels.dtype.kind in "iu" and not is_chosen and are_quantities(labels):
        return [
            Caution(
                f"Check the labels: {len(np.unique(labels)):,} different whole numbers are taken "
                "for classes. For quantities give regression=True, or else regression=False."
            )
        ]
    if labels.dtype.kind == "U" and (is_gap := np.isin(labels, _GAPS_AS_TEXT)).any():
        row = is_gap.argmax()
        return [Caution(f"Check the labels: {str(labels[row])!r}, as in row {row}, is a class.")]
    return []


def are_quantities(numbers: np.ndarray) -> bool:
    """Fractions are, and so are many different whole numbers, unless they count classes."""
    distinct = np.unique(numbers).astype(np.float64)
    if (distinct != distinct.round()).any():
        return True
    is_unbroken = distinct[0] in (0, 1) and distinct[-1] - distinct[0] + 1 == len(distinct)
    if is_unbroken and len(numbers) >= _FEWEST_ROWS_PER_CLASS * len(distinct):
        return False
    mostly_differ = len(distinct) > len(numbers) / 2 and not is_unbroken and len(distinct) > 5
    return len(distinct) > MOST_NUMBERED_CLASSES or mostly_differ


def label_type(labels: np.ndarray) -> LabelType:
    return _TYPES.get(labels.dtype.kind, "text")


def in_own_type(classes: Sequence[str], kind: LabelType) -> list[Any]:
    """The classes as the labels were. Names that were given since stay text."""
    if kind == "bool" and set(classes) <= {"True", "False"}:
        return [name == "True" for name in classes]
    if kind in ("int", "float"):
        with contextlib.suppress(ValueError):
            return [int(name) if kind == "int" else float(name) for name in classes]
    return list(classes)


def _is_gap(label: object) -> bool:
    return not isinstance(label, str) and str(label) in _GAPS_AS_TEXT


def _refuse(is_wrong: Any, labels: np.ndarray, wanted: str, what: str = "Labels") -> None:
    if is_wrong.any():
        row = np.argwhere(np.atleast_1d(is_wrong))[0, 0]
        raise ValueError(f"{what} must be {wanted}, but row {row} has {np.atleast_1d(labels)[row]}")
