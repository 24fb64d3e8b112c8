"""Rows within a table that are no samples: further headers, totals and footnotes."""

import contextlib
import functools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.base.notes import left_out
from workbench.formats.tables.cells import as_text, has_text, is_plain
from workbench.formats.tables.grid import Row, described, is_footnote
from workbench.formats.tables.headers import is_second_header
from workbench.formats.tables.layout import SAMPLE_ROWS
from workbench.formats.tables.numbers import NumberReader
from workbench.formats.tables.table import BadCell, Cells, Table

_SUM_WORDS = (
    "(sub-?)?total[esi]?|totaal|totalt|sum|summ[ae]|gesamt|(gesamt|zwischen)summe|(gesamt)?ergebnis"
    "|result|razem|celkem|итого|всего|合计|总计|合計|합계"
)
_MEAN_WORDS = "average|mean|median|mittelwert|moyenne|promedio"
_MENTIONS_SUM = rf"(?i)(^|\s)({_SUM_WORDS})(:|\s|$)"
_IS_SUMMARY = re.compile(rf"(?i)(grand |overall )?({_SUM_WORDS}|{_MEAN_WORDS}) ?:?")
# These may as well be names or states, so they count only beside the others.
_IS_STATISTIC = re.compile(
    r"(?i)(sd|se|sem|cv|iqr|n|count|mode|range|var(iance)?|(min|max)(imum)?|\d\d%"
    r"|(std?|standard)[. ]*(dev(iation)?|err(or)?)?)[.: ]*"
)
_COLUMNS_SEEN = 20
_MOST_HEADERS, _MOST_CLOSING_ROWS = 3, 12
_FEWEST_ADDED = 5
_REMEDY = "as_is=True keeps them."


def without_asides(table: Table) -> Table:
    """With a note that names those rows."""
    if table.dialect.as_is:
        return table
    for what, find in (
        ("further headers", _headers),
        ("footnotes", _footnotes),
        ("totals", _totals),
    ):
        seen = _telling_columns(table)
        if seen.columns and 0 < len(found := sorted(set(find(seen)))) < len(table):
            rows = map(described, table.rows[found].tolist(), _rows(seen, found))
            table = replace(table, notes=(*table.notes, left_out(what, list(rows), _REMEDY)))
            table = table.take(np.delete(np.arange(len(table)), found))
    return table


def _telling_columns(table: Table) -> Table:
    """The first ones and the last are enough."""
    names = list(table.columns)
    columns = {name: table.columns[name] for name in (*names[:_COLUMNS_SEEN], names[-1])}
    return replace(table, columns={n: cells for n, cells in columns.items() if _is_legible(cells)})


def _headers(table: Table) -> Iterator[int]:
    """Those below the first, and copies of the first where files were joined."""
    first = _rows(table, range(min(len(table), SAMPLE_ROWS)))
    for place, row in enumerate(first[:_MOST_HEADERS]):
        if not is_second_header(row, first[_MOST_HEADERS:]):
            break
        yield place
    texts = {name: cells for name, cells in table.columns.items() if has_text(cells)}
    is_name = [np.asarray(pc.equal(as_text(cells), name)) for name, cells in texts.items()]
    yield from np.flatnonzero(np.sum(is_name, axis=0) >= max(2, len(table.columns) - 1)).tolist()


def _footnotes(table: Table) -> Iterator[int]:
    """Last rows with nothing but a text that the first column has nowhere else."""
    first_column = next(iter(table.columns.values()))
    for place, row in _closing_rows(table):
        if len(row) < 2 or not is_footnote(row) or _count(first_column, row[0]) > 1:
            break
        yield place


