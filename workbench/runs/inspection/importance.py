"""How much a network relies on each column: what it loses when that is shuffled among the rows."""

from typing import Any

import numpy as np

from workbench.base.settings import Setting, check_range
from workbench.data.dataset import Split
from workbench.runs.inspection.snapshot import Snapshot
from workbench.runs.state.rng import IMPORTANCE, stream
from workbench.runs.training.evaluation import evaluate

_MOST_ROWS, _MOST_COLUMNS = 2000, 1000


def importance(snapshot: Snapshot, split: Split, repeats: int) -> Any:
    import pandas

    check_range("repeats", repeats := Setting("repeats", int).parse(repeats), at_least=1)
    columns, some = _columns(snapshot, split), split._some(_MOST_ROWS)
    learner, metric = snapshot.learner, snapshot.manifest.data.bound_task.main_metric
    generator = stream(snapshot.manifest.config.seed, IMPORTANCE)
    orders = [generator.permutation(len(some)) for _ in range(repeats)]
    usual, rows = evaluate(learner, some), {}
    for column, (name, features) in columns.items():
        trials = []
        for order in orders:
            x = some._inputs[name][np.arange(len(some))]
            x[..., features] = x[order][..., features]
            trials.append(evaluate(learner, some._with(some._inputs | {name: x})))
        changes = pandas.DataFrame(trials) - pandas.Series(usual)
        rows[column] = {"loss": changes["loss"].mean(), "std": changes["loss"].std(ddof=0)}
        rows[column][metric] = changes[metric].mean()
    return pandas.DataFrame.from_dict(rows, "index").sort_values("loss", ascending=False)


def _columns(snapshot: Snapshot, split: Split) -> dict[str, tuple[str, slice]]:
    """The input that each is part of, and its features along that input's last axis."""
    facts = snapshot.manifest.data
    if len(facts.inputs) > 1:
        return {name: (name, slice(None)) for name in facts.inputs}
    schema, shape = facts.intake.table, facts.intake.shape
    if schema and not schema.has_pixels:
        widths = {column.name: len(column.measured()) for column in schema.columns}
    elif len(shape) == 1 and not facts.intake.text and shape[0] <= _MOST_COLUMNS:
        widths = {f"feature {number}": 1 for number in range(shape[0])}
    else:
        raise ValueError(
            f"Importance is for tables, for fields, and for rows of up to {_MOST_COLUMNS:,} "
            "numbers. For images, see grad_cam"
        )
    ends = np.cumsum(list(widths.values())).tolist()
    return {
        c: (split._main, slice(end - w, end))
        for (c, w), end in zip(widths.items(), ends, strict=True)
    }
