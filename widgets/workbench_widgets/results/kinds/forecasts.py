"""A series beside its forecasts."""

from typing import Any

import numpy as np

from workbench_widgets.charts import figures
from workbench_widgets.markup.nodes import Node

_MOST_POINTS = 200


def chart(found: Any) -> Node:
    """The latest, each as it was forecast one row before."""
    true, forecast = (
        own.reshape(len(own), -1)[-_MOST_POINTS:, 0] for own in (found.labels, found.predictions)
    )
    rows = np.arange(len(found.labels))[-_MOST_POINTS:]
    lines = [
        figures.line("what came", rows, true, figures.BLUE),
        figures.line("forecast", rows, forecast, figures.ORANGE),
    ]
    return figures.cards([figures.figure("One row ahead", lines, "sample")])
