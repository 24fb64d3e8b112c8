"""Predictions as a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np


def as_table(
    names: Sequence[Any],
    predictions: np.ndarray,
    classes: Sequence[str],
    answers: np.ndarray | None = None,
) -> Any:
    """A pandas DataFrame. `answers` are class numbers, by default the likeliest."""
    import pandas

    rows = predictions.reshape(len(names), -1)
    columns: dict[str, Any] = {"name": list(names)}
    if classes:
        answers = rows[:, : len(classes)].argmax(axis=1) if answers is None else answers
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
