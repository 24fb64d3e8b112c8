"""Spreadsheets: `.xlsx`, `.xlsb`, `.xls` and `.ods`."""

import datetime
import io
import re
import zipfile
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from workbench.base.notes import left_out
from workbench.formats.archives import ZIP_MAGIC, open_zip
from workbench.formats.damage import parsing
from workbench.formats.dialect import Dialect
from workbench.formats.limits import MOST_CELLS, check_count
from workbench.formats.tables.grid import extent
from workbench.formats.tables.layout import SAMPLE_ROWS, assemble, find_layout, text_columns
from workbench.formats.tables.table import Table, listed

XLS_MAGIC = b"\xd0\xcf\x11\xe0"

_KIND, _ODS_CONTENT = "workbook", "content.xml"
_MOST_CELLS = MOST_CELLS // 10  # here each is a Python object
_ADDRESS = re.compile(rb'c r="([A-Z]{1,3})(\d{1,9})"[^>]*(?<!/)>')  # of a cell with content

Corner = tuple[int, int]


class _Sheet(NamedTuple):
    title: str
    rows: list[list[str]]
    merges: Sequence[tuple[Corner, Corner]]


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return any(name.startswith("xl/") or name == _ODS_CONTENT for name in archive.namelist())


def read_workbook(content: bytes, dialect: Dialect, known: Collection[str]) -> Table:
    """The chosen sheet, or else the first visible one with a table. Formulas give their saved
    results, and a blank where that is an error."""
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    has_merges = True
    if content.startswith(ZIP_MAGIC):
        with open_zip(content, _KIND) as archive:
            _check_size(archive)
            has_merges = _ODS_CONTENT not in archive.namelist()  # calamine cannot read those
    with parsing(_KIND):
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    titles = [sheet.name for sheet in sheets]
    hidden = [sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible]
    if dialect.sheet is not None and dialect.sheet not in titles:
        raise ValueError(f"it has no sheet {dialect.sheet!r}. Its sheets: {listed(titles)}")
    visible = [title for title in titles if dialect.as_is or title not in hidden]
    chosen = dialect.sheet or (dialect.usual_sheet if dialect.usual_sheet in titles else None)
    candidates = [chosen] if chosen else visible
    sheet = _first_table(_read_sheet(book, title, has_merges) for title in candidates)
    if sheet is None:
        aside = f", unless in its hidden sheets: {listed(hidden)}" if hidden else ""
        raise ValueError(f"it has no rows of data{aside}")

    notes = [f"Read the sheet {sheet.title!r}, of {listed(titles)}."] if len(titles) > 1 else []
    others = [] if chosen else [title for title in titles if title != sheet.title]
    if unread := [f"{t!r}{' (hidden)' * (t in hidden)}" for t in others if _open(book, t).height]:
        notes.append(left_out(f"the sheets beside {sheet.title!r}", unread, "sheet= chooses one."))
    first = next(number for number, row in enumerate(sheet.rows) if extent(row))
    layout = find_layout(sheet.rows[: first + SAMPLE_ROWS], dialect, known)
    if not dialect.as_is:
        _fill_merged(sheet, layout.start)
    return assemble(text_columns(sheet.rows[layout.start :]), layout, dialect, notes)


def _check_size(archive: zipfile.ZipFile) -> None:
    """calamine takes memory for the whole rectangle around a sheet's cells, however few."""
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            with parsing(_KIND):
                addresses = _ADDRESS.finditer(archive.read(name))
            last_rows = {match[1]: match[2] for match in addresses}
            height = max(map(int, last_rows.values()), default=0)
            width = max(map(_column_number, last_rows), default=0)
            check_count(height * width, _MOST_CELLS, "cells")


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))


def _open(book: Any, title: str, with_merges: bool = False) -> Any:
    with parsing(_KIND):
        return book.get_sheet_by_name(title, load_merged_cells=with_merges)


def _read_sheet(book: Any, title: str, with_merges: bool) -> _Sheet:
    sheet = _open(book, title, with_merges)
    last_row, last_column = sheet.end or (0, 0)
    check_count((last_row + 1) * (last_column + 1), _MOST_CELLS, "cells")
    with parsing(_KIND):
        rows = [list(map(_text, row)) for row in sheet.to_python(skip_empty_area=False)]
        return _Sheet(title, rows, sheet.merged_cell_ranges if with_merges else ())


def _first_table(sheets: Iterable[_Sheet]) -> _Sheet | None:
    """A sheet with only one column is more likely a cover, so it is the last resort."""
    narrow = None
    for sheet in sheets:
        widths = [sum(map(bool, row)) for row in sheet.rows if extent(row)]
        if sum(width > 1 for width in widths) > 1:
            return sheet
        if len(widths) > 1:
            narrow = narrow or sheet
    return narrow


def _fill_merged(sheet: _Sheet, start: int) -> None:
    """From row `start` on, a merged cell's value stands in each cell that it covers. One that
    is alone in its row is a caption, and no value."""
    rows, count = sheet.rows, 0
    for (top, left), (bottom, right) in sheet.merges:
        if start <= top < len(rows) and left < len(rows[top]) and sum(map(bool, rows[top])) > 1:
            width = len(rows[top][left : right + 1])
            check_count(count := count + width * len(rows[top : bottom + 1]), _MOST_CELLS, "cells")
            for row in filter(any, rows[top : bottom + 1]):
                row[left : right + 1] = [rows[top][left]] * width


def _text(value: Any) -> str:
    """As in a CSV file, so that both are understood alike."""
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
