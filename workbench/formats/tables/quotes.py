"""Splitting lines into rows, where a quote may be a mark of CSV or a mere character."""

import csv
import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from workbench.base.notes import Caution, some
from workbench.formats.tables.grid import Row, extent, is_figure

_MOST_LINES_READ_AGAIN = 2_000_000


class RowReader:
    """Gives the rows of `lines`. A quote that does not pair up is a character like any other,
    and so is one that would swallow what are clearly rows, unless `as_is`."""

    def __init__(self, lines: Iterable[str], separator: str, as_is: bool = False) -> None:
        if separator == " ":
            lines = (line.strip(" \r\n") + "\n" for line in lines)
        self._lines, self._separator, self._as_is = iter(lines), separator, as_is
        self._taken: list[str] = []  # for the row at hand
        self._given_back: deque[str] = deque()
        self.strays: list[int] = []  # the numbers of the rows whose quotes are characters
        self._joined: list[str] = []
        self.bytes_read = self._lines_read_again = 0
        self.is_cut_short = False  # whether the text ends within a quote

    def __iter__(self) -> Iterator[Row]:
        reader, width = self._reader(self._feed(), strict=True), 0
        for number in itertools.count(1):
            self._taken = []
            try:
                row: Row | None = next(reader, None)
            except csv.Error:
                row, reader = None, self._reader(self._feed(), strict=True)
            if not self._taken:
                return
            if row is not None and look_like_rows(self._taken, self._separator, width):
                if not self._as_is and _share_a_number_column(self._taken, self._separator):
                    row = None
                elif not any(map(is_figure, row)):
                    self._joined.append(f"row {number:,}, of {len(self._taken):,} lines")
            if row is None:
                row = self._first_line_alone(number, width)
            self.bytes_read += sum(len(line.encode()) for line in self._taken)
            width = len(row) if extent(row) > 1 else width
            yield row

    def notes(self) -> list[str]:
        notes: list[str] = []
        if self.strays:
            rows = some([f"row {number:,}" for number in self.strays])
            notes.append(Caution(f"Check the stray quotes, read as part of the text: {rows}."))
        if self._joined:
            rows = some(self._joined)
            notes.append(Caution(f"Check the quotes that join what look like rows: {rows}."))
        return notes

    def _feed(self) -> Iterator[str]:
        while line := self._given_back.popleft() if self._given_back else next(self._lines, ""):
            self._taken.append(line)
            yield line

    def _reader(self, lines: Iterable[str], **how: Any) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=self._separator, skipinitialspace=True, **how)

    def _first_line_alone(self, number: int, width: int) -> Row:
        line, *rest = self._taken
        self._taken = [line]
        self._given_back.extendleft(reversed(rest))
        self.strays.append(number)
        text = line.rstrip("\r\n")
        self.is_cut_short = text == line and text.count('"') % 2 == 1
        self._lines_read_again += len(rest)
        if self._lines_read_again > _MOST_LINES_READ_AGAIN + number:
            raise ValueError(f"from row {self.strays[0]:,} on, too many quotes do not pair up")
        try:
            plain = next(self._reader([text], quoting=csv.QUOTE_NONE))
            lenient = next(self._reader([text]))
        except csv.Error as error:
            raise ValueError(f"row {number:,} cannot be read ({error})") from None
        is_quoted = text.count('"') % 2 == 0 and len(lenient) == width != len(plain)
        return lenient if is_quoted else list(map(_unwrapped, plain))


def look_like_rows(lines: Sequence[str], separator: str, width: int) -> bool:
    """Whether there are several, and most have `width` cells if quotes mean nothing."""
    return len(lines) > 1 and 2 * len(_whole_rows(lines, separator, width)) > len(lines)


def _whole_rows(lines: Sequence[str], separator: str, width: int) -> list[list[str]]:
    return [cells for line in lines if len(cells := line.split(separator)) == width > 1]


def _share_a_number_column(lines: Sequence[str], separator: str) -> bool:
    rows = _whole_rows(lines, separator, lines[0].count(separator) + 1)
    columns = zip(*rows, strict=True)
    return any(2 * sum(is_figure(cell.strip()) for cell in c) > len(lines) for c in columns)


def _unwrapped(cell: str) -> str:
    return cell[1:-1] if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell
