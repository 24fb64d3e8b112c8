"""Values that follow each other in time: a table, a pandas Series, or an array."""

from dataclasses import replace
from typing import Any

import numpy as np

from workbench.data.dataset import Dataset
from workbench.data.options import Options
from workbench.data.preprocess.alignment import has_index
from workbench.data.sources.opening import Tabular, is_frame, open_source

_USUAL_NAME = "value"


def open_series(source: Any, options: Options) -> Dataset | Tabular:
    from workbench.data.tables.series import as_series

    like = options.like and options.like.table
    source = as_columns(source, like.label if like else None)
    data = Tabular(source) if is_frame(source) else open_source(source, options)
    if not isinstance(data, Tabular) or data.labels is not None:
        raise ValueError(
            "A forecast is made from one table, or from an array with a row for each moment"
        )
    return replace(data, reader=as_series)


def as_columns(source: Any, label: str | None) -> Any:
    """A table for a Series or an array, whose last column is the `label`. All else stays."""
    if has_index(source) and source.ndim == 1:
        return source.to_frame(label or source.name or _USUAL_NAME)
    is_numbers = isinstance(source, list) and all(map(np.isscalar, source))
    if not (is_numbers or (isinstance(source, np.ndarray) and source.ndim in (1, 2))):
        return source
    *others, last = np.asarray(source).reshape(len(source), -1).T
    return {f"column {n}": own for n, own in enumerate(others)} | {label or _USUAL_NAME: last}
