"""Softmax over (N, classes) scores, and the gradient of its cross-entropy."""

from workbench.backend.arrays import Array, library_of


def forward(out: Array, scores: Array) -> None:
    powers = library_of(scores).exp(scores - scores.max(axis=1, keepdims=True))
    out[...] = powers / powers.sum(axis=1, keepdims=True)


def loss_gradient(
    d_scores: Array, probabilities: Array, labels: Array, scale: float, smoothing: float
) -> None:
    """scale · (p − target), where the target gives `smoothing` to the wrong classes."""
    xp = library_of(probabilities)
    classes = probabilities.shape[1]
    is_label = labels[:, None] == xp.arange(classes)
    target = xp.where(is_label, 1 - smoothing, smoothing / max(classes - 1, 1))
    d_scores[...] = scale * (probabilities - target)


def ignore_rows(
    d_scores: Array, labels: Array, ignored: float, zero_them: bool, average_rest: bool
) -> None:
    """Treat the rows labelled `ignored` as absent from the gradient, its divisor, or both."""
    valid = labels != ignored
    if zero_them:
        d_scores *= valid[:, None]
    if average_rest:
        d_scores /= library_of(labels).maximum(valid.sum(), 1)
