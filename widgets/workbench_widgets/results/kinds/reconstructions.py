"""Inputs beside what an autoencoder gives back."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import workbench as wb
from workbench_widgets.charts import figures
from workbench_widgets.markup import pictures, samples, words
from workbench_widgets.markup.elements import muted, table, title
from workbench_widgets.markup.nodes import Child, Node

_OF_EACH_SORT, _MOST_CHARTS, _MOST_COLUMNS, _MOST_POINTS = 4, 2, 30, 2000


def charts(run: wb.Run, found: Any) -> Child:
    """The samples with the highest losses, and those around the median."""
    count = _OF_EACH_SORT
    ranked = found.worst(max(count, (len(found.losses) + count) // 2))

    def compared(some: Any) -> Child:
        rows = some.index.to_numpy()
        kinds = _kinds(samples.main_input(found.split, rows), found.predictions, found.labels, rows)
        return _compared(run, samples.names_in(some), kinds)

    worst, typical = compared(ranked[:count]), compared(ranked[-count:])
    return title("The highest losses"), worst, title("Typical samples"), typical


def answered(run: wb.Run, given: Any, labels: np.ndarray | None) -> Child:
    """`given` is what `Inspection.examples` returns."""
    kinds = _kinds(given.inputs, given.predictions, labels, np.arange(len(given.inputs)))
    return _compared(run, given.names, kinds)


def _kinds(
    inputs: np.ndarray, outputs: np.ndarray, targets: np.ndarray | None, rows: np.ndarray
) -> dict[str, np.ndarray]:
    """The targets are shown where they are not the inputs, as in denoising."""
    is_own = targets is None or np.array_equal(targets[rows], inputs)
    between = {} if targets is None or is_own else {"target": targets[rows]}
    return {"input": inputs} | between | {"output": outputs[rows]}


def _compared(run: wb.Run, names: Sequence[str], kinds: dict[str, np.ndarray]) -> Child:
    targets = kinds.get("target", kinds["input"])
    errors = abs(targets - kinds["output"]).reshape(len(targets), -1).mean(axis=1)
    told = [f"{n}: off by {words.number(float(e), 3)}" for n, e in zip(names, errors, strict=True)]
    if targets.ndim == 4:
        return _images(told, kinds, targets)
    rows = {what: own.reshape(len(own), -1) for what, own in kinds.items()}
    features = [name for column in run.columns for name in column.features]
    if features or targets[0].size <= _MOST_COLUMNS:
        return _table(told, rows, features or [f"x{i}" for i in range(targets[0].size)])
    return figures.cards([_chart(text, rows, i) for i, text in enumerate(told[:_MOST_CHARTS])])


def _images(told: list[str], kinds: dict[str, np.ndarray], targets: np.ndarray) -> Child:
    def figure(i: int) -> Node:
        panes = {what: pictures.as_pixels(own[i], targets[i]) for what, own in kinds.items()}
        return pictures.side_by_side(panes, told[i])

    drawn = pictures.comparisons(list(map(figure, range(len(told)))), len(kinds))
    return muted(f"From left to right: {', '.join(kinds)}."), drawn


def _table(told: list[str], rows: dict[str, np.ndarray], features: list[str]) -> Child:
    lines = [
        (
            text if what == "input" else "",
            what,
            *(words.number(float(value), 3) for value in own[i, :_MOST_COLUMNS]),
        )
        for i, text in enumerate(told)
        for what, own in rows.items()
    ]
    header = "", "", *(words.shortened(name, 24) for name in features[:_MOST_COLUMNS])
    rest = f"These are the first {_MOST_COLUMNS} of {len(features):,} features."
    return table(header, lines), muted(rest) if len(features) > _MOST_COLUMNS else None


def _chart(text: str, rows: dict[str, np.ndarray], i: int) -> figures.Figure:
    colours = {"input": figures.BLUE, "target": figures.GREEN, "output": figures.ORANGE}
    size = rows["input"].shape[1]
    places = np.arange(0, size, -(-size // _MOST_POINTS))
    traces = [
        figures.line(what, places, own[i, places], colours[what]) for what, own in rows.items()
    ]
    return figures.figure(text, traces, "position")
