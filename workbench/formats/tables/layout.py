"""Where, in a grid of text, the table starts, and whether it has a header."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.base.notes import Caution, left_out
from workbench.formats.dialect import Dialect
from workbench.formats.limits import MOST_CELLS, MOST_COLUMNS, check_count
from workbench.formats.tables.grid import Row, described, extent, fits, is_figure, is_word
from workbench.formats.tables.headers import is_header, is_scale, lacks_row_names, may_be_header
from workbench.formats.tables.table import Cells, Table, column_names, tidy_name

SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Layout:
    """`start` counts the rows before the data."""

    heading: Row | None
    start: int
    notes: list[str]


def find_layout(sample: Sequence[Row], dialect: Dialect, known: Collection[str]) -> Layout:
    """From a table's first rows. `known` holds names that the user has given for columns."""
    rows = {n: [cell.strip() for cell in row] for n, row in enumerate(sample) if extent(row)}
    if not rows:
        raise ValueError("it is empty")
    check_count(max(map(len, rows.values())), MOST_COLUMNS, "columns")
    first, notes = _first_row(rows), list[str]()
    row, below = rows[first], [row for n, row in rows.items() if n > first]
    header, above = _stated_header(dialect, row, below, known), rows.get(first - 1, ())
    has_header = header is not False and is_header(row, below, known)
    if header is not False and not has_header and not dialect.as_is:
        if lacks_row_names(above, [row, *below]):
            first, row, has_header = first - 1, ["row", *above], True
            notes.append("The header is one cell short, so the first column names the rows.")
        elif is_scale(row, below):
            has_header = True
    if header is None and has_header is None:
        raise ValueError(
            f"row {first + 1} has both words and numbers above numbers, so it may be a header or "
            "faulty data. Mend it, or give header=True"
        )
    if header is None:
        notes += _doubts(described(first + 1, row), row, below, bool(has_header))
    if titles := [described(n + 1, title) for n, title in rows.items() if n < first]:
        notes.append(left_out("titles above the table", titles))
    if row[0] == "#" and extent(row) - 1 == max(map(extent, below), default=0):
        row = row[1:]  # NumPy's mark of a comment, between spaces
    if header or has_header:
        return Layout(row, first + 1, notes)
    return Layout(None, first, [*notes, "There is no header, so columns go by their positions."])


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
    names = column_names(title for title, _ in kept)
    named = {name: cells for name, (_, cells) in zip(names, kept, strict=True)}
    numbers = np.arange(count) + layout.start + 1
    return Table(named, numbers, dialect, (*notes, *layout.notes)).where(is_used)


def text_columns(rows: Sequence[Row]) -> list[Cells]:
    width = max(map(extent, rows), default=0)
    return [
        pa.array([row[i] if i < len(row) else "" for row in rows], pa.string())
        for i in range(width)
    ]


def _stated_header(
    dialect: Dialect, row: Row, below: Sequence[Row], known: Collection[str]
) -> bool | None:
    """What was said of this table, or else of the training table, if the first row allows it."""
    if dialect.header is not None or dialect.usual_header is None:
        return dialect.header
    has_names = any(tidy_name(cell) in known for cell in row)
    if dialect.usual_header:
        return has_names or None
    return None if has_names or not fits(row, below) else False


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
        is_gappy_data = filled[place] > 1 and fits(row, below) and any(map(is_figure, row))
        # Lines such as "Exported;2024-01-05" above a blank row and a header are titles too.
        is_set_apart = bool(below) and numbers[place + 1] > number + 1
        is_above_header = is_set_apart and not fits(below[0], below[1:])
        if (is_wide or is_gappy_data) and not is_above_header:
            return number
    return numbers[0]


def _doubts(name: str, row: Row, below: Sequence[Row], has_header: bool) -> list[str]:
    if has_header and sum(map(is_figure, row)) > sum(map(is_word, row)):
        return [
            Caution(f"Check {name}: it is taken for a header. If it is not, give header=False.")
        ]
    if not has_header and may_be_header(row, below):
        return [Caution(f"Check {name}: it is unlike the rest. For a header, give header=True.")]
    return []
