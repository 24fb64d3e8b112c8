"""What was learnt of a table's columns, which is enough to encode more rows alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from workbench.base.settings import check_range, from_json

CYCLE_DAYS = 365.2425, 7.0, 1.0
"""A date's place in each of these gives two features: a sine and a cosine."""
_CYCLES, _WAVES = ("year", "week", "day"), ("sine", "cosine")


@dataclass(frozen=True)
class Column:
    name: str
    kind: Literal["number", "category", "date", "text", "pixel"]
    fill: float = 0.0  # what a missing number or date becomes
    marks_missing: bool = False  # whether a last feature tells where that happened
    categories: Sequence[str] = ()  # or the words that a text is searched for
    cycles: int = 0  # how many of CYCLE_DAYS a date uses
    day_first: bool | None = None
    offset: float = 0.0  # is subtracted first, where float32 could not tell the values apart
    unit: Literal["s", "ms", "us", "ns"] | None = None  # of a duration

    def __post_init__(self) -> None:
        check_range("cycles", self.cycles, at_least=0, at_most=len(CYCLE_DAYS))
        object.__setattr__(self, "categories", tuple(map(str, self.categories)))

    @property
    def features(self) -> list[str]:
        """A name for each of the numbers that the network gets of it."""
        if self.kind in ("category", "text"):
            return [f"{self.name}: {category}" for category in self.categories]
        waves = [f"{wave} of {cycle}" for cycle in _CYCLES[: self.cycles] for wave in _WAVES]
        parts = waves + ["missing"] * self.marks_missing
        return [self.name, *(f"{self.name}: {part}" for part in parts)]

    def measured(self) -> list[bool]:
        """For each of its features, whether it is a quantity, which needs scaling."""
        if self.kind in ("category", "text"):
            return [False] * len(self.categories)
        return [True] + [False] * (2 * self.cycles + self.marks_missing)


@dataclass(frozen=True)
class Series:
    """A sample is `context` rows in a row, and its targets are the labels of the next `horizon`."""

    context: int
    horizon: int
    order_by: str | None = None  # the column with the time
    group_by: str | None = None  # the one that tells several series apart

    def __post_init__(self) -> None:
        check_range("context and horizon", min(self.context, self.horizon), at_least=1)


@dataclass(frozen=True)
class Schema:
    """`columns` are in the order of the features. In a `series`, the first is the label's."""

    label: str
    columns: Sequence[Column]
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None  # of its file, unless that was Unicode
    weight: str | None = None  # the column that says how much each row counts
    series: Series | None = None

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Schema":
        columns = tuple(from_json(Column, column) for column in values["columns"])
        if not columns:
            raise ValueError("a table needs columns")
        series = values.get("series") and from_json(Series, values["series"])
        return from_json(cls, {**values, "columns": columns, "series": series})

    @property
    def shape(self) -> tuple[int, ...]:
        """Of one sample, unless it `has_pixels`."""
        features = len(self.measured())
        return (self.series.context, features) if self.series else (features,)

    @property
    def has_pixels(self) -> bool:
        return self.columns[0].kind == "pixel"

    def measured(self) -> list[bool]:
        return [flag for column in self.columns for flag in column.measured()]

    def offsets(self) -> list[float]:
        """For each feature."""
        return [column.offset * flag for column in self.columns for flag in column.measured()]
