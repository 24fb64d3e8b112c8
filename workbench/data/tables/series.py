"""A table whose rows follow each other in time, as windows from which to forecast."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from workbench.base.notes import Caution
from workbench.data.columns import Schema, Series
from workbench.data.dataset import Dataset, Split, check_room
from workbench.data.options import Options
from workbench.data.preprocess.holdout import TEST, TRAIN, VAL, Holdout, parted
from workbench.data.preprocess.precision import blur_notes
from workbench.data.tables.encoding import encode, learn
from workbench.data.tables.kinds import has_id_name, is_numeric
from workbench.data.tables.loading import feature_kinds, schema_of, times_in, uses_in, weights_in
from workbench.data.tables.target import USUAL_NAMES
from workbench.data.tables.values import Values
from workbench.formats.tables.cells import is_plain
from workbench.formats.tables.dates import has_dates
from workbench.formats.tables.table import Table, listed

_LONGEST_USUAL_CONTEXT, _ROWS_PER_CONTEXT = 64, 8
_NAMES_OF_TIME = "year", "quarter", "month", "week", "day", "date", "period", "step", "timestamp"
_UNEVEN = 1.5  # times the usual step, which months and years stay within
_UNUSED = -1  # the part of a window whose targets reach into a later part


class Timeline:
    """Which rows come before and after each. `order` lists them, series by series."""

    def __init__(self, values: Values, label: str, order_by: str | None, group_by: str | None):
        table = self._table = values.table
        if lacking := [
            name for name in (label, order_by, group_by) if name and name not in table.columns
        ]:
            raise ValueError(
                f"it lacks the columns {listed(lacking)}; it has {listed(table.columns)}"
            )
        self.labels = values.figures(label)
        groups = values.categories(group_by).codes if group_by else np.zeros(len(table), np.int64)
        times = times_in(values, order_by) if order_by else np.arange(len(table))
        self.order = np.lexsort((times, groups))
        self.places = np.argsort(self.order)  # of each row, in the order
        self._first, self._end = (
            np.searchsorted(groups[self.order], groups, side) for side in ("left", "right")
        )
        self.times = times if order_by else self.places - self._end  # then all end together
        follows = self.order[self.places[self.order] > self._first[self.order]]
        steps = self.times[follows] - self.times[self.around(follows, -1, 0)[:, 0]]
        if order_by and not steps.all():
            problem = "which an earlier row has too. If there are several series, give group_by"
            raise table.fault(order_by, int(follows[steps.argmin()]), problem)
        self._gaps = follows[steps > _UNEVEN * np.median(steps)] if len(steps) else follows

    @property
    def usual_length(self) -> int:
        return int(np.median(self._end - self._first))

    def around(self, rows: np.ndarray, start: int, stop: int) -> np.ndarray:
        """For each of `rows`, those that lie from `start` up to `stop` steps after it."""
        return np.asarray(self.order[self.places[rows, None] + np.arange(start, stop)])

    def ends(self, context: int, horizon: int = 0) -> np.ndarray:
        """In order, the rows that end a whole window. They, and so many after them, have labels."""
        places = self.places
        has_room = (places - self._first >= context - 1) & (places + horizon < self._end)
        rows = self.order[has_room[self.order]]
        return np.asarray(
            rows[~np.isnan(self.labels[self.around(rows, 0, horizon + 1)]).any(axis=1)]
        )

    def last_known(self) -> np.ndarray:
        """For each row, the latest of its series that has a label, or else the row itself."""
        known = np.where(np.isnan(self.labels[self.order]), -1, np.arange(len(self.order)))
        latest = np.maximum.accumulate(known)[self.places]
        return np.asarray(self.order[np.where(latest >= self._first, latest, self.places)])

    def doubts(self) -> Iterator[Caution]:
        if len(self._gaps):
            yield Caution(
                f"Check the times: {len(self._gaps):,} steps are longer than the usual one, such "
                f"as that to row {self._table.rows[self._gaps[0]]:,}. Each row counts as one step."
            )


def as_series(name: str, table: Table, options: Options, holdout: Holdout | None) -> Dataset:
    """The latest windows validate and test. No target of one part is a target of another."""
    if options.like and options.like.table:
        return _like(name, table, options.like.table)
    values, chosen = Values(table), options.table
    group_by, weight = (
        c if c is None else table.name_of(c) for c in (chosen.group_by, chosen.weight)
    )
    order_by = _time_column(values) if chosen.order_by is None else table.name_of(chosen.order_by)
    roles = {order_by, group_by, weight, *map(table.name_of, chosen.drop)}
    label = _label_column(values, roles) if chosen.label is None else table.name_of(chosen.label)
    if label in roles:
        raise ValueError(f"{label!r} is to be forecast, so it can have no other role")
    line = Timeline(values, label, order_by, group_by)
    usual = min(_LONGEST_USUAL_CONTEXT, max(1, line.usual_length // _ROWS_PER_CONTEXT))
    series = Series(options.context or usual, options.horizon or 1, order_by, group_by)
    ends = _ends(line, series)
    parts = _parts(line.times[line.around(ends, 1, series.horizon + 1)], holdout)
    last_trained = line.times[line.around(ends[parts == TRAIN], 0, series.horizon + 1)].max()

    types = {table.name_of(column): kind for column, kind in chosen.types}
    types = ({group_by: "category"} if group_by else {}) | types
    counter = order_by if order_by and is_numeric(values, order_by) else None
    kinds, notes = feature_kinds(values, set(filter(None, (label, weight, counter))), types, chosen)
    columns = [
        learn(values, n, k, line.times <= last_trained)
        for n, k in ({label: "number"} | kinds).items()
    ]
    columns[0] = replace(columns[0], offset=0.0)  # its values are also the targets
    schema, remarks = schema_of(values, label, columns, weight)
    data = _windows(name, values, replace(schema, series=series), line, ends)
    train, val, test = parted(data.train, parts)
    notes = [
        *table.notes,
        _summary(label, series),
        *blur_notes("targets", line.labels[ends]),
        *notes,
    ]
    notes += [*remarks, *data.notes[len(table.notes) :]]
    uses = uses_in(table, schema) | ({counter: "time"} if counter else {})
    return replace(data, train=train, val=val, test=test, notes=tuple(notes), columns=uses)


def windows_in(
    table: Table, schema: Schema, ends: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The samples that end at those rows, or else at all that can. Also those rows, and notes."""
    assert schema.series is not None
    values, context = Values(table, schema), schema.series.context
    line = Timeline(values, schema.label, schema.series.order_by, schema.series.group_by)
    possible = np.sort(line.ends(context))
    ends = possible if ends is None else ends
    if not len(ends) or not np.isin(ends, possible).all():
        raise ValueError(
            f"a forecast needs the last {context:,} rows of its series, of which the latest has a "
            f"value for {schema.label!r}"
        )
    x, notes = _encoded(values, schema, line, ends)
    return x, ends, notes


