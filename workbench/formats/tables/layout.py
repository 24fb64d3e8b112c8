"""Where, in a grid of text, the table starts, and whether it has a header."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.formats.dialect import Dialect
from workbench.formats.limits import MOST_CELLS, MOST_COLUMNS, check_count
from workbench.formats.tables.cells import MISSING
from workbench.formats.tables.table import Cells, Table, column_names, tidy_name

SAMPLE_ROWS = 200

Row = Sequence[str]

_NUMBER_OR_DATE = re.compile(r"[-+−($€£ ]*[.,]?\d[\d.,'’ :/T+-]*(?:[eE][-+]?\d+)?[ %$€£)Z]*")


@dataclass(frozen=True)
class Layout:
    """`start` counts the rows before the data, of which `titles` are neither blank nor header."""

    heading: Row | None
    start: int
    titles: int


def extent(row: Row) -> int:
    """The number of cells, not counting blank ones at the end."""
    return next((end for end in range(len(row), 0, -1) if row[end - 1].strip()), 0)


def find_layout(sample: Sequence[Row], header: bool | None, known: Collection[str]) -> Layout:
    """From a table's first rows. `known` holds names that the user has given for columns."""
    rows = {n: [cell.strip() for cell in row] for n, row in enumerate(sample) if extent(row)}
    if not rows:
        raise ValueError("it is empty")
    check_count(max(map(len, rows.values())), MOST_COLUMNS, "columns")
    first = _first_row(rows)
    if header is None:
        header = _is_heading(rows[first], [row for n, row in rows.items() if n > first], known)
    if header is None:
        raise ValueError(
            f"row {first + 1} has both words and numbers above numbers, so it may be a header or "
            "faulty data. Mend it, or give header=True"
        )
    titles = sum(number < first for number in rows)
    return Layout(rows[first] if header else None, first + header, titles)


def assemble(columns: list[Cells], layout: Layout, dialect: Dialect, notes: list[str]) -> Table:
    """The cells below the header as a table, without blank rows and unnamed blank columns."""
    heading = list(layout.heading or ())
    count = len(columns[0]) if columns else 0
    check_count(count * len(columns), MOST_CELLS, "cells")
    columns = columns + [pa.nulls(count, pa.string())] * (extent(heading) - len(columns))
    heading += [""] * (len(columns) - len(heading))
    is_used, kept = np.zeros(count, bool), []
    for title, cells in zip(heading, columns, strict=False):
        is_filled = _is_filled(cells)
        is_used |= is_filled
        if title or is_filled.any():
            kept.append((title, cells))
    if not is_used.any():
        raise ValueError("it has no rows of data")
    if layout.titles:
        notes = [*notes, f"Title rows skipped: {layout.titles}."]
    if layout.heading is None:
        notes = [*notes, "There is no header, so columns are named by their positions."]
    names = column_names(title for title, _ in kept)
    named = {name: cells for name, (_, cells) in zip(names, kept, strict=True)}
    return Table(named, np.arange(count) + layout.start + 1, dialect, tuple(notes)).where(is_used)


def text_columns(rows: Sequence[Row]) -> list[Cells]:
    width = max(map(extent, rows), default=0)
    return [
        pa.array([row[i] if i < len(row) else "" for row in rows], pa.string())
        for i in range(width)
    ]


def _is_filled(cells: Cells) -> np.ndarray:
    if pa.types.is_string(cells.type):
        return np.asarray(pc.not_equal(pc.utf8_trim_whitespace(cells), "").fill_null(False))
    return np.asarray(cells.is_valid()) if cells.null_count else np.ones(len(cells), bool)


def _first_row(rows: dict[int, list[str]]) -> int:
    """The header, or without one the first row of data. Titles are narrower than the table."""
    extents = Counter(map(extent, rows.values()))
    width = max(extents, key=lambda width: (extents[width] * width, width))
    numbers = list(rows)
    filled = [sum(map(bool, row)) for row in rows.values()]
    usual = min(width, int(np.median(filled)))
    for place, number in enumerate(numbers):
        row, below = rows[number], [rows[n] for n in numbers[place + 1 :]]
        is_wide = extent(row) >= width and filled[place] > usual / 2
        is_wide |= width == 2 and extent(row) == 2  # the header over an unnamed index
        is_gappy_data = filled[place] > 1 and _fits(row, below) and any(map(is_figure, row))
        # Lines such as "Exported;2024-01-05" above a blank row and a header are titles too.
        is_set_apart = bool(below) and numbers[place + 1] > number + 1
        is_above_header = is_set_apart and not _fits(below[0], below[1:])
        if (is_wide or is_gappy_data) and not is_above_header:
            return number
    return numbers[0]


def _is_heading(row: Row, below: Sequence[Row], known: Collection[str]) -> bool | None:
    """None if that is unclear."""
    figures = [cell for cell in row if is_figure(cell)]
    columns = [_column(below, i) for i in range(len(row))]
    words = [
        (cell, column)
        for cell, column in zip(row, columns, strict=True)
        if cell.lower() not in MISSING and not is_figure(cell)
    ]
    has_known_name = any(tidy_name(cell) in known for cell, _ in words)
    # pandas names columns 0, 1, 2 and so on, and a table over time has years.
    are_counters = len(figures) > 1 and all(cell.isdecimal() and len(cell) < 5 for cell in figures)
    are_counters = are_counters and _counts_up(figures)
    if not _fits(row, below):
        return has_known_name or are_counters or len(words) > len(figures) or None
    if any(cell in column for cell, column in words):
        return False
    if has_known_name:
        return True
    if are_counters:
        under = (c for cell, c in zip(row, columns, strict=True) if cell in figures)
        has_fractions = all(any(not cell.isdecimal() for cell in column) for column in under)
        stands_out = len(figures) > 9 and not any(map(_counts_up, below))
        return bool(below) and (has_fractions or stands_out)
    return not figures


def _counts_up(row: Row) -> bool:
    numbers = (int(cell) for cell in row if cell.isdecimal() and len(cell) < 9)
    return all(second == first + 1 for first, second in itertools.pairwise(numbers))


def _fits(row: Row, below: Sequence[Row]) -> bool:
    """Whether no cell has words above a column of numbers or dates."""
    for i, cell in enumerate(row):
        if cell.lower() not in MISSING and not is_figure(cell):
            column = _column(below, i)
            if sum(map(is_figure, column)) > 0.75 * len(column):
                return False
    return True


def _column(rows: Sequence[Row], i: int) -> list[str]:
    return [row[i] for row in rows if i < len(row) and row[i].lower() not in MISSING]


def is_figure(cell: str) -> bool:
    return len(cell) < 64 and _NUMBER_OR_DATE.fullmatch(cell) is not None
