"""A table as it was read, before its cells are given a meaning."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.formats.dialect import Dialect

Cells = Any
"""One column, as a pyarrow array."""

_NAMES_LISTED = 30


class BadCell(ValueError):
    """Its message names the row and the column."""


@dataclass(frozen=True, eq=False)
class Table:
    """`rows` has each row's number in its file, for messages. `has_types` is false where the file
    has nothing but text."""

    columns: dict[str, Cells]
    rows: np.ndarray
    dialect: Dialect
    notes: tuple[str, ...] = ()
    has_types: bool = False
    index: tuple[str, ...] = ()  # the columns that were a DataFrame's index, and stand last
    has_labels_added: bool = False  # as its last column, whose name is therefore made up

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, is_kept: np.ndarray) -> "Table":
        return self if is_kept.all() else self.take(np.flatnonzero(is_kept))

    def take(self, positions: np.ndarray) -> "Table":
        indices = pa.array(positions)
        columns = {name: cells.take(indices) for name, cells in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[positions])

    def find(self, name: object) -> str | None:
        """The column of that name, if there is one. Case counts only in a tie."""
        text = tidy_name(name)
        alike = [own for own in self.columns if own.casefold() == text.casefold()]
        return text if text in alike else alike[0] if len(alike) == 1 else None

    def name_of(self, choice: str | int) -> str:
        """The column meant by a name, or by a position from 0. A whole number is a name only if
        there is no such position."""
        names, text = list(self.columns), tidy_name(choice)
        is_position = text.removeprefix("-").isdecimal() and -len(names) <= int(text) < len(names)
        if (isinstance(choice, str) or not is_position) and (found := self.find(text)):
            return found
        if is_position:
            return names[int(text)]
        raise ValueError(f"it has no column {choice!r}. Its columns: {listed(names)}")

    def texts(self, name: str) -> list[str]:
        """Each cell as its file has it. One with a type is written as Python writes it."""
        return ["" if cell is None else str(cell) for cell in self.columns[name].to_pylist()]

    def fault(self, name: str, position: int, problem: str) -> "BadCell":
        # Arrow's dates go beyond those of Python, so Arrow writes the text.
        value = str(self.columns[name].slice(int(position), 1).cast(pa.string())[0].as_py())
        return BadCell(
            f"row {self.rows[position]:,} has {value[:60]!r} in column {name!r}, {problem}"
        )


def tidy_name(name: object) -> str:
    return unicodedata.normalize("NFC", " ".join(str(name).split()))


def column_names(heading: Iterable[object]) -> list[str]:
    """Blank ones are named by their position, and repeated ones are numbered."""
    names: dict[str, None] = {}
    repeats: Counter[str] = Counter()
    for position, cell in enumerate(heading):
        name = stem = tidy_name(cell) or f"column {position}"
        while name in names:
            repeats[stem] += 1
            name = f"{stem} ({repeats[stem] + 1})"
        names[name] = None
    return list(names)


def listed(names: Iterable[str]) -> str:
    names = list(names)
    more = f" and {len(names) - _NAMES_LISTED:,} more" if len(names) > _NAMES_LISTED else ""
    return ", ".join(map(repr, names[:_NAMES_LISTED])) + more
