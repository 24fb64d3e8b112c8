"""Getting a table from whatever a user gives."""

import math
import os
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from workbench.backend.transfers import to_host
from workbench.base.notes import Caution
from workbench.data.preprocess.alignment import aligned, has_index, indexed
from workbench.formats.dialect import Dialect
from workbench.formats.tables.files import decode_table
from workbench.formats.tables.frames import as_cells, from_columns, from_frame
from workbench.formats.tables.table import Table, column_names


def as_table(source: Any, dialect: Dialect, known: Collection[str]) -> Table:
    """From a path, a DataFrame, or columns by name."""
    if isinstance(source, str | os.PathLike):
        return decode_table(Path(source).expanduser().read_bytes(), dialect, known)
    if not isinstance(source, Mapping):
        return from_frame(source, dialect)
    columns, notes = {name: _as_column(values) for name, values in source.items()}, []
    for name, values in {} if dialect.as_is else columns.items():
        columns[name], doubts = aligned(values, indexed(source), f"the values of {name!r}")
        notes += doubts
    return replace(from_columns(columns, dialect), notes=tuple(notes))


def with_labels(table: Table, labels: Any, usual_name: str) -> tuple[Table, str]:
    """The table with one more column, and that column's name."""
    if has_index(labels) and labels.shape[1:] == (1,):
        labels = labels.iloc[:, 0]
    if math.prod(getattr(labels, "shape", ())[1:]) > 1:
        raise ValueError(
            f"it takes one label for each row, not shape {labels.shape}. For one-hot rows use "
            "idxmax(axis=1), for several targets give arrays, and for a second table "
            "datasets.load(first, val=second)"
        )
    cells = as_cells(labels if has_index(labels) and labels.ndim == 1 else to_host(labels).ravel())
    if len(cells) != len(table):
        raise ValueError(f"there are {len(table):,} rows but {len(cells):,} labels")
    name = column_names([*table.columns, usual_name])[-1]
    notes = table.notes
    if (own := str(getattr(labels, "name", None))) in table.columns and has_index(labels):
        notes = *notes, Caution(f"Check {own!r}: the labels have its name, yet it is a feature.")
    columns = table.columns | {name: cells}
    return replace(table, columns=columns, notes=notes, has_labels_added=True), name


def as_texts(table: Table) -> dict[str, list[str]]:
    return {name: table.texts(name) for name in table.columns}


def _as_column(values: Any) -> Any:
    return [values] if isinstance(values, str) or not hasattr(values, "__len__") else values
