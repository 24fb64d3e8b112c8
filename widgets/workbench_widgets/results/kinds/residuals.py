"""How far numbers are off."""

from typing import Any

import numpy as np

from workbench_widgets.charts import figures
from workbench_widgets.markup import words
from workbench_widgets.markup.nodes import Node

_MOST_POINTS = 1500


def summary(found: Any, counted: str) -> str:
    return f"{counted} are off by {words.number(float(abs(found.residuals).mean()))} on average"


def charts(found: Any) -> Node:
    predictions, residuals = found.predictions.ravel(), found.residuals.ravel()
    stride = -(-len(residuals) // _MOST_POINTS)
    marker = {"color": figures.BLUE, "size": 4, "opacity": 0.5}
    dots = {"mode": "markers", "marker": marker, "showlegend": False}
    scatter = figures.trace("error", predictions[::stride], residuals[::stride], **dots)
    counts, edges = np.histogram(residuals[np.isfinite(residuals)].astype(np.float64), 30)
    bars = {"type": "bar", "marker": {"color": figures.BLUE}, "showlegend": False}
    histogram = figures.trace("samples", (edges[:-1] + edges[1:]) / 2, counts, **bars)
    zero = {"zeroline": True, "zerolinecolor": figures.GREY}
    return figures.cards(
        [
            figures.figure("Errors: label − prediction", [scatter], "prediction", y=zero),
            figures.figure("How many samples have each error", [histogram], "label − prediction"),
        ]
    )
