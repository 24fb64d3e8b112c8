"""The charts of a watched loop: one for whatever it logs."""

from typing import Literal

import numpy as np

import workbench as wb
from workbench_widgets.charts import figures
from workbench_widgets.charts.curves import change_marks
from workbench_widgets.charts.figures import BLUE, GREEN, ORANGE, Figure
from workbench_widgets.markup import words

_LINES = {"train_": ("training", BLUE), "val_": ("validation", ORANGE), "": ("latest", GREEN)}


def measure_of(watch: wb.Watch) -> Literal["epoch", "step"]:
    """Its steps, unless it counts only epochs."""
    return "epoch" if watch.progress.epoch and not watch.progress.step else "step"


def metrics_of(watch: wb.Watch) -> list[str]:
    """Without their train_ or val_. The rate comes last, and only once it has changed."""
    names = [name.removeprefix(_prefix_of(name)) for name in watch.curves.names if name != "lr"]
    has_changed = len(np.unique(watch.curves.get("lr").y)) > 1
    return list(dict.fromkeys(names + ["lr"] * has_changed))


def watched_chart(watch: wb.Watch, metric: str) -> Figure:
    """The legend has the latest points."""
    by, logged, traces, highest = measure_of(watch), watch.curves.names, [], 0.0
    for prefix, (split, colour) in _LINES.items():
        if (name := prefix + metric) in logged:
            x, y = watch.curves.get(name, by=by)
            label = f"{split} {words.score(metric, y[-1])}" if len(y) else split
            traces.append(
                figures.line(label, x, y, colour, dots=prefix != "train_" and name != "lr")
            )
            highest = y.max(initial=highest)
    if metric == "lr":  # a point has the rate of the last step before it
        traces[-1]["line"]["shape"] = "vh"
    vertical = figures.metric_axis(metric, highest) if traces else {"range": [0, 1]}
    return figures.figure(
        words.metric_title(metric),
        traces,
        by,
        x={"rangemode": "tozero", "showgrid": False} if traces else {"range": [0, 100]},
        y=vertical | ({"rangemode": "tozero"} if metric == "lr" else {}),
        uirevision=f"{watch.dir} {len(traces)} {metric}",
        **change_marks(watch.curves.changes, by),
    )


def _prefix_of(name: str) -> str:
    return next(prefix for prefix in _LINES if name.startswith(prefix) and name != prefix)
