"""A column's cells as the values of its kind."""

import numpy as np
import pyarrow.compute as pc

from workbench.data.columns import Schema
from workbench.data.preprocess.spellings import without_zeros
from workbench.formats.tables.cells import (
    MISSING,
    NO_FIGURE,
    Texts,
    as_text,
    categories,
    has_text,
    is_among,
)
from workbench.formats.tables.dates import read_dates
from workbench.formats.tables.numbers import NumberReader
from workbench.formats.tables.table import Table

_PADDED = r"^0\d+$"
_LARGEST = float(np.finfo(np.float32).max)


class Values:
    """Reads each column once. Where this table's spelling is unclear, `schema` says how the
    training table's was."""

    def __init__(self, table: Table, schema: Schema | None = None) -> None:
        self.table = table
        self.number_reader = NumberReader(table, schema.decimal if schema else None)
        self.day_first = (
            {column.name: column.day_first for column in schema.columns} if schema else {}
        )
        self._figures: dict[tuple[str, str], np.ndarray] = {}
        self._categories: dict[tuple[str, frozenset[str]], Texts] = {}

    def figures(self, name: str, kind: str = "number") -> np.ndarray:
        """Numbers, or dates as days. Missing ones are NaN."""
        if (name, kind) not in self._figures:
            self._figures[name, kind] = self.read_figures(name, kind)
        return self._figures[name, kind]

    def read_figures(self, name: str, kind: str = "number") -> np.ndarray:
        """Like `figures`, for a column that is needed only once."""
        if kind == "date":
            read, self.day_first[name] = read_dates(self.table, name, self.day_first.get(name))
        else:
            read = self.number_reader.read(name)
        if read.is_other.any():
            raise self.table.fault(name, int(read.is_other.argmax()), f"which is not a {kind}")
        if (is_huge := abs(read.values) > _LARGEST).any():
            raise self.table.fault(name, int(is_huge.argmax()), "which is not finite in float32")
        return read.values

    def categories(self, name: str, missing: frozenset[str] = MISSING) -> Texts:
        if (name, missing) not in self._categories:
            cells, keeps_zeros = self.table.columns[name], not self.table.dialect.as_is
            self._categories[name, missing] = categories(cells, missing, keeps_zeros)
        return self._categories[name, missing]

    def code_in(self, name: str) -> str | None:
        """An example, if the column has whole numbers whose leading zeros seem to matter. Those
        of an hour or a month do not."""
        cells = self.table.columns[name]
        if not (
            has_text(cells) and pc.any(pc.match_substring_regex(as_text(cells), _PADDED)).as_py()
        ):
            return None
        codes = [code for code in self.categories(name, NO_FIGURE).distinct if code]
        have_twins = len(set(map(without_zeros, codes))) < len(codes)
        padded = (c for c in codes if c != without_zeros(c) and (len(c) > 2 or have_twins))
        return next(padded, None) if all(map(str.isdecimal, codes)) else None

    def is_blank(self, name: str) -> bool:
        return bool(is_among(as_text(self.table.columns[name]), NO_FIGURE).all())
