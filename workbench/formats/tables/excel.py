"""Excel's `.xlsx`."""

import datetime
import io
import itertools
import warnings
from collections.abc import Collection
from typing import Any

from workbench.formats.archives import open_zip
from workbench.formats.damage import parsing
from workbench.formats.dialect import Dialect
from workbench.formats.limits import MOST_CELLS, check_count
from workbench.formats.tables.layout import (
    SAMPLE_ROWS,
    Row,
    assemble,
    extent,
    find_layout,
    text_columns,
)
from workbench.formats.tables.table import Table, listed

_KIND = ".xlsx workbook"
_MOST_ROWS = 1 << 20  # Excel's own limit
_MOST_CELLS = MOST_CELLS // 10  # here each is a Python object


def read_workbook(content: bytes, dialect: Dialect, known: Collection[str]) -> Table:
    """The chosen sheet, or else the first with two rows. Formulas give their saved results."""
    import openpyxl

    open_zip(content, _KIND).close()
    with parsing(_KIND), warnings.catch_warnings(action="ignore"):  # of styles that it lacks
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
    if dialect.sheet is not None and dialect.sheet not in sheets:
        raise ValueError(f"it has no sheet {dialect.sheet!r}. Its sheets: {listed(sheets)}")
    for title in sheets if dialect.sheet is None else [dialect.sheet]:
        rows = _rows(sheets[title])
        filled = [number for number, row in enumerate(rows) if row]
        if len(filled) > 1:
            layout = find_layout(rows[: filled[0] + SAMPLE_ROWS], dialect.header, known)
            note = f"Read the sheet {title!r}, of {listed(sheets)}."
            notes = [note] if len(sheets) > 1 else []
            return assemble(text_columns(rows[layout.start :]), layout, dialect, notes)
    raise ValueError("it has no rows of data")


def _rows(sheet: Any) -> list[Row]:
    sheet.reset_dimensions()  # some programs declare a wrong size
    values = sheet.iter_rows(values_only=True)
    rows: list[Row] = []
    width = 0
    for count in itertools.count(1):
        with parsing(_KIND):
            cells = next(values, None)
        if cells is None:
            break
        width = max(width, len(cells))
        check_count(count, _MOST_ROWS, "rows or more")
        check_count(count * width, _MOST_CELLS, "cells or more")
        row = list(map(_text, cells))
        rows.append(row[: extent(row)])
    return rows


def _text(value: Any) -> str:
    """As in a CSV file, so that both are understood alike."""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return "" if value is None else str(value)
