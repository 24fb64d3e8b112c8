"""Samples with any number of tags: rows of 0 and 1, lists of names, or cells such as "a; b"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from workbench.base.notes import Caution, some
from workbench.data.dataset import Dataset, Split, Wording
from workbench.data.forms.features import with_features
from workbench.data.options import Options
from workbench.data.preprocess.alignment import aligned, indexed
from workbench.data.preprocess.holdout import Holdout
from workbench.data.preprocess.spellings import spelling_doubts
from workbench.data.sources.opening import Tabular, is_frame, is_path, open_source

MOST_TAGS = 5000

Tagged = tuple[np.ndarray, tuple[str, ...]]
"""A row of 0 and 1 for each sample, and the names of the columns."""

_SEPARATORS = re.compile(r"[;,|\n]")
_YES_OR_NO = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y", "x"), 1),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "no", "n", ""), 0),
}


def open_tags(source: Any, options: Options) -> Dataset | Tabular:
    if isinstance(source, tuple | list) and len(source) == 2:
        y, notes = aligned(source[1], indexed(source[0]), "the labels")
        rows, names = tagged = _from_labels(y)
        if is_frame(source[0]) and isinstance(found := open_source(source[0], options), Tabular):
            return replace(found, notes=notes, reader=partial(_from_table, tagged=tagged))
        data = open_source((source[0], np.zeros(len(rows))), options)
        assert isinstance(data, Dataset)
        data = replace(data, train=_tagged(data.train, rows, names), notes=(*notes, *data.notes))
        return _checked(data, options)
    may_name_tags = is_path(source) and not str(source).lower().endswith(".npz")
    data = open_source(source, replace(options, regression=not may_name_tags))
    if isinstance(data, Tabular):
        return replace(data, reader=_from_table)
    if data._bound_task.class_axis is not None:
        return _checked(_classes_that_occur(data), options)
    if data.classes:
        rows, names = _from_names(data.classes)
        return _checked(data._each(lambda s: _tagged(s, rows[s.labels], names)), options)
    return _checked(data._each(lambda s: _tagged(s, *_from_labels(s.labels))), options)


def with_tags(data: Dataset, tags: Sequence[str]) -> Dataset:
    """`data` with a column for each of a model's `tags`. Those that have no names go by order."""
    own = data.tags
    if own == list(tags):
        return data
    if len(own) == len(tags) and _numbered(len(own)) in (tuple(own), tuple(tags)):
        return data._each(lambda split: _tagged(split, split.labels, tags))
    if unknown := [name for name in own if name not in tags]:
        raise ValueError(f"The tag {unknown[0]!r} is not one of the model's {some(tags)}")
    moves = np.equal.outer(np.array(own, object), np.array(tags, object)).astype(np.float32)
    return data._each(lambda split: _tagged(split, split.labels @ moves, tags))


def _from_table(
    name: str, table: Any, options: Options, holdout: Holdout | None, tagged: Tagged | None = None
) -> Dataset:
    labels = [] if tagged else _label_columns(table, options)
    rows, names = tagged or _from_columns(table, labels)
    if len(rows) != len(table):
        raise ValueError(f"there are {len(table):,} rows but {len(rows):,} labels")
    data = with_features(
        name, table, options, holdout, labels, lambda split, own: _tagged(split, rows[own], names)
    )
    return _checked(data, options)


def _label_columns(table: Any, options: Options) -> list[str]:
    from workbench.data.tables.target import usual_label

    if (like := options.like) and like.table:
        has_each = all(map(table.find, like.tags))
        return list(map(table.name_of, like.tags if has_each else [like.table.label]))
    if options.tag_columns:
        return list(map(table.name_of, options.tag_columns))
    if options.table.label is not None:
        return [table.name_of(options.table.label)]
    return [table.find("tags") or usual_label(table)]


