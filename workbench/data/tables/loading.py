"""A table as a dataset: labelled, split, and then encoded."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.base.notes import Caution
from workbench.data.columns import Column, Schema
from workbench.data.dataset import Dataset, Split
from workbench.data.labels import as_weights
from workbench.data.options import TableOptions
from workbench.data.preprocess.holdout import TRAIN, Holdout, parted
from workbench.data.preprocess.precision import blur_notes
from workbench.data.preprocess.spellings import respelt, spelling_doubts
from workbench.data.tables.encoding import encode, learn
from workbench.data.tables.kinds import (
    FreeText,
    LeftOut,
    doubt_about,
    has_id_name,
    is_numeric,
    kind_of,
)
from workbench.data.tables.leaks import leak_doubts
from workbench.data.tables.pixels import look_like_pixels
from workbench.data.tables.target import labelled_rows, read_labels, type_of_labels, usual_label
from workbench.data.tables.values import Values
from workbench.formats.tables.cells import MISSING
from workbench.formats.tables.table import BadCell, Table, listed
from workbench.formats.text import UNICODE

_KEEPING = 'To keep a column, give its type, such as "number" or "text".'


def as_dataset(
    name: str,
    table: Table,
    options: TableOptions,
    regression: bool | None,
    holdout: Holdout | None,
    has_label: bool = True,
) -> Dataset:
    """Unless it `has_label`, that column only stands in for one."""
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

    parts = held_out(values, y, options, holdout)
    weight = None if options.weight is None else table.name_of(options.weight)
    if weight == label:
        raise ValueError(f"{label!r} cannot be both the label and the weight")
    kinds, remarks = feature_kinds(values, {label, weight or label}, types, options)
    if not kinds:
        raise ValueError(" ".join(["no column is left to learn from.", *remarks, _KEEPING]))
    notes += remarks
    notes += leak_doubts(values, kinds, y, np.flatnonzero(parts == TRAIN)) if has_label else ()
    columns = [
        Column(column, "pixel") if kind == "pixel" else learn(values, column, kind, parts == TRAIN)
        for column, kind in kinds.items()
    ]
    notes += spelling_doubts(repr(label), classes)
    schema, remarks = schema_of(values, label, columns, weight)
    x, gaps = encode(values, schema)
    train, val, test = parted(_split(x, y, values, schema), parts)
    data = Dataset(name, train, val, classes, (*notes, *remarks, *gaps), test=test)
    kind = type_of_labels(table, label, classes)
    return replace(data, columns=uses_in(table, schema), _schema=schema, _label_type=kind)


def schema_of(
    values: Values, label: str, columns: Sequence[Column], weight: str | None
) -> tuple[Schema, list[str]]:
    """With notes on how the cells are spelt."""
    notes: list[str] = []
    for column in (column for column in columns if column.kind == "category"):
        notes += spelling_doubts(repr(column.name), column.categories)
    marks, encoding = values.number_reader.marks, values.table.dialect.encoding
    decimal: Any = next(iter(marks)) if len(marks) == 1 else None
    schema = Schema(label, (*columns,), decimal, None if encoding in UNICODE else encoding, weight)
    return schema, notes + ["Numbers have a decimal comma."] * ("," in marks)


def uses_in(table: Table, schema: Schema) -> dict[str, str]:
    """As in `Dataset.columns`."""
    uses = dict.fromkeys(table.columns, "left out") | {c.name: c.kind for c in schema.columns}
    return uses | {schema.weight or schema.label: "weight"} | {schema.label: "label"}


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
    """Each row's part, as in `Holdout.parts`."""
    table = values.table
    if holdout is None or not (holdout.fraction or holdout.test):
        return np.full(len(y), TRAIN)
    if options.group_by is not None:
        groups = values.categories(table.name_of(options.group_by)).codes
        return holdout.parts(len(y), lambda own, rows: own.grouped(groups[rows]))
    if options.order_by is None:
        return holdout.parts(len(y), lambda own, rows: own.stratified(y[rows]))
    times = times_in(values, table.name_of(options.order_by))
    return holdout.parts(len(y), lambda own, rows: own.latest(times[rows]))


def times_in(values: Values, name: str) -> np.ndarray:
    """The numbers or the dates by which rows are put in order."""
    times = values.figures(name, "number" if is_numeric(values, name) else "date")
    if (is_missing := np.isnan(times)).any():
        raise values.table.fault(name, int(is_missing.argmax()), "so it has no place in the order")
    return times


def feature_kinds(
    values: Values, roles: set[str], types: dict[str, str], options: TableOptions
) -> tuple[dict[str, str], list[str]]:
    """Those of the columns that give features, and notes on any doubts and on the others."""
    table = values.table
    unused = {*roles, *map(table.name_of, options.drop)}
    if options.group_by is not None:
        unused |= {table.name_of(options.group_by)} - types.keys()
    names = [name for name in table.columns if name not in unused]
    pixels = [name for name in names if not has_id_name(name)]
    if types.keys() <= roles and look_like_pixels(values, pixels):
        return dict.fromkeys(pixels, "pixel"), ["Each row is an image of 28×28 pixels."]
    kinds, notes, reasons = {}, list[str](), dict[str, LeftOut]()
    for name in names:
        try:
            kinds[name] = types.get(name) or kind_of(values, name)
            if kinds[name] in ("number", "date"):
                values.figures(name, kinds[name])
            if name not in types and (doubt := doubt_about(values, name, kinds[name])):
                notes.append(Caution(f"Check {name!r}: {doubt}."))
        except LeftOut as reason:
            reasons[name] = reason
        except BadCell as error:
            raise ValueError(
                f"{error}. If the value is not known, leave its cell blank or write NA. A column "
                "can also be dropped, or given the type category"
            ) from None
    kinds = kinds or {name: "text" for name, why in reasons.items() if isinstance(why, FreeText)}
    unused_notes = (
        f"Left out the column {n!r}: {why}." for n, why in reasons.items() if n not in kinds
    )
    return kinds, [*notes, *map(Caution, unused_notes)]
