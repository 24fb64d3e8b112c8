"""Excel's `.xlsx`."""

import datetime
import io
import itertools
import warnings
from collections.abc import Collection, Iterable, Mapping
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
    """The chosen sheet, or else the first with a table. Formulas give their saved results."""
    import openpyxl

    open_zip(content, _KIND).close()
    with parsing(_KIND), warnings.catch_warnings(action="ignore"):  # of styles that it lacks
        book = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
        sheets = {sheet.title: sheet for sheet in book.worksheets}
    if dialect.sheet is not None and dialect.sheet not in sheets:
        raise ValueError(f"it has no sheet {dialect.sheet!r}. Its sheets: {listed(sheets)}")
    title, rows = _first_table(sheets if dialect.sheet is None else [dialect.sheet], sheets)
    first = next(number for number, row in enumerate(rows) if row)
    layout = find_layout(rows[: first + SAMPLE_ROWS], dialect.header, known)
    notes = [f"Read the sheet {title!r}, of {listed(sheets)}."] if len(sheets) > 1 else []
    return assemble(text_columns(rows[layout.start :]), layout, dialect, notes)


def _first_table(titles: Iterable[str], sheets: Mapping[str, Any]) -> tuple[str, list[Row]]:
    """A sheet with only one column is more likely a cover, so it is the last resort."""
    narrow = None
    for title in titles:
        rows = _rows(sheets[title])
        widths = [sum(map(bool, row)) for row in rows if row]
        if sum(width > 1 for width in widths) > 1:
            return title, rows
        if len(widths) > 1:
            narrow = narrow or (title, rows)
    if narrow is None:
        raise ValueError("it has no rows of data")
    return narrow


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
