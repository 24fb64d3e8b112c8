"""Tables whose rows are MNIST's images, and other tables of nothing but numbers."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from workbench.data.columns import Schema
from workbench.data.tables.values import Values

SHAPE, PIXELS = (1, 28, 28), 784


def as_matrix(values: Values, names: Sequence[str]) -> np.ndarray:
    """Bytes if every cell is one, and otherwise float32. No cell may be missing."""
    columns = [values.table.columns[name] for name in names]
    if all(cells.type == pa.uint8() and not cells.null_count for cells in columns):
        batches = pa.table(columns, list(names)).to_batches()
        return np.concatenate([batch.to_tensor().to_numpy() for batch in batches])
    matrix = np.empty((len(names), len(values.table)), np.float32)
    for figures, name in zip(matrix, names, strict=True):
        figures[...] = values.read_figures(name)
        if (is_missing := np.isnan(figures)).any():
            row = values.table.rows[is_missing.argmax()]
            raise ValueError(f"row {row:,} has no number in column {name!r}")
    are_bytes = all(((row >= 0) & (row <= 255) & (row == row.round())).all() for row in matrix)
    return np.ascontiguousarray(matrix.T, np.uint8 if are_bytes else np.float32)


def look_like_pixels(values: Values, names: Sequence[str]) -> bool:
    """784 columns, whose first rows are all bytes, or all from 0 to 1."""
    if len(names) != PIXELS:
        return False
    if all(values.table.columns[name].type == pa.uint8() for name in names):
        return True
    first = Values(values.table.take(np.arange(min(len(values.table), 20))))
    if not all(map(first.number_reader.is_numeric, names)):
        return False
    numbers = np.nan_to_num([first.number_reader.read(name).values for name in names])
    is_whole = (numbers == numbers.round()).all()
    return bool(numbers.min() >= 0 and numbers.max() <= (255 if is_whole else 1))


def as_images(values: Values, schema: Schema) -> np.ndarray:
    """By name, or in their own order where a file has only the pixels or names them otherwise."""
    names, present = [column.name for column in schema.columns], values.table.columns
    if not all(name in present for name in names):
        names = [name for name in present if name != schema.label or len(present) == PIXELS]
    if len(names) != PIXELS:
        raise ValueError(f"it needs {PIXELS} columns of pixels, but has {len(names):,}")
    return as_matrix(values, names).reshape(-1, *SHAPE)
