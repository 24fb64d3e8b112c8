"""Looking up rows of a table. `rows` is a vector of int64, all within the table."""

from types import EllipsisType
from typing import Any

import numpy as np

from workbench.backend.arrays import Array, library_of


def find_rows(rows: Array, indices: Array, count: int) -> None:
    """The nearest of `count` rows to each index, which may be of any dtype. NaN means the first."""
    flat = indices.reshape(-1).astype(np.float64)  # which is exact for any row that can exist
    rows[...] = library_of(rows).where(flat > 0, flat, 0).clip(0, count - 1)


def forward(out: Array, rows: Array, weight: Array) -> None:
    out[...] = weight[rows].reshape(out.shape)


def weight_gradient(d_weight: Array, d_out: Array, rows: Array) -> None:
    """Sorts the terms by row, and adds up each row's in a tree. A scatter would need atomics on a
    GPU, and so add in another order each time."""
    xp = library_of(d_weight)
    order = xp.argsort(rows, kind="stable")
    rows, sums = rows[order], d_out.reshape(len(rows), -1)[order]
    for level in range((len(rows) - 1).bit_length()):
        step = 1 << level
        sums[:-step] += xp.where((rows[step:] == rows[:-step])[:, None], sums[step:], 0)
    d_weight[...] = 0
    d_weight[rows] = sums[xp.searchsorted(rows, rows)]  # the first of a row's terms has their sum


def subscript_gradient(d_source: Array, d_out: Array, key: Any) -> None:
    """Of `source[key]`, which may read an element several times. `d_source` is in row order."""
    xp = library_of(d_source)
    d_source[...] = 0
    parts = key if isinstance(key, tuple) else (key,)
    if all(isinstance(part, int | slice | EllipsisType | None) for part in parts):
        d_source[key] = d_out.reshape(d_source[key].shape)
    elif xp is np:
        np.add.at(d_source, key, d_out.reshape(d_source[key].shape))
    else:  # CuPy's `add.at` adds in another order each time
        positions = xp.arange(d_source.size).reshape(d_source.shape)[key]
        weight_gradient(d_source.reshape(-1, 1), d_out, positions.reshape(-1))


def take(out: Array, rows: Array, source: Array, axis: int) -> None:
    """Like `forward`, along any axis."""
    out[...] = np.take(source, rows, axis).reshape(out.shape)


def pick(out: Array, data: Array, index: Array, axis: int) -> None:
    """One element along `axis` for each index, the nearest if that is out of range."""
    out[...] = np.where(_picks(data, index, axis), data, 0).sum(axis).reshape(out.shape)


def pick_gradient(d_data: Array, d_out: Array, index: Array, axis: int) -> None:
    shape = *d_data.shape[:axis], 1, *d_data.shape[axis + 1 :]
    d_data[...] = np.where(_picks(d_data, index, axis), d_out.reshape(shape), 0)


def is_picked(index: Array, positions: Array) -> Array:
    """The `positions` are 0, 1, 2 and so on along the axis."""
    return np.floor(np.where(index > 0, index, 0)).clip(None, positions.size - 1) == positions


def _picks(data: Array, index: Array, axis: int) -> Array:
    positions = library_of(data).arange(data.shape[axis]).reshape(-1, *[1] * (data.ndim - axis - 1))
    return is_picked(index.reshape(*data.shape[:axis], 1, *data.shape[axis + 1 :]), positions)
