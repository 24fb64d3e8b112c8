"""Reading class scores and labels, as the metrics for classes share it."""

import numpy as np


def as_columns(labels: np.ndarray, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Class numbers, and one score per class. A lone column is the probability of class 1."""
    check_counts(labels.size, len(predictions))
    if predictions.ndim == 1 or predictions.shape[1:] == (1,):
        ones = predictions.ravel()
        if ((ones < 0) | (ones > 1)).any():
            raise ValueError("One prediction per sample must be a probability; apply sigmoid")
        predictions = np.stack([1 - ones, ones], axis=1)
    classes = labels.ravel().astype(np.int64)
    if predictions.ndim != 2 or ((classes < 0) | (classes >= predictions.shape[1])).any():
        raise ValueError(f"The labels are not all columns of predictions {predictions.shape}")
    return classes, predictions


def positive_class(positive: int | None, columns: int) -> int | None:
    """The chosen one; of two classes by default class 1, and of more by default none."""
    if positive is not None and not 0 <= positive < columns:
        raise ValueError(f"positive={positive} is not one of the {columns} classes")
    return 1 if positive is None and columns == 2 else positive


def decide(scores: np.ndarray, positive: int | None, threshold: float | None) -> np.ndarray:
    """The class with the highest score; or the positive one where it is above `threshold`."""
    if threshold is None:
        return np.asarray(scores.argmax(axis=1))
    if scores.shape[1] != 2:
        raise ValueError(f"A threshold needs two classes, not {scores.shape[1]}")
    column = int(positive_class(positive, 2) == 1)
    return np.where(scores[:, column] > threshold, column, 1 - column)


def check_counts(labels: int, predictions: int) -> None:
    if labels != predictions:
        raise ValueError(f"There are {labels} labels for {predictions} predictions")
