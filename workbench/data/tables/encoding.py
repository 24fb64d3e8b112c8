"""From cells to features. What that needs is learnt from the training rows alone."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from workbench.backend.limits import free_memory
from workbench.base.notes import Caution
from workbench.data.columns import CYCLE_DAYS, Column, Schema
from workbench.data.preprocess.precision import is_blurred
from workbench.data.preprocess.spellings import respelt
from workbench.data.tables.kinds import MOST_CATEGORIES
from workbench.data.tables.pixels import as_images
from workbench.data.tables.values import Values
from workbench.data.tables.words import fill_words, learn_words
from workbench.formats.tables.table import listed

_FEWEST_MISSING_TO_MARK = 10


def learn(values: Values, name: str, kind: str, is_training: np.ndarray) -> Column:
    if kind == "text":
        return learn_words(values.table, name, np.flatnonzero(is_training))
    if kind == "category":
        texts = values.categories(name)
        counts = np.bincount(texts.codes[is_training], minlength=len(texts.distinct))
        commonest = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
        known = [texts.distinct[code] for code in sorted(commonest) if counts[code]]
        return Column(name, "category", categories=known)
    figures = values.figures(name, kind)[is_training]
    present = figures[~np.isnan(figures)]
    offset = float(np.median(present)) if len(present) and is_blurred(present) else 0.0
    fill = offset + float(np.median((present - offset).astype(np.float32)) if len(present) else 0)
    marks_missing = len(figures) - len(present) >= _FEWEST_MISSING_TO_MARK
    if kind == "number":
        return Column(name, "number", fill, marks_missing, offset=offset, unit=_unit(values, name))
    cycles = len(CYCLE_DAYS) - int((present % 1 == 0).all())  # the last is for times of day
    return Column(name, "date", fill, marks_missing, (), cycles, values.day_first[name], offset)


def encode(values: Values, schema: Schema) -> tuple[np.ndarray, list[str]]:
    """The samples, and notes on cells that were missing or unknown. Columns go by name."""
    table = values.table
    if schema.has_pixels:
        return as_images(values, schema), []
    if missing := [c.name for c in schema.columns if c.name not in table.columns]:
        raise ValueError(f"it lacks the columns {listed(missing)}; it has {listed(table.columns)}")
    widths = [len(column.measured()) for column in schema.columns]
    if 4 * len(table) * sum(widths) > free_memory() / 2:
        raise MemoryError(f"{len(table):,} rows of {sum(widths):,} features do not fit in memory")
    x = np.zeros((len(table), sum(widths)), np.float32)
    notes: list[str] = []
    for column, part in zip(schema.columns, np.split(x, np.cumsum(widths), 1), strict=False):
        if column.kind == "text":
            gaps = fill_words(part, table, column)
        elif column.kind == "category":
            gaps = _fill_categories(part, values, column)
        else:
            gaps = _fill_figures(part, values, column)
        notes += map(Caution, gaps)
    return x, notes


def _fill_categories(features: np.ndarray, values: Values, column: Column) -> Iterator[str]:
    texts = values.categories(column.name)
    places = {name: place for place, name in enumerate(column.categories)}
    names = respelt(texts.distinct, places)
    chosen = texts.for_each_row([places.get(name, -1) for name in names])
    rows = np.flatnonzero(chosen >= 0)
    features[rows, chosen[rows]] = 1
    if "" in names and "" in places:
        is_blank = texts.codes == names.index("")
        yield _gap_note(column, is_blank, "They count as a category of their own.")
    if len(rows) < len(chosen):
        example = next(name for name in names if name not in places)
        yield (
            f"Rows whose {column.name!r} is none of its {len(places)} known categories: "
            f"{len(chosen) - len(rows):,}, such as {example[:60]!r}. Those cells are ignored."
        )


def _fill_figures(features: np.ndarray, values: Values, column: Column) -> Iterator[str]:
    figures = values.figures(column.name, column.kind)
    if column.unit and (unit := _unit(values, column.name)):
        figures = figures * (np.timedelta64(1, unit) / np.timedelta64(1, column.unit))
    is_missing = np.isnan(figures)
    figures = np.where(is_missing, column.fill, figures)
    features[:, 0] = figures - column.offset
    for i, days in enumerate(CYCLE_DAYS[: column.cycles]):
        angles = 2 * np.pi * figures / days
        features[:, 1 + 2 * i], features[:, 2 + 2 * i] = np.sin(angles), np.cos(angles)
    if column.marks_missing:
        features[:, -1] = is_missing
    if is_missing.any():
        yield _gap_note(column, is_missing, "They get the training median.")


def _gap_note(column: Column, is_missing: np.ndarray, outcome: str) -> str:
    note = f"Missing cells in {column.name!r}: {is_missing.sum():,}. {outcome}"
    # CSV keeps only the first of merged cells, and calamine cannot tell those of .ods files.
    may_be_merged = not is_missing[0] and is_missing.mean() > 0.5
    return note + " If they were merged cells, fill them in, or use .xlsx." * bool(may_be_merged)


def _unit(values: Values, name: str) -> Any:
    """That of a duration, which pandas chooses for each column anew."""
    kind = values.table.columns[name].type
    return kind.unit if pa.types.is_duration(kind) else None
