"""CSV and its relatives."""

import io
import itertools
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from workbench.formats.dialect import Dialect
from workbench.formats.limits import MOST_CELLS, check_count
from workbench.formats.tables.buffers import arrow_copy
from workbench.formats.tables.grid import Row, extent, is_figure, is_footnote
from workbench.formats.tables.layout import SAMPLE_ROWS, Layout, assemble, find_layout, text_columns
from workbench.formats.tables.quotes import RowReader, look_like_rows
from workbench.formats.tables.table import Cells, Table

# In a tie the earlier wins, since commas also stand inside numbers and sentences.
_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
_EXCELS_HINT = re.compile(rb'"?sep=(.)"?[,;\t]*[\r\n]')
_BYTES = frozenset(map(str, range(256)))
_FEWEST_PIXELS = 64
_SAMPLE_CHARACTERS = 1 << 17
_BLOCK_BYTES = 1 << 22


def read_delimited(content: bytes, dialect: Dialect, known: Collection[str]) -> Table:
    """`content` is in UTF-8."""
    hint = _EXCELS_HINT.match(content)
    separator = _spelt_out(dialect.separator) or (
        hint[1].decode() if hint else _find_separator(content, _spelt_out(dialect.usual_separator))
    )
    if len(separator.encode()) != 1 or separator in '"\r\n':
        raise ValueError(f"the separator must be one character, not {separator!r}")
    sample = _sample(reader := _reader(content, separator, dialect.as_is))
    if hint:
        sample[0] = []
    layout = find_layout(sample, dialect, known)
    notes = [f"Cells have {_SEPARATORS.get(separator, repr(separator))} between them."]
    body = sample[layout.start :]
    columns = None if reader.strays else _parse_quickly(content, separator, layout, body)
    if columns is None or (b'"' in content and _may_hold_rows(columns, separator)):
        reader = _reader(content, separator, dialect.as_is)
        columns, notes = text_columns(_parse_carefully(reader, layout)), notes + reader.notes()
    return assemble(columns, layout, replace(dialect, separator=separator), notes)


def _reader(content: bytes, separator: str, as_is: bool = False) -> RowReader:
    return RowReader(io.TextIOWrapper(io.BytesIO(content), "utf-8", newline=""), separator, as_is)


def _sample(reader: RowReader) -> list[Row]:
    rows: list[Row] = []
    size = filled = 0
    for row in reader:
        rows.append(row)
        size, filled = size + len(row) + sum(map(len, row)), filled + bool(extent(row))
        if filled >= SAMPLE_ROWS or (size > _SAMPLE_CHARACTERS and filled > 20):
            break
    return rows


def _spelt_out(separator: str | None) -> str | None:
    return {"tab": "\t", r"\t": "\t"}.get(separator or "", separator)


def _find_separator(content: bytes, usual: str | None) -> str:
    """The one that gives the most rows the same width, and in a tie is the usual one or leaves
    more numbers whole."""
    merits = {mark: _merit(content, mark) for mark in _SEPARATORS if mark != " "}
    best = max(merits, key=merits.__getitem__)
    if usual and len(usual.encode()) == 1 and _merit(content, usual)[0] >= max(merits[best][0], 1):
        return usual
    if merits[best][0]:
        return best
    return " " if _merit(content, " ")[0] else ","


def _merit(content: bytes, separator: str) -> tuple[int, int, float]:
    reader = _reader(content, separator)
    try:
        rows = [row for row in _sample(reader) if extent(row)]
    except ValueError:  # reading says what is wrong
        return 0, 0, 0
    split = [row for row in rows if extent(row) > 1]
    # A row whose last cells are blank still has their separators.
    widths = Counter(len(row) for row in rows if len(row) > 1) | Counter(map(extent, split))
    if not split or 3 * (agreeing := max(widths.values())) < len(rows):
        return 0, 0, 0
    cells = [cell.strip() for row in split[-10:] for cell in row[:50]]
    return agreeing, -len(reader.strays), sum(map(is_figure, cells)) / len(cells)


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
    above = _reader(content, separator)  # a quoted cell may hold line breaks, so rows are not lines
    list(itertools.islice(above, layout.start))
    body = arrow_copy(content, above.bytes_read)
    names = list(map(str, range(width)))
    # Pixels come in hundreds of columns, which as text would take ten times as long.
    are_bytes = width >= _FEWEST_PIXELS and all(_BYTES.issuperset(row) for row in sample)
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


def _may_hold_rows(columns: list[Cells], separator: str) -> bool:
    """Whether some cell's line breaks may be the ends of rows, which stray quotes have joined."""
    for cells in columns:
        if pa.types.is_string(cells.type):
            has_break = pc.match_substring_regex(cells, r"[\r\n]")
            if not pc.any(has_break).as_py():
                continue
            for row in zip(*(c.filter(has_break).to_pylist() for c in columns), strict=True):
                if look_like_rows(separator.join(row).splitlines(), separator, len(columns)):
                    return True
    return False


def _parse_carefully(reader: RowReader, layout: Layout) -> list[Row]:
    """Allows separators at the ends of only some rows, and footnotes. Names the row at fault."""
    rows = list(itertools.islice(reader, layout.start, None))
    if reader.is_cut_short:
        raise ValueError(f"row {reader.strays[-1]:,} is cut short, or its quotes do not pair up")
    lengths = Counter(len(row) for row in rows if extent(row))
    usual = max(lengths, key=lengths.__getitem__, default=0)
    models = [layout.heading] if layout.heading else [row for row in rows if len(row) == usual]
    width = max(map(extent, models), default=0)
    check_count(len(rows) * width, MOST_CELLS, "cells")
    end = len(rows)
    while end and len(rows[end - 1]) < width and is_footnote(rows[end - 1]):
        end -= 1
    for number, row in enumerate(rows[:end], layout.start + 1):
        if extent(row) and not extent(row) <= width <= len(row):
            cause = "; its quotes do not pair up" * (number in reader.strays)
            raise ValueError(
                f"row {number:,} has {len(row)} cells, but the table {width} columns{cause}"
            )
    return rows
