"""A column's cells as the values of its kind."""

import numpy as np

from workbench.data.columns import Schema
from workbench.formats.tables.cells import NO_FIGURE, Texts, as_text, categories, is_among
from workbench.formats.tables.dates import read_dates
from workbench.formats.tables.numbers import NumberReader
from workbench.formats.tables.table import Table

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
        self._categories: dict[str, Texts] = {}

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

    def categories(self, name: str) -> Texts:
        if name not in self._categories:
            self._categories[name] = categories(self.table.columns[name])
        return self._categories[name]

    def is_blank(self, name: str) -> bool:
        return bool(is_among(as_text(self.table.columns[name]), NO_FIGURE).all())
