"""Attention. A sequence is (batch, steps, width), and each head has its share of the width.
Scores and weights are (batch · heads, queries, keys)."""

from typing import Any

import numpy as np

from workbench.backend.arrays import Array, library_of


def compare(scores: Array, left: Array, right: Array) -> None:
    """For each head, the dot product of each step of `left` with each of `right`."""
    heads = len(scores) // len(left)
    by_sample(scores, len(left))[...] = by_head(left, heads) @ by_head(right, heads).swapaxes(2, 3)


def mix(out: Array, weights: Array, values: Array, transpose: bool) -> None:
    """For each head, the sums of the steps of `values` by each row of `weights`, or with
    `transpose` by each column."""
    heads, weights = len(weights) // len(values), by_sample(weights, len(values))
    weights = weights.swapaxes(2, 3) if transpose else weights
    by_head(out, heads)[...] = weights @ by_head(values, heads)


def softmax(
    scores: Array, heads: int, scale: float, is_causal: bool, lengths: Array, mask: Array
) -> None:
    """Of `scale` times the scores, in place, over the keys that each query may see. One that sees
    none gets zeros. `lengths` and `mask` may be None."""
    rows, *others = softmax_arguments(scores, heads, scale, is_causal, lengths, mask)
    rows[...] = weights_of(rows, *others)


def softmax_arguments(
    scores: Array, heads: int, scale: float, is_causal: bool, lengths: Array, mask: Array
) -> tuple[Any, ...]:
    """Those of `weights_of`."""
    xp, (_, queries, keys) = library_of(scores), scores.shape
    counts = xp.arange(1, keys + 1, dtype=np.float32)
    limits = [xp.arange(keys - queries + 1, keys + 1, dtype=np.float32)[:, None]] * is_causal
    if lengths is not None:
        limits.append(lengths[:, None, None, None])
    if mask is not None:
        mask = mask[:, None, None] if mask.ndim == 2 else mask[:, None]
    return by_sample(scores, len(scores) // heads), scale, mask, counts, *limits


def weights_of(scores: Array, scale: float, mask: Array, counts: Array, *limits: Array) -> Array:
    """A key is hidden where the count of those up to it exceeds one of the `limits`."""
    scores = scores * scale
    for is_hidden in [counts > limit for limit in limits] + ([] if mask is None else [mask == 0]):
        scores = np.where(is_hidden, -np.inf, scores)
    powers = np.exp(scores - np.maximum(scores.max(3, keepdims=True), np.finfo(scores.dtype).min))
    return powers * (1 / np.maximum(powers.sum(3, keepdims=True), 1))  # the highest alone adds 1


def softmax_gradient(d_weights: Array, weights: Array, scale: float) -> None:
    """In place: the gradient of the weights becomes that of the scores."""
    d_weights -= (d_weights * weights).sum(2, keepdims=True)
    d_weights *= weights * scale


def by_head(sequences: Array, heads: int) -> Array:
    """A view of shape (batch, heads, steps, width of a head)."""
    return sequences.reshape(*sequences.shape[:2], heads, -1).swapaxes(1, 2)


def by_sample(scores: Array, batch: int) -> Array:
    """A view of shape (batch, heads, queries, keys)."""
    return scores.reshape(batch, -1, *scores.shape[1:])