def _totals(table: Table) -> Iterator[int]:
    """Rows that are called a total and add up others, and last rows that do either. Reading all
    the numbers is slow, so it waits for a suspect."""
    tail = table.take(np.arange(len(table))[-SAMPLE_ROWS:])
    is_called = _mention_sums(table, tail)
    numeric = list(
        filter(NumberReader(tail.where(~is_called[-len(tail) :])).is_numeric, tail.columns)
    )

    @functools.cache
    def figures() -> tuple[np.ndarray, np.ndarray]:
        numbers = _numbers(table, numeric)
        return numbers, np.cumsum(np.where(is_called[:, None], 0, np.nan_to_num(numbers)), axis=0)

    called = np.flatnonzero(is_called).tolist()
    totals = _called_totals(called, *figures()) if called else set()
    yield from totals
    last_numbers = _numbers(tail, numeric)

    def sums_up(place: int, row: Row) -> bool:
        """Or, without a name, averages."""
        if (towers := _towers(last_numbers, place - len(table))).any():
            numbers, running = figures()
            return _agree(numbers[place], np.where(towers, running[place - 1], np.nan))
        if row[0] or place < _FEWEST_ADDED or len(numeric) < 2:
            return False
        numbers, running = figures()
        is_fraction = numbers[place] % 1 != 0
        return _agree(numbers[place], np.where(is_fraction, running[place - 1] / place, np.nan), 1)

    is_certain = {}
    for place, row in _closing_rows(table):
        cells = zip(row, table.columns.values(), strict=True)
        names = [text for text, c in cells if _names_a_summary(text) and _count(c, text) == 1]
        is_named = any(map(_IS_SUMMARY.fullmatch, names))
        is_summary = place in totals or is_named or sums_up(place, row)
        if not (is_summary or names):
            break
        is_certain[place] = is_summary
    yield from is_certain if any(is_certain.values()) else ()


def _names_a_summary(text: str) -> bool:
    return bool(_IS_SUMMARY.fullmatch(text) or _IS_STATISTIC.fullmatch(text))


def _mention_sums(table: Table, sample: Table) -> np.ndarray:
    """For each row. Among numbers, a total is named only in the first column."""
    is_called, reader = np.zeros(len(table), bool), NumberReader(sample)
    for place, (name, cells) in enumerate(table.columns.items()):
        if has_text(cells) and (place == 0 or not reader.is_numeric(name)):
            is_called |= np.asarray(pc.match_substring_regex(as_text(cells), _MENTIONS_SUM))
    return is_called


def _towers(numbers: np.ndarray, place: int) -> np.ndarray:
    """Where a row's number dwarfs those above it. Any other may be their sum by chance."""
    above = abs(np.nan_to_num(numbers[:place]))
    is_large = abs(numbers[place]) > 2 * above.max(axis=0, initial=0)
    return np.asarray(is_large & (np.count_nonzero(above, axis=0) >= _FEWEST_ADDED))


def _called_totals(places: list[int], numbers: np.ndarray, running: np.ndarray) -> set[int]:
    """Those of `places` that add up all rows, or the group on either side. If few do, it
    is by chance, and "Total" is a name like any other."""
    totals = set()
    edges = [np.zeros(running.shape[1]), *running[places], running[-1]]
    sizes, sums = np.diff([-1, *places, len(numbers)]) - 1, np.diff(edges, axis=0)
    for i, place in enumerate(places):
        groups = (sums[side] for side in (i, i + 1) if sizes[side] > 1)
        if any(_agree(numbers[place], added) for added in (*groups, running[-1])):
            totals.add(place)
    return totals if 2 * len(totals) >= len(places) else set()


def _closing_rows(table: Table) -> Iterator[tuple[int, Row]]:
    """From the last one up."""
    places = range(len(table))[: -_MOST_CLOSING_ROWS - 1 : -1]
    return zip(places, _rows(table, places), strict=True)


def _numbers(table: Table, names: list[str]) -> np.ndarray:
    """Those columns side by side, with NaN for whatever is no number."""
    reader, numbers = NumberReader(table), np.full((len(table), len(names)), np.nan)
    for place, name in enumerate(names):
        with contextlib.suppress(BadCell):  # which is reported if the column is used
            numbers[:, place] = reader.read(name).values
    return np.where(abs(numbers) < 1e100, numbers, np.nan)


def _agree(row: np.ndarray, sums: np.ndarray, share: float = 0.5) -> bool:
    """In that share of its numbers or more, since prices and rates are not added up."""
    is_filled = np.nan_to_num(row) != 0
    is_sum = is_filled & np.isclose(row, sums, rtol=1e-3, atol=0)
    return bool(is_sum.sum() >= share * is_filled.sum() > 0)


def _is_legible(cells: Cells) -> bool:
    return has_text(cells) or (pa.types.is_primitive(cells.type) and is_plain(cells[:1]))


def _count(cells: Cells, text: str) -> int:
    return int(pc.sum(pc.equal(as_text(cells), text)).as_py())


def _rows(table: Table, places: Iterable[int]) -> list[Row]:
    columns = table.take(np.array(list(places), np.int64)).columns.values()
    return list(zip(*(as_text(cells).to_pylist() for cells in columns), strict=True))
