"""Numbers, as people and their spreadsheets write them."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.formats.tables.cells import NO_FIGURE, as_text, is_among
from workbench.formats.tables.table import Cells, Table

_SIGNS = r"^[$€£¥] ?|^(-)[$€£¥] ?|[ \x{a0}\x{202f}]?[$€£¥%]$"
_GAPS = r" '’\x{a0}\x{202f}"
_OTHER_MARK = {".": ",", ",": "."}


class Figures(NamedTuple):
    """float64 values, with NaN both where a cell is missing and where it is something else."""

    values: np.ndarray
    is_other: np.ndarray


class _Readings(NamedTuple):
    """A column of text without currency signs, and which cells fit either decimal mark."""

    text: Cells
    is_percent: np.ndarray
    is_missing: np.ndarray
    fits: dict[str, np.ndarray]

    def marks(self) -> set[str]:
        """Those that some cell can only be read with."""
        return {m for m, other in _OTHER_MARK.items() if (self.fits[m] & ~self.fits[other]).any()}

    def is_numeric(self) -> bool:
        """One stray cell, or one in ten, is a slip and no reason to take the rest for text."""
        count = int((self.fits["."] | self.fits[","]).sum())
        strays = int((~self.is_missing).sum()) - count
        return count > 2 * strays and (strays == 1 or count >= 9 * strays)


class NumberReader:
    """Reads a table's columns. A column that does not show its decimal mark follows the others,
    and then `usual_mark`."""

    def __init__(self, table: Table, usual_mark: str | None = None) -> None:
        self._table, self._usual_mark = table, usual_mark
        self._readings: dict[str, _Readings] = {}
        self.marks: set[str] = set()  # those that have been seen in use

    def is_numeric(self, name: str) -> bool:
        return _has_number_type(self._table.columns[name]) or self._readings_of(name).is_numeric()

    def read(self, name: str) -> Figures:
        cells = self._table.columns[name]
        if _has_number_type(cells):
            return Figures(_floats(cells), np.zeros(len(cells), bool))
        readings = self._readings_of(name)
        mark = self._mark_of(name)
        fits = readings.fits[mark]
        text = pc.if_else(pa.array(fits), readings.text, None)
        text = pc.replace_substring_regex(text, f"[{_GAPS}{_OTHER_MARK[mark]}]", "")
        values = _floats(pc.replace_substring(text, mark, "."))
        values = np.where(readings.is_percent, values / 100, values)
        return Figures(values, ~(fits | readings.is_missing))

    def _readings_of(self, name: str) -> _Readings:
        if name not in self._readings:
            self._readings[name] = _readings(as_text(self._table.columns[name]))
        return self._readings[name]

    def _mark_of(self, name: str) -> str:
        table, readings = self._table, self._readings_of(name)
        if table.dialect.decimal is not None:
            mark: str = table.dialect.decimal
        elif readings.marks():
            mark = max(_OTHER_MARK, key=lambda mark: readings.fits[mark].sum())
        else:
            has_mark = np.asarray(pc.match_substring_regex(readings.text, "[.,]"))
            if not (is_unclear := has_mark & readings.fits["."]).any():
                return "."
            mark = self._mark_of_others(name, int(is_unclear.argmax()))
        self.marks.add(mark)
        return mark

    def _mark_of_others(self, name: str, unclear: int) -> str:
        table = self._table
        has_commas = pc.any(pc.match_substring(self._readings_of(name).text, ",")).as_py()
        texts = (n for n, cells in table.columns.items() if not _has_number_type(cells))
        numeric = (r for r in map(self._readings_of, texts) if r.is_numeric())
        marks = set().union(*(readings.marks() for readings in numeric))
        if len(marks) == 1:
            return marks.pop()
        if self._usual_mark is not None:
            return self._usual_mark
        if has_commas or table.dialect.separator == ";":
            problem = "where the mark may be a decimal one or group thousands"
            raise table.fault(name, unclear, f'{problem}. Give decimal="." or decimal=","')
        return "."


def _has_number_type(cells: Cells) -> bool:
    checks = pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_boolean
    return any(check(cells.type) for check in checks)


def _floats(cells: Cells) -> np.ndarray:
    return np.asarray(cells.cast(pa.float64(), safe=False).fill_null(np.nan))


def _readings(text: Cells) -> _Readings:
    is_percent, is_missing = np.asarray(pc.ends_with(text, "%")), is_among(text, NO_FIGURE)
    if pc.any(pc.match_substring_regex(text, r"[^-\d.,]")).as_py():
        for pattern, replacement in (
            (r"^\((.*)\)$|^−(.*)", r"-\1\2"),  # accountants' brackets, and the real minus sign
            (_SIGNS, r"\1"),
            ("(?i)^true$", "1"),
            ("(?i)^false$", "0"),
        ):
            text = pc.replace_substring_regex(text, pattern, replacement)
    fits = {m: np.asarray(pc.match_substring_regex(text, _pattern(m))) for m in _OTHER_MARK}
    return _Readings(text, is_percent, is_missing, fits)


def _pattern(mark: str) -> str:
    gap = f"[{_GAPS}{_OTHER_MARK[mark]}]"
    whole = rf"(\d+|[1-9]\d{{0,2}}({gap}\d\d)*({gap}\d{{3}})+)"  # India groups in twos
    return rf"(?i)^[-+]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?|inf|infinity)$"
