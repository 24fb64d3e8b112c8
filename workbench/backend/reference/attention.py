"""Attention. A sequence is (batch, steps, width), and each head has its share of the width.
Scores and weights are (batch · heads, queries, keys)."""

import numpy as np

from workbench.backend.arrays import Array, library_of


def compare(scores: Array, left: Array, right: Array, scale: float) -> None:
    """For each head, `scale` times the dot product of each step of `left` with each of `right`."""
    heads = len(scores) // len(left)
    products = _by_head(left * scale, heads) @ _by_head(right, heads).swapaxes(2, 3)
    scores[...] = products.reshape(scores.shape)


def mix(out: Array, weights: Array, values: Array, scale: float, transpose: bool) -> None:
    """For each head, `scale` times the sums of the steps of `values` by each row of `weights`, or
    with `transpose` by each column."""
    heads = len(weights) // len(values)
    weights = weights.reshape(len(values), heads, *weights.shape[1:])
    sums = (weights.swapaxes(2, 3) if transpose else weights) @ _by_head(values, heads)
    _by_head(out, heads)[...] = sums if scale == 1 else sums * scale


def softmax(
    scores: Array, heads: int, is_causal: bool, lengths: Array | None, mask: Array | None
) -> None:
    """In place, over the keys that each query may see. One that sees none gets zeros."""
    xp, (_, queries, keys) = library_of(scores), scores.shape
    rows, key = scores.reshape(-1, heads, queries, keys), xp.arange(keys)
    hidden = [key > xp.arange(keys - queries, keys)[:, None]] if is_causal else []
    if lengths is not None:
        hidden.append(key + 1 > lengths.reshape(-1, 1, 1, 1))
    if mask is not None:
        hidden.append(mask.reshape(len(mask), 1, -1, keys) == 0)
    for is_hidden in hidden:
        xp.copyto(rows, -np.inf, where=is_hidden)
    rows -= xp.maximum(rows.max(axis=3, keepdims=True), np.finfo(rows.dtype).min)
    xp.exp(rows, out=rows)
    rows /= xp.maximum(rows.sum(axis=3, keepdims=True), 1)  # the highest key alone adds 1


def softmax_gradient(d_weights: Array, weights: Array) -> None:
    """In place: the gradient of the weights becomes that of the scores."""
    d_weights -= (d_weights * weights).sum(axis=2, keepdims=True)
    d_weights *= weights


def _by_head(sequences: Array, heads: int) -> Array:
    """A view of shape (batch, heads, steps, width of a head)."""
    return sequences.reshape(*sequences.shape[:2], heads, -1).swapaxes(1, 2)
