"""Finding a column that gives the label away, as one does that is filled in afterwards."""

from collections.abc import Iterator, Mapping

import numpy as np

from workbench.base.notes import Caution
from workbench.data.tables.values import Values

_FEWEST_ROWS, _MOST_ROWS, _FEWEST_OF_OTHER_CLASSES = 50, 5000, 20
# How often neighbours may differ in class, or how far in rank, as a share of what chance gives.
_OF_CLASSES, _OF_RANKS = 0.02, 0.002


def leak_doubts(
    values: Values, kinds: Mapping[str, str], y: np.ndarray, training: np.ndarray
) -> Iterator[Caution]:
    """Sorting the `training` rows by such a column brings alike labels together."""
    rows = np.random.default_rng(0).permutation(training)[:_MOST_ROWS]
    _, places, counts = np.unique(y[rows], return_inverse=True, return_counts=True)
    is_varied = len(rows) - counts.max(initial=0) >= _FEWEST_OF_OTHER_CLASSES
    if len(kinds) < 2 or len(rows) < _FEWEST_ROWS or not is_varied:
        return
    are_targets = y.dtype.kind == "f"
    labels = (np.cumsum(counts) - counts / 2)[places] if are_targets else places
    by_chance = 2 * labels.var() if are_targets else 1 - np.square(counts / len(rows)).sum()
    for name, kind in kinds.items():
        if kind not in ("number", "category", "date") or (kind == "date" and are_targets):
            continue  # any slow series follows its dates
        column = values.categories(name).codes if kind == "category" else values.figures(name, kind)
        order = np.argsort(column[rows], kind="stable")
        steps = np.diff(labels[order])
        if kind == "category":
            steps = steps[np.diff(column[rows][order]) == 0]
        if len(steps) < len(rows) / 2:
            continue
        borders = 0 if kind == "category" else len(counts) - 1
        spread = steps @ steps if are_targets else np.count_nonzero(steps) - borders
        if spread < (_OF_RANKS if are_targets else _OF_CLASSES) * by_chance * len(steps):
            yield Caution(
                f"Check {name!r}: it alone all but gives the label away. If it is not known yet "
                "when you predict, drop it, or the scores will be too good to be true."
            )
