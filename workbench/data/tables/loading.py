"""A table as a dataset: labelled, split, and then encoded."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.base.notes import Caution
from workbench.data.columns import Column, Schema
from workbench.data.dataset import Dataset, Split
from workbench.data.labels import as_weights
from workbench.data.options import TableOptions
from workbench.data.preprocess.holdout import Holdout
from workbench.data.preprocess.precision import blur_notes
from workbench.data.preprocess.spellings import respelt, spelling_doubts
from workbench.data.tables.encoding import encode, learn
from workbench.data.tables.kinds import LeftOut, doubt_about, has_id_name, is_numeric, kind_of
from workbench.data.tables.pixels import look_like_pixels
from workbench.data.tables.target import labelled_rows, read_labels, type_of_labels, usual_label
from workbench.data.tables.values import Values
from workbench.formats.tables.cells import MISSING
from workbench.formats.tables.table import BadCell, Table, listed
from workbench.formats.text import UNICODE

_KEEPING = 'To keep a column, give its type, such as "number". For texts, give task="text".'


def as_dataset(
    name: str, table: Table, options: TableOptions, regression: bool | None, holdout: Holdout | None
) -> Dataset:
    if len(table.columns) < 2:
        raise ValueError(
            f"it has only the column {next(iter(table.columns))[:80]!r}, but needs a label and a "
            "feature. If it has more, give the separator"
        )
    label = usual_label(table) if options.label is None else table.name_of(options.label)
    types = {table.name_of(column): kind for column, kind in options.types}
    if label in types and regression is None:
        regression = types[label] != "category"
    values, notes = labelled_rows(table, label, types.get(label) == "category")
    classes, y = read_labels(values, label, regression)
    if len(classes) == 1 < len(y) and options.label is None and regression is None:
        raise ValueError(
            f"{label!r} has {classes[0][:60]!r} in every row, so say which column is the label"
        )
    meaning = f"{len(classes):,} classes" if classes else "numbers to predict (regression)"
    notes.append(f"The label is {label!r}, with {meaning}.")
    notes += _position_notes(table, options)
    notes += [] if classes else blur_notes("targets", values.figures(label))

    is_held = held_out(values, y, options, holdout)
    weight = None if options.weight is None else table.name_of(options.weight)
    if weight == label:
        raise ValueError(f"{label!r} cannot be both the label and the weight")
    kinds = _kinds(values, {label, weight or label}, types, options, notes)
    columns = tuple(
        Column(column, "pixel") if kind == "pixel" else learn(values, column, kind, ~is_held)
        for column, kind in kinds.items()
    )
    for column, names in {label: classes, **{c.name: c.categories for c in columns}}.items():
        notes += spelling_doubts(repr(column), names)
    marks, encoding = values.number_reader.marks, table.dialect.encoding
    decimal: Any = next(iter(marks)) if len(marks) == 1 else None
    schema = Schema(label, columns, decimal, None if encoding in UNICODE else encoding, weight)
    x, gaps = encode(values, schema)
    notes += ["Numbers have a decimal comma."] * ("," in marks) + gaps

    rows = _split(x, y, values, schema)
    train, val = (rows._take(~is_held), rows._take(is_held)) if holdout else (rows, None)
    uses = (
        dict.fromkeys(table.columns, "left out")
        | kinds
        | {weight or label: "weight"}
        | {label: "label"}
    )
    kind = type_of_labels(table, label, classes)
    return Dataset(name, train, val, classes, tuple(notes), uses, schema, _label_type=kind)


def as_dataset_like(name: str, table: Table, schema: Schema, classes: list[str]) -> Dataset:
    """More rows for a known schema, with classes of their own if it has any."""
    if schema.has_pixels and schema.label not in table.columns:
        schema = replace(schema, label=usual_label(table))
    if schema.label not in table.columns:
        raise ValueError(f"it lacks the label column {schema.label!r}")
    is_verbatim = any(name.lower() in MISSING for name in classes)
    values, notes = labelled_rows(table, schema.label, is_verbatim, schema)
    own_classes, y = read_labels(values, schema.label, regression=not classes)
    own_classes = respelt(own_classes, classes)
    # Numbers may stand for positions among named classes, but never for other numbers.
    are_positions = not any(map(str.isdecimal, classes))
    for code, own in enumerate(own_classes):
        if own not in classes and not (are_positions and own.isdecimal()):
            problem = f"which is not one of the classes {listed(classes)}"
            raise values.table.fault(schema.label, int((y == code).argmax()), problem)
    x, gaps = encode(values, schema)
    return Dataset(
        name, _split(x, y, values, schema), None, own_classes, (*notes, *gaps), {}, schema
    )


def _split(x: np.ndarray, y: np.ndarray, values: Values, schema: Schema) -> Split:
    cells = None if schema.has_pixels else (values.table, np.arange(len(y)))
    return Split(x, y, cells, weights_in(values, schema.weight))


def weights_in(values: Values, name: str | None) -> np.ndarray | None:
    """Those in that column, if the table has it."""
    if not (column := name and values.table.find(name)):
        return None
    figures = values.figures(column)
    if (is_wrong := ~(figures >= 0)).any():
        problem = "but a weight must be a number of at least 0"
        raise values.table.fault(column, int(is_wrong.argmax()), problem)
    return as_weights(figures, len(figures))


def _position_notes(table: Table, options: TableOptions) -> Iterator[Caution]:
    for choice in options.columns():
        if str(choice) in table.columns and (name := table.name_of(choice)) != str(choice):
            yield Caution(
                f"Check the column {choice}: a number is a position, so it means {name!r}. For the "
                f"column of that name, give {str(choice)!r}."
            )


def held_out(
    values: Values, y: np.ndarray, options: TableOptions, holdout: Holdout | None
) -> np.ndarray:
    table = values.table
    if holdout is None:
        return np.zeros(len(y), bool)
    if options.group_by is not None:
        return holdout.grouped(values.categories(table.name_of(options.group_by)).codes)
    if options.order_by is None:
        return holdout.stratified(y)
    name = table.name_of(options.order_by)
    times = values.figures(name, "number" if is_numeric(values, name) else "date")
    if np.isnan(times).any():
        raise table.fault(name, int(np.isnan(times).argmax()), "so it has no place in the order")
    return holdout.latest(times)


def _kinds(
    values: Values, roles: set[str], types: dict[str, str], options: TableOptions, notes: list[str]
) -> dict[str, str]:
    """Those of the columns that give features. It adds notes on the others."""
    table = values.table
    unused = {*roles, *map(table.name_of, options.drop)}
    if options.group_by is not None:
        unused |= {table.name_of(options.group_by)} - types.keys()
    names = [name for name in table.columns if name not in unused]
    pixels = [name for name in names if not has_id_name(name)]
    if types.keys() <= roles and look_like_pixels(values, pixels):
        notes.append("Each row is an image of 28×28 pixels.")
        return dict.fromkeys(pixels, "pixel")
    kinds, reasons = {}, []
    for name in names:
        try:
            kinds[name] = types.get(name) or kind_of(values, name)
            if kinds[name] != "category":
                values.figures(name, kinds[name])
            if name not in types and (doubt := doubt_about(values, name, kinds[name])):
                notes.append(Caution(f"Check {name!r}: {doubt}."))
        except LeftOut as reason:
            reasons.append(Caution(f"Left out the column {name!r}: {reason}."))
        except BadCell as error:
            raise ValueError(
                f"{error}. A column can also be dropped, or given the type category"
            ) from None
    if not kinds:
        raise ValueError(" ".join(["no column is left to learn from.", *reasons, _KEEPING]))
    notes += reasons
    return kinds
