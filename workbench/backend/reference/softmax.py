"""Softmax along an axis, and the gradient of its cross-entropy."""

import numpy as np

from workbench.backend.arrays import Array, library_of


def forward(out: Array, scores: Array, axis: int) -> None:
    powers = np.exp(scores - scores.max(axis=axis, keepdims=True))
    out[...] = powers / powers.sum(axis=axis, keepdims=True)


def loss_gradient(
    d_scores: Array, probabilities: Array, labels: Array, axis: int, scale: float, smoothing: float
) -> None:
    """scale · (p − target), where the target gives `smoothing` to the wrong classes. As in
    MXNet, a label's fraction is dropped."""
    classes = probabilities.shape[axis]
    numbers = library_of(labels).arange(classes).reshape(-1, *[1] * (d_scores.ndim - axis - 1))
    by_class = _along_classes(labels, probabilities, axis), numbers
    d_scores[...] = distance_to_target(probabilities, *by_class, classes, scale, smoothing)


def distance_to_target(
    chances: Array, labels: Array, numbers: Array, classes: int, scale: float, smoothing: float
) -> Array:
    """The `labels` and the `numbers` of the classes broadcast."""
    is_label = np.floor(labels) == numbers
    return scale * (chances - np.where(is_label, 1 - smoothing, smoothing / max(classes - 1, 1)))


def ignore_labels(
    d_scores: Array, labels: Array, axis: int, ignored: float, zero_them: bool, average_rest: bool
) -> None:
    """Treat the labels equal to `ignored` as absent from the gradient, its divisor, or both."""
    valid = _along_classes(labels, d_scores, axis) != ignored
    if zero_them:
        d_scores *= valid
    if average_rest:
        d_scores /= library_of(labels).maximum(valid.sum(), 1)


def _along_classes(labels: Array, scores: Array, axis: int) -> Array:
    """The labels, shaped to broadcast along the class axis."""
    return labels.reshape(*scores.shape[:axis], 1, *scores.shape[axis + 1 :])
