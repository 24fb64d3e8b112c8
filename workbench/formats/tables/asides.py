"""Rows within a table that are no samples: further headers, totals and footnotes."""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from workbench.base.notes import left_out
from workbench.formats.tables.cells import as_text, is_plain
from workbench.formats.tables.grid import Row, described, is_footnote
from workbench.formats.tables.headers import is_second_header
from workbench.formats.tables.layout import SAMPLE_ROWS
from workbench.formats.tables.numbers import NumberReader
from workbench.formats.tables.table import BadCell, Table

_SUM_WORDS = (
    "(sub-?)?total[esi]?|totaal|totalt|sum|summ[ae]|gesamt|(gesamt|zwischen)summe|(gesamt)?ergebnis"
    "|razem|celkem|итого|всего|合计|总计|合計|합계"
)
_MEAN_WORDS = "average|mean|median|mittelwert|moyenne|promedio"
_MENTIONS_SUM = rf"(?i)(^|\s)({_SUM_WORDS})(:|\s|$)"
_IS_SUMMARY = re.compile(rf"(?i)(grand |overall )?({_SUM_WORDS}|{_MEAN_WORDS}) ?:?")
_COLUMNS_SEEN = 20
_MOST_HEADERS, _MOST_CLOSING_ROWS = 3, 8
_FEWEST_ADDED = 5
_REMEDY = "as_is=True keeps them."


def without_asides(table: Table) -> Table:
    """With a note that names those rows. The first columns and the last are enough to tell."""
    if table.dialect.as_is:
        return table
    for what, find in (
        ("further headers", _headers),
        ("footnotes", _footnotes),
        ("totals", _totals),
    ):
        names = dict.fromkeys([*list(table.columns)[:_COLUMNS_SEEN], *list(table.columns)[-1:]])
        texts = {n: as_text(table.columns[n]) for n in names if is_plain(table.columns[n])}
        seen = replace(table, columns=texts)
        if texts and 0 < len(found := sorted(set(find(seen)))) < len(table):
            rows = map(described, table.rows[found].tolist(), _rows(seen, found))
            table = replace(table, notes=(*table.notes, left_out(what, list(rows), _REMEDY)))
            table = table.take(np.delete(np.arange(len(table)), found))
    return table


def _headers(table: Table) -> Iterator[int]:
    """Those below the first, and copies of the first where files were joined."""
    first = _rows(table, range(min(len(table), SAMPLE_ROWS)))
    for place, row in enumerate(first[:_MOST_HEADERS]):
        if not is_second_header(row, first[_MOST_HEADERS:]):
            break
        yield place
    is_name = [np.asarray(pc.equal(cells, name)) for name, cells in table.columns.items()]
    yield from np.flatnonzero(np.sum(is_name, axis=0) >= max(2, len(is_name) - 1)).tolist()


def _footnotes(table: Table) -> Iterator[int]:
    """Last rows with nothing but a text that the first column has nowhere else."""
    first_column = next(iter(table.columns.values()))
    for place, row in _closing_rows(table):
        if len(row) < 2 or not is_footnote(row) or _count(first_column, row[0]) > 1:
            break
        yield place


def _totals(table: Table) -> Iterator[int]:
    """Rows that are called a total and add up others, and last rows that do either."""
    mentions = (pc.match_substring_regex(cells, _MENTIONS_SUM) for cells in table.columns.values())
    is_called = np.any(list(map(np.asarray, mentions)), axis=0)
    numbers = _numbers(table, ~is_called)
    running = np.cumsum(np.where(is_called[:, None], 0, np.nan_to_num(numbers)), axis=0)
    totals = _called_totals(np.flatnonzero(is_called).tolist(), numbers, running)
    yield from totals
    for place, row in _closing_rows(table):
        cells = zip(row, table.columns.values(), strict=True)
        is_named = any(_IS_SUMMARY.fullmatch(text) and _count(c, text) == 1 for text, c in cells)
        above = abs(np.nan_to_num(numbers[:place]))
        # A sum of few numbers, or of some that cancel, can be met by chance.
        is_telling = np.count_nonzero(above, axis=0) >= _FEWEST_ADDED
        is_telling &= abs(numbers[place]) > 2 * above.max(axis=0, initial=0)
        adds_all = _agree(numbers[place], np.where(is_telling, running[place - 1], np.nan))
        if not (place in totals or is_named or adds_all):
            break
        yield place


def _called_totals(places: list[int], numbers: np.ndarray, running: np.ndarray) -> set[int]:
    """Those of `places` that add up all rows, or the rows since the last of them. If few do, it
    is by chance, and "Total" is a name like any other."""
    totals = set()
    for before, place in itertools.pairwise([-1, *places]):
        subtotal = running[place] - (running[before] if before >= 0 else 0)
        adds_group = place - before > 2 and _agree(numbers[place], subtotal)
        if adds_group or _agree(numbers[place], running[-1]):
            totals.add(place)
    return totals if 2 * len(totals) >= len(places) else set()


def _closing_rows(table: Table) -> Iterator[tuple[int, Row]]:
    """From the last one up."""
    places = range(len(table))[: -_MOST_CLOSING_ROWS - 1 : -1]
    return zip(places, _rows(table, places), strict=True)


def _numbers(table: Table, is_sample: np.ndarray) -> np.ndarray:
    """The columns that have numbers where `is_sample`, side by side."""
    first = NumberReader(table.take(np.flatnonzero(is_sample)[:SAMPLE_ROWS]))
    reader, columns = NumberReader(table), []
    for name in filter(first.is_numeric, table.columns):
        with contextlib.suppress(BadCell):  # which is reported if the column is used
            values = reader.read(name).values
            columns.append(np.where(abs(values) < 1e100, values, np.nan))
    return np.array(columns).reshape(len(columns), len(table)).T


def _agree(row: np.ndarray, sums: np.ndarray) -> bool:
    """In half of its numbers or more, since prices and rates are not added up."""
    is_filled = np.nan_to_num(row) != 0
    is_sum = is_filled & np.isclose(row, sums, rtol=1e-3, atol=0)
    return bool(2 * is_sum.sum() >= is_filled.sum() > 0)


def _count(cells: object, text: str) -> int:
    return int(pc.sum(pc.equal(cells, text)).as_py())


def _rows(table: Table, places: Iterable[int]) -> list[Row]:
    columns = table.take(np.array(list(places), np.int64)).columns.values()
    return list(zip(*(cells.to_pylist() for cells in columns), strict=True))
