"""Adding the columns of free text that were left out of a table."""

from dataclasses import replace

from workbench.data.dataset import Dataset
from workbench.data.labelled import encoded_like
from workbench.data.options import Options


def with_free_text(data: Dataset) -> Dataset:
    """As if `load` had been given the type "text" for each, unless it was dropped."""
    schema, cells = data._schema, data.train._cells
    if schema is None or schema.series or any(split._cells is None for split in data._splits):
        return data
    from workbench.data.tables.words import commonest_words, holds_prose, learn_words

    assert cells is not None
    (table, rows), chosen = cells, Options.of(data._origin).table
    taken = set(map(table.name_of, chosen.columns()))
    left_out = (name for name, use in data.columns.items() if use == "left out")
    names = [name for name in left_out if name not in taken and holds_prose(table, name)]
    names = [name for name in names if commonest_words(table.take(rows).texts(name))]
    if not names:
        return data
    columns = {c.name: c for c in schema.columns} | {n: learn_words(table, n, rows) for n in names}
    schema = replace(schema, columns=tuple(columns[n] for n in table.columns if n in columns))
    wider = encoded_like(data, replace(data._intake, shape=schema.shape, table=schema))
    stale = tuple(f"Left out the column {name!r}:" for name in names)
    return replace(
        wider,
        notes=tuple(note for note in data.notes if not note.startswith(stale)),
        _origin=data._origin | {"free_text": True},
        _arguments=data._arguments | {"free_text": True},
    )
