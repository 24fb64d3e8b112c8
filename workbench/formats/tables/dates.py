"""Dates and times, as days since 1970."""

import contextlib
import datetime
import itertools
import re

import numpy as np

from workbench.formats.tables.cells import NO_FIGURE, Texts, distinct_texts
from workbench.formats.tables.numbers import Figures
from workbench.formats.tables.table import Table

_TIME = (
    r"(?:,?[ T]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[AP]M)? ?(?:Z|UTC|(?P<sign>[-+])(?P<ahead>\d\d):?(?P<ahead_minutes>\d\d)?)?)?"
)
_YEAR, _MONTH_NAME = r"(?P<year>\d{4}|\d\d)", r"(?P<month>[a-z]{3,9})\.?"
_FORMS = [
    re.compile(date + _TIME, re.IGNORECASE | re.ASCII)
    for date in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",
        rf"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?{_YEAR}",
        rf"(?P<first>\d\d?)([-/])(?P<other>\d\d?)\2{_YEAR}",
        rf"(?P<day>\d\d?)[-. ]+{_MONTH_NAME}[-, ]+{_YEAR}",
        rf"{_MONTH_NAME} (?P<day>\d\d?),? {_YEAR}",
    )
]
_WHOLE_YEAR, _MONTH_NUMBER = r"(?P<year>(?:1[6-9]|2[01])\d\d)", r"(?P<month>0?[1-9]|1[0-2])"
_PERIOD_FORMS = [
    re.compile(period, re.IGNORECASE | re.ASCII)
    for period in (
        rf"{_WHOLE_YEAR}[-/M]{_MONTH_NUMBER}",
        rf"{_MONTH_NUMBER}[-/]{_WHOLE_YEAR}",
        rf"{_MONTH_NAME}(?:-|[ /](?=\d{{4}})){_YEAR}",
        rf"{_WHOLE_YEAR}[- ]{_MONTH_NAME}",
        rf"{_WHOLE_YEAR}[- ]?Q(?P<quarter>[1-4])",
        rf"Q(?P<quarter>[1-4])[- /]{_WHOLE_YEAR}",
    )
]
_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    name[:length]: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for length in (3, 4, None)
}
_FIRST_MOMENT = dict.fromkeys(re.compile(_TIME).groupindex, "") | {"day": "1"}
_EPOCH = datetime.datetime(1970, 1, 1)
_LAST_YEAR_OF_THIS_CENTURY = 68  # as POSIX reads two digits
_SAMPLE = 200

Parts = dict[str, str]


def has_dates(table: Table, name: str) -> bool:
    """Whether most of the column's first texts look like days. Months and quarters look like
    other things, such as the season 2011-12, so of those all must be valid."""
    texts = distinct_texts(table.columns[name]).distinct
    present = (text for text in texts if text.lower() not in NO_FIGURE)
    first = list(itertools.islice(present, _SAMPLE))
    if sum(_match(text, _FORMS) is not None for text in first) > len(first) / 2:
        return True
    everything = itertools.chain(first, present)
    return bool(first) and not any(np.isnan(_days(_parts(text), None)) for text in everything)


def read_dates(table: Table, name: str, usual: bool | None = None) -> tuple[Figures, bool | None]:
    """Also tells whether the day came first in dates such as 01/02/2024, if there were any.
    `usual` decides that where the column does not show it."""
    texts = distinct_texts(table.columns[name])
    parts = list(map(_parts, texts.distinct))
    day_first = _is_day_first(table, name, texts, parts, usual)
    values = texts.for_each_row([_days(found, day_first) for found in parts])
    is_missing = texts.for_each_row([text.lower() in NO_FIGURE for text in texts.distinct])
    return Figures(values, np.isnan(values) & ~is_missing), day_first


def _parts(text: str) -> Parts | None:
    """A month or a quarter stands for its first day."""
    if (parts := _match(text, _FORMS)) or not (period := _match(text, _PERIOD_FORMS)):
        return parts
    month = period.get("month") or 3 * int(period["quarter"]) - 2
    return _FIRST_MOMENT | {"year": period["year"], "month": str(month)}


def _match(text: str, forms: list[re.Pattern[str]]) -> Parts | None:
    matches = (form.fullmatch(text) for form in forms)
    return next((match.groupdict("") for match in matches if match), None)


def _is_day_first(
    table: Table, name: str, texts: Texts, parts: list[Parts | None], usual: bool | None
) -> bool | None:
    pairs = {
        i: (int(p["first"]), int(p["other"])) for i, p in enumerate(parts) if p and "first" in p
    }
    if not pairs or table.dialect.day_first is not None:
        return table.dialect.day_first
    firsts, others = (np.array(list(pairs.values())) > 12).sum(axis=0)
    if firsts or others:
        return bool(firsts >= others)
    unclear = next((i for i, (first, other) in pairs.items() if first != other), None)
    if usual is None and unclear is not None:
        problem = "where the day or the month may come first. Give day_first=True or False"
        raise table.fault(name, int((texts.codes == unclear).argmax()), problem)
    return usual


def _days(parts: Parts | None, day_first: bool | None) -> float:
    """NaN for what is no date. Times with a zone are taken in UTC."""
    if parts is None:
        return np.nan
    if "first" in parts:
        order = ("day", "month") if day_first else ("month", "day")
        parts = parts | dict(zip(order, (parts["first"], parts["other"]), strict=True))
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        year += 2000 if year <= _LAST_YEAR_OF_THIS_CENTURY else 1900
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].upper() == "PM")
    with contextlib.suppress(ValueError):
        month = _MONTHS.get(parts["month"].lower()) or int(parts["month"])
        moment = datetime.datetime(year, month, int(parts["day"]), hour, int(parts["minute"] or 0))
        ahead = 3600 * int(parts["ahead"] or 0) + 60 * int(parts["ahead_minutes"] or 0)
        seconds = float(parts["second"] or 0) + (ahead if parts["sign"] == "-" else -ahead)
        return ((moment - _EPOCH).total_seconds() + seconds) / 86400
    return np.nan
