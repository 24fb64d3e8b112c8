"""Fitting a table to a model that was trained on another."""

from dataclasses import replace

from workbench.base.notes import Caution
from workbench.data.columns import Schema
from workbench.data.dataset import Dataset
from workbench.data.intake import Intake
from workbench.data.labelled import encoded_like
from workbench.data.options import Options

_MADE_UP_LABEL = "label"  # the name of labels that were given beside their table


def fitted_to(data: Dataset, intake: Intake, model: str) -> Dataset:
    """`data` with its own label, and with the columns and the encoding of `model`, whose weights
    fit no others. What the user chose is refused if it cannot hold; a guess gives way, with a
    note."""
    schema, own = intake.table, data._schema
    intake = replace(intake, tags=())  # new ones get a new head
    if (
        schema is None
        or own is None
        or data.train._cells is None
        or schema.has_pixels
        or schema.series
    ):
        return encoded_like(data, intake)
    table = data.train._cells[0]
    if problem := _conflict(data, schema, own.label):
        raise ValueError(f"{model} {problem}, or train a new network")
    label = schema.label if table.has_labels_added else own.label
    fitted = encoded_like(data, replace(intake, table=replace(schema, label=label)))
    notes = [
        Caution(f"Left out the column {name!r}: the trained model does not take it.")
        if use == "left out"
        else Caution(f"The column {name!r} counts as a {use}, since the trained model takes it so.")
        for name, use in fitted.columns.items()
        if use != data.columns[name]
    ]
    if has_other_label(fitted, schema):
        notes.append(Caution(f"The label is {label!r}, where the model's was {schema.label!r}."))
    stale = tuple(f"Left out the column {column.name!r}:" for column in schema.columns)
    return replace(fitted, notes=(*(n for n in fitted.notes if not n.startswith(stale)), *notes))


def has_other_label(data: Dataset, schema: Schema) -> bool:
    """Whether `data` is known to predict something else than the table of `schema` did."""
    if data._schema is None or data._schema.has_pixels or data._schema.label == schema.label:
        return False
    return schema.label != _MADE_UP_LABEL or schema.label in data.columns


def _conflict(data: Dataset, schema: Schema, label: str) -> str | None:
    """What the model needs that the user's choices rule out, and the way out."""
    from workbench.formats.tables.table import listed

    assert data.train._cells is not None
    table, chosen = data.train._cells[0], Options.of(data._origin).table
    needed = {column.name: column.kind for column in schema.columns}
    if label in needed:
        return f"takes the column {label!r} as an input, so it cannot be the label. Choose another"
    if lacking := [name for name in needed if name not in table.columns]:
        return f"needs columns that {data.name} lacks: {listed(lacking)}. Add them"
    types = {table.name_of(name): kind for name, kind in chosen.types}
    unused = set(map(table.name_of, chosen.drop))
    if chosen.group_by is not None:
        unused |= {table.name_of(chosen.group_by)} - types.keys()
    if dropped := [name for name in needed if name in unused]:
        return f"needs columns that are left out: {listed(dropped)}. Keep them"
    for name, kind in types.items():
        if name not in (label, *unused) and needed.get(name) != kind:
            if name not in needed:
                return f"does not take the column {name!r}. Leave it out"
            return f"takes the column {name!r} as a {needed[name]}, not a {kind}. Keep it so"
    return None
