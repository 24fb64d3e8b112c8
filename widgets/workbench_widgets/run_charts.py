"""The charts of one run against its epochs."""

from typing import Any

import numpy as np

import workbench as wb
from workbench_widgets import figures, text
from workbench_widgets.figures import BLUE, GREEN, GREY, ORANGE, Figure

_EMPTY = np.zeros(0), np.zeros(0)
_FIRST_EPOCHS = 25
_FROM_ZERO = "logloss", "loss", "mse", "mae"


def loss_of(run: wb.Run | None) -> str:
    """The name of the metric that training lowers."""
    is_own = run is not None and (run.task == "regression" or run.config["class_weights"])
    return "loss" if is_own else "logloss"


def metric_chart(run: wb.Run | None, metric: str) -> Figure:
    """The dotted line scores a sample of the validation data mid-epoch. It passes through each
    epoch's end, or it would cut across the solid one."""

    def line(name: str, key: str, colour: str, probes: bool = False, **style: Any) -> Any:
        x, y = run.curves.get(key, probes=probes) if run else _EMPTY
        label = f"{name} {text.score(y[-1], 3)}" if len(y) else name
        hover = f"{name}: %{{y:.4~g}}<br>epoch %{{x:.2f}}<extra></extra>"
        return figures.line(label, x, y, colour, hovertemplate=hover, **style)

    dotted = {
        "line": {"color": ORANGE, "width": 1, "dash": "dot"},
        "marker": {"color": ORANGE, "symbol": "circle-open", "size": 4},
        "showlegend": False,
    }
    traces = [
        line("training", f"train_{metric}", BLUE),
        line("validation sample", f"val_{metric}", ORANGE, True, dots=True, **dotted),
        line("validation", f"val_{metric}", ORANGE, dots=True, line={"color": ORANGE}),
    ]
    chart = _over_epochs(run, figures.title_of(metric), traces, metric in _FROM_ZERO)
    if metric == "accuracy" and run is not None and run.baseline is not None:
        _add_baseline(chart["layout"], run.baseline)
    return chart


def rate_chart(run: wb.Run | None) -> Figure:
    x, y = run.curves.get("lr") if run else _EMPTY
    # A point has the rate of the last step before it.
    shape = "linear" if run and run.config["schedule"] else "vh"
    name = f"in effect {text.value(float(y[-1]))}" if len(y) else "in effect"
    trace = figures.line(name, x, y, GREEN, line={"color": GREEN, "width": 1.5, "shape": shape})
    return _over_epochs(run, "Learning rate", [trace], from_zero=True)


def _over_epochs(run: wb.Run | None, title: str, traces: list[Any], from_zero: bool) -> Figure:
    has_points = bool(traces[0]["x"])
    vertical: dict[str, Any] = {"rangemode": "tozero"} if from_zero else {}
    return figures.figure(
        title,
        traces,
        "epoch",
        x={"range": [0, 1.02 * _last_epoch_shown(run)]},
        y=vertical | {"exponentformat": "e"}
        if has_points
        else {"range": [0, 1], "fixedrange": True},
        showlegend=True,
        uirevision=f"{run and run.dir} {has_points} {title}",
        **figures.change_marks(run),
    )


def _last_epoch_shown(run: wb.Run | None) -> float:
    """A long run's axis doubles as it is needed, or its curves would long be squashed."""
    if run is None:
        return 10
    progress, end = run.progress, _FIRST_EPOCHS
    while end < progress.epoch + 1:
        end *= 2
    return min(end, progress.epochs)


def _add_baseline(layout: dict[str, Any], accuracy: float) -> None:
    """A line at the accuracy that needs no learning."""
    look = {"type": "line", "layer": "below", "line": {"color": GREY, "width": 1, "dash": "dash"}}
    across = {"xref": "paper", "x0": 0, "x1": 1, "y0": accuracy, "y1": accuracy}
    label = {"text": f"majority class {accuracy:.3f}", "showarrow": False, "font": {"size": 10}}
    place = {"xref": "paper", "x": 1, "xanchor": "right", "y": accuracy, "yanchor": "bottom"}
    layout["shapes"].append(look | across)
    layout["annotations"].append(label | place)
