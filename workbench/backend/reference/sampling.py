"""Random draws, from the same noise as dropout."""

import math

import numpy as np

from workbench.backend.arrays import Array, library_of
from workbench.backend.reference.dropout import uniform


def normal(out: Array, seed: Array, layer: int, loc: float, scale: float) -> None:
    """By Box and Muller's method."""
    first, second = _fractions(2 * out.size, seed, layer).reshape(2, *out.shape)
    out[...] = loc + scale * np.sqrt(-2 * np.log1p(-first)) * np.cos(2 * math.pi * second)


def permutation(order: Array, seed: Array, layer: int) -> None:
    order[...] = np.argsort(_fractions(len(order), seed, layer), kind="stable")


def categories(places: Array, weights: Array, seed: Array, layer: int) -> None:
    """Fill each row of `places` with positions in the flattened `weights`, drawn from that row of
    them. Checking the weights waits for a GPU."""
    xp, rows = library_of(weights), len(places)
    sums = weights.reshape(rows, -1).astype(np.float64).cumsum(axis=1)
    totals, starts = sums[:, -1:], xp.arange(rows)[:, None]
    if not ((weights >= 0).all() & (np.isfinite(totals) & (totals > 0)).all()):
        raise ValueError(
            "multinomial needs finite probabilities of at least 0, and some above 0 in each row. "
            "Scores need a softmax first"
        )
    # Row r covers r to r + 1, so that one search serves all rows.
    draws = starts + _fractions(places.size, seed, layer).reshape(places.shape)
    places[...] = xp.searchsorted((starts + sums / totals).reshape(-1), draws, side="right")


def _fractions(count: int, seed: Array, layer: int) -> Array:
    """From 0 to below 1."""
    uniform(values := library_of(seed).empty(count, np.float64), seed, layer, 0, 1)
    return values
