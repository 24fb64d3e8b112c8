"""A table's label column: which it is, and whether it holds classes or targets."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from workbench.base.notes import left_out
from workbench.data.columns import Schema
from workbench.data.labels import MOST_NUMBERED_CLASSES, LabelType, are_quantities
from workbench.data.tables.kinds import has_id_name, holds_codes, is_numeric
from workbench.data.tables.pixels import PIXELS
from workbench.data.tables.values import Values
from workbench.formats.tables.cells import (
    MISSING,
    as_text,
    categories,
    is_among,
    is_plain,
    value_type,
)
from workbench.formats.tables.table import Table

USUAL_NAMES = "label", "target", "class", "labels", "y"
_PLAIN_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")


def usual_label(table: Table) -> str:
    """A column with one of the usual names, or else the last that is no ID. Beside 784 pixels it is
    the first, unless that varies less than the last, as a corner pixel does."""
    names = list(table.columns)
    by_lower_case = {name.lower(): name for name in reversed(names)}
    usual = [by_lower_case[name] for name in USUAL_NAMES if name in by_lower_case]
    if usual and not (usual[0].lower() == "y" and "z" in by_lower_case):
        return usual[0]
    if len(names) == PIXELS + 1:
        first, last = (categories(table.columns[names[end]]).counts() for end in (0, -1))
        is_rather_last = first.max() > last.max()
        return names[-1] if is_rather_last else names[0]
    return next((name for name in reversed(names) if _may_be_label(table, name)), names[-1])


def _may_be_label(table: Table, name: str) -> bool:
    """No ID, no index, and no remark that stands beside a sheet's table."""
    if has_id_name(name):
        return False
    return table.dialect.as_is or not (name in table.index or _is_remark(table, name))


def _is_remark(table: Table, name: str) -> bool:
    cells = table.columns[name]
    is_unnamed = name.startswith("column ") and is_plain(cells)
    return is_unnamed and bool(is_among(as_text(cells), MISSING).mean() > 0.9)


def labelled_rows(
    table: Table, label: str, is_verbatim: bool = False, schema: Schema | None = None
) -> tuple[Values, list[str]]:
    """With the table's notes, and one on its other rows. If `is_verbatim`, a text such as "NA" is
    a class."""
    if not is_plain(cells := table.columns[label]):
        raise ValueError(f"the label column {label!r} has cells of the type {cells.type}")
    is_labelled = _has_label(Values(table, schema), label, is_verbatim)
    if not is_labelled.any():
        raise ValueError(f"the label column {label!r} is empty")
    notes = list(table.notes)
    if blank := table.rows[~is_labelled].tolist():
        notes.append(left_out("rows without a label", [f"row {row:,}" for row in blank]))
    return Values(table.where(is_labelled), schema), notes


def _has_label(values: Values, name: str, is_verbatim: bool) -> np.ndarray:
    if is_numeric(values, name) and not is_verbatim:
        return np.asarray(~np.isnan(values.figures(name)))
    texts = values.categories(name, frozenset([""]) if is_verbatim else MISSING)
    return texts.for_each_row([bool(text) for text in texts.distinct])


def read_labels(values: Values, name: str, regression: bool | None) -> tuple[list[str], np.ndarray]:
    """The classes and each row's position among them, or no classes and the targets."""
    has_numbers = regression is None and is_numeric(values, name) and not holds_codes(values, name)
    if regression or (has_numbers and are_quantities(values.figures(name))):
        return [], values.figures(name).astype(np.float32)
    texts = values.categories(name, frozenset())
    count = len(texts.distinct)
    if regression is None and count > max(MOST_NUMBERED_CLASSES, len(texts.codes) / 2):
        raise ValueError(
            f"the label column {name!r} has {count:,} different texts in {len(texts.codes):,} "
            "rows, so those are hardly classes. Choose another label"
        )
    order = list(range(count))
    if all(text.removeprefix("-").isdecimal() and len(text) < 20 for text in texts.distinct):
        order.sort(key=lambda code: int(texts.distinct[code]))
    return [texts.distinct[code] for code in order], texts.for_each_row(np.argsort(order))


def type_of_labels(table: Table, name: str, classes: Sequence[str]) -> LabelType:
    """A file of text has no types, so there the spelling tells."""
    kind = value_type(table.columns[name])
    if table.has_types and not (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        return "float" if pa.types.is_floating(kind) else "text"
    if set(classes) <= {"True", "False"}:
        return "bool"
    return "int" if all(map(_PLAIN_INTEGER.fullmatch, classes)) else "text"