def _like(name: str, table: Table, schema: Schema) -> Dataset:
    assert schema.series is not None
    values = Values(table, schema)
    line = Timeline(values, schema.label, schema.series.order_by, schema.series.group_by)
    return _windows(name, values, schema, line, _ends(line, schema.series))


def _windows(
    name: str, values: Values, schema: Schema, line: Timeline, ends: np.ndarray
) -> Dataset:
    assert schema.series is not None
    x, notes = _encoded(values, schema, line, ends)
    targets = line.around(ends, 1, schema.series.horizon + 1)
    y = line.labels[targets if schema.series.horizon > 1 else targets[:, 0]]
    weights = weights_in(values, schema.weight)
    split = Split(x, y, (values.table, ends), None if weights is None else weights[targets[:, 0]])
    return Dataset(
        name, split, None, [], (*values.table.notes, *notes), {}, schema, _task="forecast"
    )


def _encoded(
    values: Values, schema: Schema, line: Timeline, ends: np.ndarray
) -> tuple[np.ndarray, list[str]]:
    features, notes = encode(values, schema)
    features[:, 0] = features[line.last_known(), 0]
    check_room(len(ends), (4, *schema.shape), "give a shorter context, or drop columns")
    gap = f"Missing cells in {schema.label!r}"
    mended = Caution(f"{gap}: {np.isnan(line.labels).sum():,}. They get the value before them.")
    notes = [mended if note.startswith(gap) else note for note in notes]
    return features[line.around(ends, 1 - schema.shape[0], 1)], [*notes, *line.doubts()]


def _ends(line: Timeline, series: Series) -> np.ndarray:
    if not len(ends := line.ends(series.context, series.horizon)):
        raise ValueError(
            f"a series of {line.usual_length:,} rows is too short for a context of "
            f"{series.context:,} and a horizon of {series.horizon:,}"
        )
    return ends


def _parts(times: np.ndarray, holdout: Holdout | None) -> np.ndarray:
    """`times` are those of each window's targets."""
    holdout = holdout or Holdout(0, 0)
    if (holdout.fraction or holdout.test) and len(np.unique(times[:, 0])) < 3:
        raise ValueError("it has too few windows to hold any out. Give a shorter context, or val=0")
    parts = holdout.parts(len(times), lambda own, rows: own.latest(times[rows, 0]))
    for later in (TEST, VAL):
        start = times[parts == later, 0].min(initial=times.max() + 1)
        parts[(parts < later) & (times[:, -1] >= start)] = _UNUSED
    if TRAIN not in parts or (holdout.fraction and VAL not in parts):
        raise ValueError(f"it is too short to be split with a horizon of {times.shape[1]:,}")
    return parts


def _time_column(values: Values) -> str | None:
    table = values.table
    plain = (name for name, cells in table.columns.items() if is_plain(cells[:1000]))
    dates = [name for name in plain if not is_numeric(values, name) and has_dates(table, name)]
    if len(dates) > 1:
        raise ValueError(f"it has dates in {listed(dates)}, so give order_by to say which count")
    if dates:
        return dates[0]
    # Numbers count only if each differs from the last in the same way, unlike the months of years.
    for name in (name for name in table.columns if name.lower() in _NAMES_OF_TIME):
        if is_plain(table.columns[name]) and is_numeric(values, name):
            steps = np.diff(values.figures(name))
            if len(table.columns) > 1 and ((steps > 0).all() or (steps < 0).all()):
                return name
    return None


def _label_column(values: Values, roles: set[str | None]) -> str:
    table = values.table
    names = (name for name in table.columns if name not in roles and not has_id_name(name))
    numeric = [name for name in names if is_plain(table.columns[name]) and is_numeric(values, name)]
    if not numeric:
        raise ValueError(f"it has no numbers to forecast. Its columns: {listed(table.columns)}")
    return next((name for name in numeric if name.lower() in USUAL_NAMES), numeric[-1])


def _summary(label: str, series: Series) -> str:
    order = f"by {series.order_by!r}" if series.order_by else "as they stand"
    ahead = "one" if series.horizon == 1 else f"{series.horizon:,}"
    return (
        f"The label is {label!r}. With the rows in order {order}, the last {series.context:,} "
        f"forecast the next {ahead}."
    )
