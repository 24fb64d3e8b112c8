"""From cells to features. What that needs is learnt from the training rows alone."""

import numpy as np

from workbench.backend.limits import free_memory
from workbench.data.columns import CYCLE_DAYS, Column, Schema
from workbench.data.tables.kinds import MOST_CATEGORIES
from workbench.data.tables.pixels import as_images
from workbench.data.tables.values import Values
from workbench.formats.tables.table import listed

_FEWEST_MISSING_TO_MARK = 10


def learn(values: Values, name: str, kind: str, is_training: np.ndarray) -> Column:
    if kind == "category":
        texts = values.categories(name)
        counts = np.bincount(texts.codes[is_training], minlength=len(texts.distinct))
        commonest = np.argsort(-counts, kind="stable")[:MOST_CATEGORIES]
        known = [texts.distinct[code] for code in sorted(commonest) if counts[code]]
        return Column(name, "category", categories=known)
    figures = values.figures(name, kind)[is_training]
    present = figures[~np.isnan(figures)]
    fill = float(np.median(present.astype(np.float32))) if len(present) else 0.0
    marks_missing = len(figures) - len(present) >= _FEWEST_MISSING_TO_MARK
    if kind == "number":
        return Column(name, "number", fill, marks_missing)
    cycles = len(CYCLE_DAYS) - int((present % 1 == 0).all())  # the last is for times of day
    return Column(name, "date", fill, marks_missing, (), cycles, values.day_first[name])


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
    notes = []
    for column, part in zip(schema.columns, np.split(x, np.cumsum(widths), 1), strict=False):
        fill_in = _fill_categories if column.kind == "category" else _fill_figures
        notes += fill_in(part, values, column)
    return x, notes


def _fill_categories(features: np.ndarray, values: Values, column: Column) -> list[str]:
    texts = values.categories(column.name)
    places = {name: place for place, name in enumerate(column.categories)}
    chosen = texts.spread([places.get(name, -1) for name in texts.distinct])
    rows = np.flatnonzero(chosen >= 0)
    features[rows, chosen[rows]] = 1
    if len(rows) == len(chosen):
        return []
    example = next(name for name in texts.distinct if name not in places)
    return [
        f"Rows whose {column.name!r} is none of its {len(places)} known categories, and sets no "
        f"feature: {len(chosen) - len(rows):,}, such as {example[:60]!r}."
    ]


def _fill_figures(features: np.ndarray, values: Values, column: Column) -> list[str]:
    figures = values.figures(column.name, column.kind)
    is_missing = np.isnan(figures)
    features[:, 0] = figures = np.where(is_missing, column.fill, figures)
    for i, days in enumerate(CYCLE_DAYS[: column.cycles]):
        angles = 2 * np.pi * figures / days
        features[:, 1 + 2 * i], features[:, 2 + 2 * i] = np.sin(angles), np.cos(angles)
    if column.marks_missing:
        features[:, -1] = is_missing
    note = f"Missing cells in {column.name!r}: {is_missing.sum():,}. They get the training median."
    return [note] if is_missing.any() else []
