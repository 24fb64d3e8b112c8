"""Telling a header from a row of data."""

import contextlib
import itertools
from collections.abc import Collection, Sequence

from workbench.formats.tables.grid import Row, are_figures, column, extent, fits, is_figure, is_word
from workbench.formats.tables.table import tidy_name

_FEWEST_TO_COMPARE = 10
_FEWEST_IN_A_SCALE = 8
_ROWS_PER_CATEGORY = 4


def is_header(row: Row, below: Sequence[Row], known: Collection[str]) -> bool | None:
    """None if that is unclear. `known` holds names that the user has given for columns."""
    figures = [cell for cell in row if is_figure(cell)]
    words = [(cell, column(below, i)) for i, cell in enumerate(row) if is_word(cell)]
    has_known_name = any(tidy_name(cell) in known for cell, _ in words)
    # pandas names columns 0, 1, 2 and so on, and a table over time has years.
    are_counters = len(figures) > 1 and all(cell.isdecimal() and len(cell) < 5 for cell in figures)
    are_counters = are_counters and _counts_up(figures)
    if not fits(row, below):
        return has_known_name or are_counters or len(words) > len(figures) or None
    if any(cell in cells for cell, cells in words):
        return False
    if has_known_name or not figures:
        return True
    if not are_counters:
        return False
    under = (column(below, i) for i, cell in enumerate(row) if cell in figures)
    has_fractions = all(any(not cell.isdecimal() for cell in cells) for cells in under)
    stands_out = len(figures) > 9 and not any(map(_counts_up, below))
    return bool(below) and (has_fractions or stands_out)


def is_scale(row: Row, below: Sequence[Row]) -> bool:
    """Such as wavelengths: figures in order, which the rows below neither reach nor follow."""
    if len(below) < _FEWEST_TO_COMPARE or not _is_ordered(row):
        return False
    is_long = len(_numbers(row)) >= _FEWEST_IN_A_SCALE
    return _lies_apart(row, below) or (is_long and not any(map(_is_ordered, below)))


def may_be_header(row: Row, below: Sequence[Row]) -> bool:
    """Of a row that is taken for data: whether it is unlike the rest."""
    words = [(cell, column(below, i)) for i, cell in enumerate(row) if is_word(cell)]
    has_new_words = [cell not in cells for cell, cells in words if _are_categories(cells)]
    return _lies_apart(row, below) or (any(has_new_words) and all(has_new_words))


def is_second_header(row: Row, below: Sequence[Row]) -> bool:
    """Such as units, or a survey's questions: words alone, which the columns below never hold."""
    filled = [(cell, column(below, i)) for i, cell in enumerate(row) if cell]
    if any(is_figure(cell) or (is_word(cell) and cell in cells) for cell, cells in filled):
        return False
    words = (cells for cell, cells in filled if is_word(cell))
    return sum(are_figures(cells) or _are_categories(cells) for cells in words) > 1


def lacks_row_names(row: Row, below: Sequence[Row]) -> bool:
    """Whether it is a header as R writes it, with no cell above the names of the rows."""
    names, width = column(below, 0), extent(row)
    is_short = width > 1 and max(map(extent, below), default=0) == width + 1
    are_names = len(set(names)) == len(below) and all(n.isdecimal() or is_word(n) for n in names)
    return is_short and are_names and all(map(is_word, row[:width]))


def _are_categories(cells: Sequence[str]) -> bool:
    return len(cells) >= max(_FEWEST_TO_COMPARE, _ROWS_PER_CATEGORY * len(set(cells)))


def _lies_apart(row: Row, below: Sequence[Row]) -> bool:
    """Whether most of its numbers are further from their columns than those are wide."""
    apart = []
    for i, cell in enumerate(row[:50]):
        others = _numbers(column(below, i))
        if (own := _numbers([cell])) and len(others) >= _FEWEST_TO_COMPARE:
            least, most = min(others), max(others)
            apart.append(not 2 * least - most <= own[0] <= 2 * most - least)
    return sum(apart) > max(1, 0.75 * len(apart))


def _is_ordered(row: Row) -> bool:
    steps = [second - first for first, second in itertools.pairwise(_numbers(row))]
    return len(steps) > 1 and (min(steps) > 0 or max(steps) < 0)


def _counts_up(row: Row) -> bool:
    numbers = (int(cell) for cell in row if cell.isdecimal() and len(cell) < 9)
    return all(second == first + 1 for first, second in itertools.pairwise(numbers))


def _numbers(cells: Row) -> list[float]:
    """Those that are plainly written, which is enough for a comparison."""
    numbers = []
    for cell in filter(is_figure, cells):
        with contextlib.suppress(ValueError):
            numbers.append(float(cell.replace(",", ".")))
    return numbers
