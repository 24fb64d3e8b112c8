"""What tells a reader which samples are meant."""

from typing import Any

import numpy as np

from workbench.data.dataset import Split
from workbench.data.photos.photos import Photos


def sources(split: Split, rows: np.ndarray) -> dict[str, list[Any]]:
    """A table's own columns, a text, a photo's name, or the fields that hold one number."""
    x, vocabulary = split._x, split._wording.vocabulary
    if vocabulary and not vocabulary.has_words:
        return {"text": [vocabulary.decode(window) for window in x[rows]]}
    details = {n: own[rows].tolist() for n, own in split._details.items() if n != "label"}
    if details:
        return details
    if isinstance(x, Photos):
        return {"name": x.subset(rows).names()}
    if len(inputs := split._inputs) > 1:
        return {
            n: a[rows].ravel().tolist()
            for n, a in inputs.items()
            if a.shape[1:] == (1,) and isinstance(a, np.ndarray)
        }
    if split._cells is None or x.ndim > 3:
        return {}
    from workbench.formats.tables.cells import as_text, is_plain

    table, positions = split._cells
    columns = table.take(positions[rows]).columns
    return {name: as_text(c).to_pylist() for name, c in columns.items() if is_plain(c)}
