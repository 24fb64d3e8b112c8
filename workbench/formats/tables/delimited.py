"""CSV and its relatives."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

import pyarrow as pa
import pyarrow.csv

from workbench.formats.dialect import Dialect
from workbench.formats.limits import MOST_CELLS, check_count
from workbench.formats.tables.buffers import arrow_copy
from workbench.formats.tables.layout import (
    SAMPLE_ROWS,
    Layout,
    Row,
    assemble,
    extent,
    find_layout,
    is_figure,
    text_columns,
)
from workbench.formats.tables.table import Cells, Table
from workbench.formats.text import as_utf8

# In a tie the earlier wins, since commas also stand inside numbers and sentences.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_EXCELS_HINT = re.compile(rb'"?sep=(.)"?[,;\t]*[\r\n]')
_BYTES = frozenset(map(str, range(256)))
_SAMPLE_CHARACTERS = 1 << 17
_BLOCK_BYTES = 1 << 22


def read_delimited(content: bytes, dialect: Dialect, known: Collection[str]) -> Table:
    content, encoding = as_utf8(content, dialect.encoding)
    hint = _EXCELS_HINT.match(content)
    separator = dialect.separator or (hint[1].decode() if hint else _find_separator(content))
    separator = {"tab": "\t", r"\t": "\t"}.get(separator, separator)
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise ValueError(f"the separator must be one character, not {separator!r}")
    sample = _sample(content, separator)
    if hint:
        sample[0] = []
    layout = find_layout(sample, dialect.header, known)
    columns = _parse_quickly(content, separator, layout, sample[layout.start :])
    if columns is None:
        columns = text_columns(_parse_carefully(content, separator, layout))
    note = f"Read as {encoding}, with {_SEPARATORS.get(separator, repr(separator))} between cells."
    return assemble(columns, layout, replace(dialect, separator=separator), [note])


def _lines(content: bytes) -> io.TextIOWrapper:
    return io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")


def _rows(lines: Iterator[str], separator: str, strict: bool) -> Iterator[Row]:
    if separator == " ":
        lines = (line.strip(" \r\n") + "\n" for line in lines)
    count = 0
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict):
            count += 1
            yield row
    except csv.Error as error:
        raise ValueError(
            f"row {count + 1:,} is cut short, or its quotes do not pair up ({error})"
        ) from None


def _sample(content: bytes, separator: str) -> list[Row]:
    rows: list[Row] = []
    size = filled = 0
    for row in _rows(_lines(content), separator, strict=False):
        rows.append(row)
        size, filled = size + len(row) + sum(map(len, row)), filled + bool(extent(row))
        if filled >= SAMPLE_ROWS or (size > _SAMPLE_CHARACTERS and filled > 20):
            break
    return rows


def _find_separator(content: bytes) -> str:
    """The one that gives the most rows the same width, and in a tie leaves more numbers whole."""
    merits = {mark: _merit(content, mark) for mark in _SEPARATORS if mark != " "}
    best = max(merits, key=merits.__getitem__)
    if merits[best][0]:
        return best
    return " " if _merit(content, " ")[0] else ","


def _merit(content: bytes, separator: str) -> tuple[int, float]:
    try:
        rows = [row for row in _sample(content, separator) if extent(row)]
    except ValueError:  # reading says what is wrong
        return 0, 0
    split = [row for row in rows if extent(row) > 1]
    widths = Counter(map(len, split)) | Counter(map(extent, split))
    if not split or 3 * (agreeing := max(widths.values())) < len(rows):
        return 0, 0
    cells = [cell.strip() for row in split[-10:] for cell in row[:50]]
    return agreeing, sum(map(is_figure, cells)) / len(cells)


def _parse_quickly(
    content: bytes, separator: str, layout: Layout, sample: list[Row]
) -> list[Cells] | None:
    """With pyarrow, which takes only regular files. None for the others."""
    width = max(map(len, sample), default=0)
    has_odd_quotes = b'"' in content and (
        content.count(b'"') % 2 or f'{separator} "'.encode() in content
    )
    if has_odd_quotes or separator == " " or not width:
        return None
    if layout.heading and max(map(extent, sample)) != extent(layout.heading):
        return None
    body = arrow_copy(content, _bytes_of_rows(content, separator, layout.start))
    names = list(map(str, range(width)))
    # Pixels come in hundreds of columns, which as text would take ten times as long.
    are_bytes = all(_BYTES.issuperset(row) for row in sample)
    for kind in [pa.uint8()] * are_bytes + [pa.string()]:
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(body),
                pyarrow.csv.ReadOptions(column_names=names, block_size=_BLOCK_BYTES),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values=b'"' in content,
                    ignore_empty_lines=False,
                ),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, kind)),
            )
        except pa.ArrowInvalid:
            continue
        return list(table.columns)
    return None


def _bytes_of_rows(content: bytes, separator: str, count: int) -> int:
    """A quoted cell may hold line breaks, so rows are not lines."""
    reader = csv.reader(_lines(content), delimiter=separator)
    for _ in range(count):
        next(reader)
    return sum(len(line.encode()) for line in itertools.islice(_lines(content), reader.line_num))


def _parse_carefully(content: bytes, separator: str, layout: Layout) -> list[Row]:
    """Allows separators at the ends of only some rows, and names the row at fault."""
    rows = list(itertools.islice(_rows(_lines(content), separator, True), layout.start, None))
    lengths = Counter(len(row) for row in rows if extent(row))
    usual = max(lengths, key=lengths.__getitem__, default=0)
    models = [layout.heading] if layout.heading else [row for row in rows if len(row) == usual]
    width = max(map(extent, models), default=0)
    check_count(len(rows) * width, MOST_CELLS, "cells")
    for number, row in enumerate(rows, layout.start + 1):
        if extent(row) and not extent(row) <= width <= len(row):
            raise ValueError(f"row {number:,} has {len(row)} cells, but the table {width} columns")
    return rows
