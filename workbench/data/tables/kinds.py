"""Deciding what each column is, and which are better left out."""

import math
import re

import numpy as np
import pyarrow as pa

from workbench.data.tables.values import Values
from workbench.data.tables.words import holds_prose
from workbench.formats.images import has_photo_suffix
from workbench.formats.tables.cells import is_plain
from workbench.formats.tables.dates import has_dates

MOST_CATEGORIES = 100

_ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?(id|uuid|guid)|index|idx|row([ _]?(number|num|no|id))?|#|unnamed: \d+)"
    r"|.*[a-z](Id|ID)"
)
_FEWEST_FOR_FREE_TEXT, _FEWEST_FOR_COUNTER, _FEWEST_FOR_SERIAL = 10, 20, 100
_SMALLEST_SERIAL = 100_000
_SERIAL_DAYS = np.arange(36526, 51136)  # 2000 to 2039, as spreadsheets count


class LeftOut(Exception):
    """Its message is the reason."""


class FreeText(LeftOut):
    """It would add up to a thousand features, which no network gets unasked."""


def has_id_name(name: str) -> bool:
    return _ID_NAME.fullmatch(name) is not None


def kind_of(values: Values, name: str) -> str:
    """One of "number", "date" and "category". Raises `LeftOut` for a column of no use."""
    cells = values.table.columns[name]
    if not is_plain(cells[:1000]):
        raise LeftOut(f"its cells are of the type {cells.type}")
    if cells.null_count == len(cells) or (pa.types.is_string(cells.type) and values.is_blank(name)):
        raise LeftOut("it is empty")
    if has_id_name(name):
        counts = values.categories(name).counts()
        if len(counts) > min(MOST_CATEGORIES, len(cells) / 2):
            raise LeftOut("it looks like an ID")
        return "category"
    if is_numeric(values, name):
        if _counts_rows(values, name):
            raise LeftOut("it looks like an ID")
        return "category" if holds_codes(values, name, MOST_CATEGORIES) else "number"
    if has_dates(values.table, name):
        return "date"
    texts = values.categories(name)
    counts = texts.counts()[[text != "" for text in texts.distinct]]
    if len(counts) >= _FEWEST_FOR_FREE_TEXT and len(counts) > counts.sum() / 2:
        if has_photo_suffix(texts.distinct[-1]):
            raise LeftOut("it names photos. To learn from those, give the folder that holds both")
        if holds_prose(values.table, name):
            raise FreeText("it is free text. To learn from its words, give free_text=True")
        raise LeftOut("most of its texts differ, as IDs or free text do")
    return "category"


def doubt_about(values: Values, name: str, kind: str) -> str | None:
    """Where `kind_of` had to choose."""
    if code := values.code_in(name):
        return f"{code!r} is taken for a {kind}. types= can say if it is a number or a category"
    if kind == "number" and not values.table.has_types:
        numbers = values.figures(name)
        numbers = numbers[~np.isnan(numbers)]
        if len(numbers) >= _FEWEST_FOR_COUNTER and np.isin(numbers, _SERIAL_DAYS).all():
            return f"{numbers[0]:.0f} is taken for a number, but may be a spreadsheet's date"
    return None


def is_numeric(values: Values, name: str) -> bool:
    is_declared_category = pa.types.is_dictionary(values.table.columns[name].type)
    return not is_declared_category and values.number_reader.is_numeric(name)


def holds_codes(values: Values, name: str, most: float = math.inf) -> bool:
    """Numbers with leading zeros, which recur as categories do."""
    if values.code_in(name) is None:
        return False
    return len(values.categories(name).distinct) <= min(most, len(values.table) / 2)


def _counts_rows(values: Values, name: str) -> bool:
    """Whole numbers that all differ: counting the rows in the first column, filling a range, or
    all large and close together."""
    numbers, names = values.figures(name), list(values.table.columns)
    if len(names) <= 2 or (numbers != numbers.round()).any():
        return False
    if len(numbers) < 2 or len(np.unique(numbers)) < len(numbers):
        return False
    least, most = int(numbers.min()), int(numbers.max())
    if name == names[0] == "column 0" and names[1] != "column 1":
        return True  # pandas's index, which has gaps once rows were picked
    if name == names[0] and least in (0, 1) and (np.diff(numbers) == 1).all():
        return len(numbers) >= _FEWEST_FOR_COUNTER
    is_serial = least >= _SMALLEST_SERIAL and most < 1.5 * least
    return len(numbers) >= _FEWEST_FOR_SERIAL and (most - least < 1.1 * len(numbers) or is_serial)
