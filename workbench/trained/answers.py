"""Predictions as a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench.data.inputs import Inputs
from workbench.data.intake import Intake
from workbench.data.labels import in_own_type
from workbench.metrics.decisions import decide


def as_table(
    inputs: Inputs,
    predictions: np.ndarray,
    classes: Sequence[str],
    intake: Intake,
    positive: int | None = None,
    threshold: float | None = None,
) -> Any:
    """A pandas DataFrame. Labels are decided as the metrics decide them."""
    import pandas

    rows = predictions.reshape(len(inputs.names), -1)
    columns: dict[str, Any] = {"name": list(inputs.names)}
    if classes:
        answers = decide(rows[:, : len(classes)], positive, threshold)
        labels = in_own_type(classes, intake.label_type)
        columns["label"] = [labels[answer] for answer in answers.tolist()]
        titles = [f"P({name})" for name in classes]
    else:
        titles = (
            ["prediction"]
            if rows.shape[1] == 1
            else [f"prediction {i}" for i in range(rows.shape[1])]
        )
    values = pandas.DataFrame(rows[:, : len(titles)], columns=titles)
    table = pandas.concat([pandas.DataFrame(columns), values], axis=1)
    return table if inputs.pandas_index is None else table.set_axis(inputs.pandas_index)
