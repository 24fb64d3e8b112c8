"""The charts of one run: against its epochs, and of a search for its learning rate."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

import workbench as wb
from workbench_widgets.charts import figures
from workbench_widgets.charts.figures import BLUE, GREEN, GREY, ORANGE, Figure
from workbench_widgets.markup import labels, words

_EMPTY = np.zeros(0), np.zeros(0)
_FIRST_EPOCHS, _MOST_MARKS, _MOST_LABELS = 25, 30, 6
_MOST_PROBED_EPOCHS = 100
_FROM_ZERO = "logloss", "loss", "mse", "mae", "rmse", "perplexity"
_COUNTED = "exclude", "relabel"
_BASELINES = {
    "accuracy": "guessing the commonest class",
    "iou": "guessing the commonest class",
    "f1": "giving every tag",
    "perplexity": "going by how common each character is",
    "mae": "giving the mean sample",
}
_LOG_LOSSES = (
    *("softmax_cross_entropy", "sigmoid_binary_cross_entropy"),
    *("nll", "categorical_cross_entropy"),
)


def loss_of(run: wb.Run | None) -> str:
    """The name of the metric that training lowers."""
    if run is None:
        return "logloss"
    config, names = run.config, run.curves.names
    is_counted = "train_logloss" in names if names else run.main_metric == "accuracy"
    is_weighted = config["class_weights"] or "weight" in run.data_arguments
    return "logloss" if is_counted and config["loss"] in _LOG_LOSSES and not is_weighted else "loss"


def metric_chart(run: wb.Run | None, metric: str, last_epoch: Mapping[str, float]) -> Figure:
    """The legend has the figures of `last_epoch`, and before that the latest ones.

    The dotted line scores a sample of the validation data mid-epoch. It passes through each
    epoch's end, or it would cut across the solid one."""
    is_long = last_epoch.get("epoch", 0) > _MOST_PROBED_EPOCHS  # it would only thicken that one

    def line(name: str, key: str, colour: str, probes: bool = False, **style: Any) -> Any:
        x, y = run.curves.get(key, probes=probes) if run and not (probes and is_long) else _EMPTY
        latest = last_epoch.get(key, y[-1] if len(y) else None)
        label = name if latest is None else f"{name} {words.score(metric, latest)}"
        spelling = ".1%" if words.is_share(metric) else ",.4~r"
        hover = f"{name}: %{{y:{spelling}}}<br>epoch %{{x:.2f}}<extra></extra>"
        return figures.line(label, x, y, colour, hovertemplate=hover, **style)

    dotted = {
        "line": {"color": ORANGE, "width": 1, "dash": "dot"},
        "marker": {"color": ORANGE, "symbol": "circle-open", "size": 4},
        "showlegend": False,
    }
    traces = [
        line("training", f"train_{metric}", BLUE, line={"color": BLUE, "width": 1.3}),
        line("validation sample", f"val_{metric}", ORANGE, True, **dotted),
        line("validation", f"val_{metric}", ORANGE, dots=True),
    ]
    is_signed = any((figures.numbers_in(trace["y"]) < 0).any() for trace in traces)
    chart = _over_epochs(run, metric, traces, metric in _FROM_ZERO and not is_signed)
    if run is not None and metric == run.main_metric and run.baseline is not None:
        answer = (
            "repeating the last value" if "forecasts" in run.pictures else _BASELINES.get(metric)
        )
        _add_baseline(
            chart["layout"],
            f"{answer or 'ignoring the sample'}: {words.score(metric, run.baseline)}",
            run.baseline,
        )
    return chart


def rate_chart(run: wb.Run | None) -> Figure:
    x, y = run.curves.get("lr") if run else _EMPTY
    # A point has the rate of the last step before it.
    shape = "linear" if run and run.config["schedule"] else "vh"
    name = f"last used {words.number(float(y[-1]))}" if len(y) else "in effect"
    trace = figures.line(name, x, y, GREEN, line={"color": GREEN, "width": 1.5, "shape": shape})
    return _over_epochs(run, "lr", [trace], from_zero=True)


def range_test_chart(test: Any) -> Figure:
    traces = [
        figures.line("each step", test.rates, test.losses, BLUE, opacity=0.3, showlegend=False),
        figures.line("smoothed", test.rates, test.smoothed, BLUE, showlegend=False),
    ]
    label = {"text": words.exact(test.suggestion), "x": math.log10(test.suggestion)}
    first, lowest = float(test.smoothed[0]), float(test.smoothed.min())
    floor = 0 if lowest >= 0 else lowest - 0.1 * (first - lowest or -lowest)
    return figures.figure(
        "Loss as the learning rate rises",
        traces,
        "learning rate",
        x=figures.log_axis(test.rates),
        y={"range": [floor, 2 * first - floor]},
        shapes=[figures.upright(test.suggestion, GREEN, "solid")],
        annotations=[label | {"yref": "paper", "y": 1, "xanchor": "right", "showarrow": False}],
    )


def _over_epochs(run: wb.Run | None, metric: str, traces: list[Any], from_zero: bool) -> Figure:
    has_points = figures.have_points([{"data": traces}])
    vertical: dict[str, Any] = {"rangemode": "tozero"} if from_zero else {}
    empty = {"range": [0, 1], "fixedrange": True}
    return figures.figure(
        words.metric_title(metric),
        traces,
        "epoch",
        x={"range": [0, 1.02 * last_epoch_shown(run)], "showgrid": False},
        y=figures.metric_axis(metric) | (vertical if has_points else empty),
        uirevision=f"{run and run.dir} {has_points} {metric}",
        **change_marks(run.curves.changes if run else []),
    )


def last_epoch_shown(run: wb.Run | None) -> float:
    """A long run's axis doubles as it is needed, or its curves would long be squashed."""
    if run is None:
        return 10
    progress, end = run.progress, _FIRST_EPOCHS
    while end < progress.epoch + 1:
        end *= 2
    return min(end, progress.epochs)


def change_marks(changes: list[wb.Event], by: str = "epoch") -> dict[str, list[dict[str, Any]]]:
    """Layout entries with a line at each of the latest changes. Hovering tells all of one."""
    by_x: dict[float, dict[str, Any]] = {}
    for event in changes[-_MOST_MARKS:]:
        by_x.setdefault(getattr(event, by), {}).update(event.values)
    place = {"yref": "paper", "y": 0.5, "xanchor": "left", "yanchor": "middle", "textangle": -90}
    notes = []
    for x, values in list(by_x.items())[-_MOST_LABELS:]:
        change = labels.listed(values | {n: len(values[n]) for n in values.keys() & _COUNTED})
        texts = {"text": words.shortened(change, 30), "hovertext": change}
        safe = {key: figures.plain(text) for key, text in texts.items()}
        notes.append(place | safe | {"x": x, "showarrow": False, "font": {"size": 10}})
    return {"shapes": [figures.upright(x, GREEN, "dash") for x in by_x], "annotations": notes}


def _add_baseline(layout: dict[str, Any], text: str, score: float) -> None:
    """A line at the score that needs no learning."""
    look = {"type": "line", "layer": "below", "line": {"color": GREY, "width": 1, "dash": "dash"}}
    across = {"xref": "paper", "x0": 0, "x1": 1, "y0": score, "y1": score}
    label = {"text": text, "font": {"size": 10}}
    place = {"xref": "paper", "x": 1, "xanchor": "right", "y": score, "yanchor": "bottom"}
    layout["shapes"].append(look | across)
    layout["annotations"].append(label | place | {"showarrow": False})
