"""Predictions as a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench.metrics.decisions import decide


def as_table(
    names: Sequence[Any],
    predictions: np.ndarray,
    classes: Sequence[str],
    positive: int | None = None,
    threshold: float | None = None,
) -> Any:
    """A pandas DataFrame. Labels are decided as the metrics decide them."""
    import pandas

    rows = predictions.reshape(len(names), -1)
    columns: dict[str, Any] = {"name": list(names)}
    if classes:
        answers = decide(rows[:, : len(classes)], positive, threshold)
        columns["label"] = [classes[answer] for answer in answers.tolist()]
        titles = [f"P({name})" for name in classes]
    else:
        titles = (
            ["prediction"]
            if rows.shape[1] == 1
            else [f"prediction {i}" for i in range(rows.shape[1])]
        )
    values = pandas.DataFrame(rows[:, : len(titles)], columns=titles)
    return pandas.concat([pandas.DataFrame(columns), values], axis=1)
