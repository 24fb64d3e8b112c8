"""A table's features, for a task whose targets are not one of its columns."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.data.dataset import Dataset, Split
from workbench.data.options import Options
from workbench.data.preprocess.holdout import Holdout


def with_features(
    name: str,
    table: Any,
    options: Options,
    holdout: Holdout | None,
    labels: Collection[str],
    finish: Callable[[Split, np.ndarray], Split],
) -> Dataset:
    """All columns but `labels` give features. `finish` gets each split with its rows in `table`,
    and gives it its targets."""
    from workbench.data.tables.encoding import encode
    from workbench.data.tables.loading import as_dataset, weights_in
    from workbench.data.tables.reading import with_labels
    from workbench.data.tables.values import Values

    if options.like and (schema := options.like.table):
        x, notes = encode(values := Values(table, schema), schema)
        split = Split(x, np.arange(len(x)), weights=weights_in(values, schema.weight))
        data = Dataset(name, split, None, [], (*table.notes, *notes), _schema=schema)
    else:  # the rows' numbers stand in for a label
        numbered, stand_in = with_labels(table, np.arange(len(table)), "(row)")
        chosen = replace(options.table, label=stand_in, drop=[*options.table.drop, *labels])
        data = as_dataset(name, numbered, chosen, True, holdout, has_label=False)
        assert data._schema is not None
        data = replace(
            data,
            notes=tuple(note for note in data.notes if stand_in not in note),
            columns={n: "label" if n in labels else data.columns[n] for n in table.columns},
            _schema=replace(data._schema, label=next(iter(labels), stand_in)),
            _label_type="text",
        )

    def finished(split: Split) -> Split:
        rows = split.labels.astype(np.int64)
        split._cells = split._cells and (table, rows)
        return finish(split, rows)

    return replace(data._each(finished), _task=options.task)
