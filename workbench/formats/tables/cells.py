"""A column as text, and which of its cells are missing."""

import re
import unicodedata
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from workbench.formats.tables.table import Cells

MISSING = frozenset(("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "?", "\\n"))
"""In lower case."""

NO_FIGURE = MISSING | {"none", "-", "--", "–", "—", "."}
"""What else stands for a missing number or date, but may well be the name of a category."""

_WHOLE_NUMBER = re.compile(r"(-?)(0*)(\d+?)(?:\.0+)?")


class Texts(NamedTuple):
    """Cell i is `distinct[codes[i]]`."""

    distinct: list[str]
    codes: np.ndarray

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.distinct))

    def for_each_row(self, values: object) -> np.ndarray:
        """From one value for each distinct text, one for each cell."""
        return np.take(np.asarray(values), self.codes)


def is_plain(cells: Cells) -> bool:
    """Whether each cell is one value that can be written as text, unlike a list or a blob."""
    try:
        cells.cast(pa.string())
    except pa.ArrowException:
        return False
    return True


def value_type(cells: Cells) -> Any:
    """Their Arrow type, also where they are stored as categories."""
    return cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type


def has_text(cells: Cells) -> bool:
    return value_type(cells) in (pa.string(), pa.large_string())


def as_text(cells: Cells) -> Cells:
    return pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")


def is_among(text: Cells, words: frozenset[str]) -> np.ndarray:
    return np.asarray(pc.is_in(pc.utf8_lower(text), pa.array(sorted(words))))


def distinct_texts(cells: Cells) -> Texts:
    encoded = pa.chunked_array(as_text(cells)).combine_chunks().dictionary_encode()
    return Texts(encoded.dictionary.to_pylist(), np.asarray(encoded.indices))


def categories(cells: Cells, missing: frozenset[str] = MISSING, keeps_zeros: bool = True) -> Texts:
    """Spellings that depend on the form of the file are made one: 7 and 7.0, TRUE and true, or
    an accent within its letter and after it. A missing cell is ""."""

    def usual(text: str) -> str:
        if (lower := text.lower()) in missing:
            return ""
        if lower in ("true", "false"):
            return lower.title()
        if whole := _WHOLE_NUMBER.fullmatch(text):
            return whole[1] + whole[2] * keeps_zeros + whole[3]
        return unicodedata.normalize("NFC", text)

    texts = distinct_texts(cells)
    spelled = list(map(usual, texts.distinct))
    places = {name: place for place, name in enumerate(sorted(set(spelled)))}
    return Texts(list(places), texts.for_each_row([places[name] for name in spelled]))
