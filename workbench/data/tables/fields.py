"""A table's columns as named fields, for a network that takes several inputs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from workbench.data.dataset import Dataset, Split
from workbench.data.options import Options
from workbench.data.tables.values import Values
from workbench.formats.damage import blaming
from workbench.formats.tables.table import Table, listed


def as_fields(data: Dataset, names: Sequence[str]) -> Dataset:
    """Without `names`, they are all the columns that have no other role and were not dropped."""
    assert data._schema is not None
    assert data.train._cells is not None
    roles = {"label": data._schema.label, "weight": data._schema.weight}
    table, chosen = data.train._cells[0], Options.of(data._origin).table
    unused = {*roles.values(), *map(table.name_of, chosen.drop)}
    names = names or [name for name in table.columns if name not in unused]

    with blaming(data.name):
        data = data._each(lambda split: with_columns(split, names))
    # What was noted of their encoding no longer holds.
    notes = (note for note in data.notes if not any(repr(name) in note for name in names))
    return replace(
        data,
        notes=tuple(notes),
        columns={},
        _schema=None,
        _roles={role: name for role, name in roles.items() if name is not None},
    )


def with_columns(split: Split, names: Sequence[str]) -> Split:
    if split._cells is None:
        raise ValueError("its validation data is no table, so it has no such columns")
    table, rows = split._cells
    return Split(columns_of(table.take(rows), names), split.labels, weights=split.weights)


def columns_of(table: Table, names: Sequence[str]) -> dict[str, np.ndarray]:
    """The plain numbers of each. Whole ones stay exact."""
    if lacking := [name for name in names if not table.find(name)]:
        raise ValueError(f"it lacks columns that the network takes as inputs: {listed(lacking)}")
    values, columns = Values(table), {}
    for name in names:
        own = table.name_of(name)
        if (is_missing := ~np.isfinite(figures := values.figures(own))).any():
            raise table.fault(own, int(is_missing.argmax()), "but an input needs a number there")
        is_whole = (figures % 1 == 0).all() and abs(figures).max(initial=0) < 2**53
        columns[name] = figures.astype(np.int64 if is_whole else np.float32)[:, None]
    return columns
