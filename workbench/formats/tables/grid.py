"""Rows of text, as a CSV file or a sheet has them, and what their cells look like."""

import re
from collections.abc import Sequence

from workbench.formats.tables.cells import MISSING

Row = Sequence[str]

_NUMBER_OR_DATE = re.compile(r"[-+−($€£ ]*[.,]?\d[\d.,'’ :/T+-]*(?:[eE][-+]?\d+)?[ %$€£)Z]*")


def extent(row: Row) -> int:
    """The number of cells, not counting blank ones at the end."""
    return next((end for end in range(len(row), 0, -1) if row[end - 1].strip()), 0)


def column(rows: Sequence[Row], i: int) -> list[str]:
    """Its cells that are not missing."""
    return [row[i] for row in rows if i < len(row) and row[i].lower() not in MISSING]


def is_figure(cell: str) -> bool:
    return len(cell) < 64 and _NUMBER_OR_DATE.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_figure(cell)


def are_figures(cells: Sequence[str]) -> bool:
    """Or nearly all of them."""
    return sum(map(is_figure, cells)) > 0.75 * len(cells)


def fits(row: Row, below: Sequence[Row]) -> bool:
    """Whether no cell has words above a column of numbers or dates."""
    return not any(is_word(cell) and are_figures(column(below, i)) for i, cell in enumerate(row))


def is_footnote(row: Row) -> bool:
    """If it stands below the table. A blank row counts too."""
    return not extent(row) or (extent(row) == 1 and is_word(row[0].strip()))


def described(number: int, row: Row) -> str:
    """For a note. Rows are numbered from 1."""
    text = " ".join(cell.strip() for cell in row[:10] if cell.strip())
    return f"row {number:,}, {text[:40] + '…' * (len(text) > 40)!r}"