def _from_columns(table: Any, names: list[str]) -> Tagged:
    columns = {name: table.columns[name].to_pylist() for name in names}
    if len(names) == 1:
        return _from_names(columns[names[0]])
    rows = np.zeros((len(table), len(names)), np.float32)
    for column, (name, cells) in enumerate(columns.items()):
        for row, cell in enumerate(cells):
            if (text := "" if cell is None else str(cell).strip().lower()) not in _YES_OR_NO:
                raise table.fault(name, row, "but a tag's column needs 0 or 1, or yes or no")
            rows[row, column] = _YES_OR_NO[text]
    return rows, tuple(names)


def _from_labels(y: Any) -> Tagged:
    if not hasattr(y, "shape") or y.ndim == 1:
        y = list(y)
        is_ragged = len({len(own) if isinstance(own, list | tuple) else 0 for own in y}) > 1
        if is_ragged or np.asarray(y).dtype.kind in "OU":
            return _from_names(y)
    rows = np.asarray(y, np.float32)
    if rows.ndim != 2:
        raise ValueError(
            "Multi-label data needs for each sample a row of 0 and 1, or a list of tags, but the "
            f"labels have shape {rows.shape}"
        )
    if (is_wrong := (rows != 0) & (rows != 1)).any():
        row, column = np.argwhere(is_wrong)[0]
        raise ValueError(f"A tag must be 0 or 1, but row {row:,} has {rows[row, column]:g}")
    return rows, tuple(map(str, y.columns)) if hasattr(y, "columns") else _numbered(rows.shape[1])


def _from_names(cells: Sequence[Any]) -> Tagged:
    each = list(map(_names_in, cells))
    names = sorted(set().union(*each), key=lambda n: (int(n) if n.isdecimal() else 0, n))
    if len(names) > MOST_TAGS:
        raise ValueError(f"There are {len(names):,} different tags; the limit is {MOST_TAGS:,}")
    places, rows = {n: i for i, n in enumerate(names)}, np.zeros((len(each), len(names)), "f")
    for row, own in zip(rows, each, strict=True):
        row[[places[name] for name in own]] = 1
    return rows, tuple(names)


def _names_in(cell: Any) -> set[str]:
    """The text of a Python list, as pandas writes one to a file, counts as that list."""
    if isinstance(cell, str):
        is_list = cell.strip().startswith("[")
        cell = [part.strip(" []'\"" if is_list else None) for part in _SEPARATORS.split(cell)]
    elif not hasattr(cell, "__iter__"):
        cell = [] if str(cell) in ("None", "nan", "<NA>") else [cell]
    return set(map(str, cell)) - {""}


def _classes_that_occur(data: Dataset) -> Dataset:
    """In each mask. One that is in all of them, such as the background, tells nothing."""

    def occurring(split: Split) -> np.ndarray:
        counts = [np.bincount(mask.ravel(), minlength=len(data.classes)) for mask in split.labels]
        return np.array(counts) > 0

    is_kept = ~occurring(data.train).all(axis=0)
    names = [data.classes[place] for place in np.flatnonzero(is_kept)]
    return data._each(lambda split: _tagged(split, occurring(split)[:, is_kept], names))


def _tagged(split: Split, rows: np.ndarray, names: Sequence[str]) -> Split:
    return split._with(y=rows.astype(np.float32))._told(Wording(tags=tuple(names)))


def _numbered(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def _checked(data: Dataset, options: Options) -> Dataset:
    notes = () if options.like else tuple(map(Caution, _doubts(data)))
    return replace(data, classes=[], notes=(*data.notes, *notes), _task=options.task)


def _doubts(data: Dataset) -> Iterator[str]:
    rows = data.train.labels
    if not rows.any():
        raise ValueError("No training sample has any tag")
    yield from spelling_doubts("the tags", data.tags)
    if (rows.sum(axis=1) == 1).all():
        yield "Check the labels: each sample has just one tag. Within a cell, ; , or | parts them."
    if unused := [repr(data.tags[place]) for place in np.flatnonzero(~rows.any(axis=0))]:
        yield f"Check the tags that no training sample has: {some(unused)}."
