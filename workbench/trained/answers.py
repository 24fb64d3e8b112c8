"""What a network is asked about, and its predictions as a table."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np

from workbench.base.notes import warn_of
from workbench.data.inputs import Inputs, read_inputs
from workbench.data.labels import in_own_type
from workbench.data.tasks import Task
from workbench.export.card import Card


def inputs_for(
    card: Card, x: Any, skip_damaged: bool, given: Mapping[str, Any], with_inputs: bool = False
) -> Inputs:
    """A skipped photo keeps its row, so that answers line up with files, unless the caller has
    asked for it to be left out and wants no list of the inputs."""
    intakes, options = card.intakes, card.options(skip_damaged, given)
    inputs = read_inputs(x, intakes, options, marks_damaged=with_inputs or not skip_damaged)
    warn_of(inputs.notes)
    return inputs


def as_returned(inputs: Inputs, predictions: list[np.ndarray]) -> Any:
    """What `predict` gives: an array with a row for each input, or several in a list."""
    arrays = list(map(inputs.for_each_row, predictions))
    return arrays if len(arrays) > 1 else arrays[0]


def as_table(
    card: Card, task: Task, inputs: Inputs, predictions: np.ndarray, with_inputs: bool
) -> Any:
    """A pandas DataFrame, from a prediction for each sample. `attrs["answers"]` names the columns
    that follow the inputs'."""
    import pandas

    answers = _answers(card, task, inputs, task.rows(inputs.asked(predictions)))
    own = inputs.own_columns() if with_inputs and inputs.own_columns else {"name": [*inputs.names]}
    own = pandas.DataFrame(own)
    taken = {*own.columns, *own.index.names}
    answers.columns = titles = [_unlike(taken, title) for title in answers.columns]
    table = pandas.concat([own.reset_index(drop=True), answers], axis=1)
    table = table if inputs.pandas_index is None else table.set_axis(inputs.pandas_index)
    table.attrs = {"answers": titles}
    return table


def _answers(card: Card, task: Task, inputs: Inputs, rows: np.ndarray) -> Any:
    """Labels are decided as the metrics decide them."""
    import pandas

    assert card.intake is not None
    if names := list[Any](card.classes or card.intake.tags):
        rows, titles = rows[:, : len(names)], [f"P({name})" for name in names]
    elif (schema := card.intake.table) and schema.series:
        titles = [f"{schema.label} +{step}" for step in range(1, rows.shape[1] + 1)]
    else:
        count = rows.shape[1]
        titles = ["prediction"] if count == 1 else [f"prediction {i}" for i in range(count)]
    table = pandas.DataFrame(inputs.for_each_row(rows), columns=titles)
    if names:
        answers = task.answers(rows, *card.decision).tolist()
        if card.classes:
            names = in_own_type(names, card.intake.label_type)
        labels: Any = [
            names[answer] if card.classes else "; ".join(compress(names, answer))
            for answer in answers
        ]
        if inputs.problems:  # as objects, or whole numbers would become floats beside the gaps
            remaining = iter(labels)
            labels = np.array([None if p else next(remaining) for p in inputs.problems], object)
        table.insert(0, "label", labels)
    return table.assign(problem=inputs.problems) if inputs.problems else table


def _unlike(taken: set[Any], title: str) -> str:
    while title in taken:
        title = f"predicted {title}"
    return title
