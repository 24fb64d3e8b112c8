"""Live charts of a metric and of the loss."""

from collections import defaultdict
from html import escape
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import text
from workbench_widgets.browser import Plots
from workbench_widgets.curves import Curve
from workbench_widgets.monitor import Monitor, RunPanel
from workbench_widgets.panel import set_visible, styled

_TITLES = {"logloss": "Log loss", "mse": "MSE", "mae": "MAE", "f1": "F1", "roc_auc": "ROC AUC"}
_LOSSES = {"logloss", "loss"}
# Blue and orange differ to colour-blind eyes too, and these shades suit light and dark pages.
_BLUE, _ORANGE, _GRID, _CLEAR = "#2f86dd", "#e8770e", "rgba(128,128,128,0.22)", "rgba(0,0,0,0)"
_GREY = "#888"


class ChartPanel(RunPanel):
    """Training and validation curves. The dotted line scores a sample of the validation data
    mid-epoch; the solid line scores all of it after each epoch.

    One chart has the loss. If the run counts several other metrics, a menu picks the second's.
    """

    def __init__(self, run: wb.Run | Monitor | None = None) -> None:
        super().__init__(run)
        self._plots = Plots()
        self._curves: dict[tuple[str, str], Curve] = defaultdict(Curve)
        self._read = 0
        self._last_read: wb.Event | None = None
        self.add_class("wb-charts")
        self._metric = styled(widgets.Dropdown(tooltip="The metric on this chart"), "wb-metric")
        self._is_drawing = False
        self._metric.observe(self._on_menu, "value")
        self._lay_out(self._metric, self._plots, self._message)
        self._monitor.add(self)

    def _draw(self, run: wb.Run | None) -> None:
        self._read_events(run.events if run else [])
        history = run.history if run else []
        is_regression = run is not None and run.task == "regression"
        is_weighted = run is not None and run.config["class_weights"] is not None
        loss = "loss" if is_regression or is_weighted else "logloss"
        others = [name for split, name in self._curves if split == "train" and name not in _LOSSES]
        self._draw_menu(others or ["mae" if is_regression else "accuracy"])
        self._plots.figures = [
            {"data": self._traces(metric, history), "layout": _layout(metric, run)}
            for metric in (self._metric.value, loss)
        ]

    def _draw_menu(self, metrics: list[str]) -> None:
        set_visible(self._metric, len(metrics) > 1)
        options, chosen = tuple((_title(name), name) for name in metrics), self._metric.value
        if options != self._metric.options:
            self._is_drawing = True
            try:
                with self._metric.hold_sync():
                    self._metric.options = options
                    usual = "mae" if "mae" in metrics else metrics[0]
                    self._metric.value = chosen if chosen in metrics else usual
            finally:
                self._is_drawing = False

    def _on_menu(self, _: object) -> None:
        if not self._is_drawing:
            self._monitor.redraw()

    def _read_events(self, events: list[wb.Event]) -> None:
        if self._read and (
            len(events) < self._read or events[self._read - 1] is not self._last_read
        ):
            self._curves.clear()  # another run, or one that went back to a checkpoint
            self._read = 0
        for event in events[self._read :]:
            # The dotted line passes through each epoch's end, or it would cut across the solid one.
            if split := {"progress": "train", "probe": "val", "epoch": "val"}.get(event.kind):
                for key, value in event.values.items():
                    if key.startswith(f"{split}_"):
                        self._curves[split, key.removeprefix(f"{split}_")].add(event.epoch, value)
            self._last_read = event
        self._read = len(events)

    def _traces(self, metric: str, history: list[dict[str, Any]]) -> list[dict[str, Any]]:
        epochs = Curve()
        for row in history:
            if f"val_{metric}" in row:
                epochs.add(row["epoch"], row[f"val_{metric}"])
        training, probes = (self._curves.get((s, metric), Curve()) for s in ("train", "val"))
        dots = {"color": _ORANGE, "size": 5}
        return [
            _trace(
                "training",
                training,
                mode="lines" if len(training.points()) > 1 else "markers",
                line={"color": _BLUE, "width": 1.5},
            ),
            _trace(
                "validation sample",
                probes,
                mode="lines+markers",
                line={"color": _ORANGE, "width": 1, "dash": "dot"},
                marker=dots | {"symbol": "circle-open", "size": 4},
                showlegend=False,
            ),
            _trace(
                "validation", epochs, mode="lines+markers", line={"color": _ORANGE}, marker=dots
            ),
        ]


def _trace(name: str, curve: Curve, **style: Any) -> dict[str, Any]:
    points = curve.points()
    return style | {
        "name": f"{name} {text.score(curve.last[1], 3)}" if curve.last else name,
        "x": [round(x, 5) for x, _ in points],
        "y": [float(f"{y:.6g}") for _, y in points],
        "hovertemplate": f"{name}: %{{y:.4~g}}<br>epoch %{{x:.2f}}<extra></extra>",
    }


def _title(metric: str) -> str:
    return _TITLES.get(metric) or metric.replace("_", " ").capitalize()


def _baseline(metric: str, run: wb.Run | None) -> dict[str, Any]:
    """A line at the accuracy that needs no learning."""
    if metric != "accuracy" or run is None or run.baseline is None:
        return {}
    line = {"color": _GREY, "width": 1, "dash": "dash"}
    across = {"xref": "paper", "x0": 0, "x1": 1, "y0": run.baseline, "y1": run.baseline}
    label = {"text": f"majority class {run.baseline:.3f}", "showarrow": False, "font": {"size": 10}}
    place = {"xref": "paper", "x": 1, "xanchor": "right", "y": run.baseline, "yanchor": "bottom"}
    return {
        "shapes": [{"type": "line", "layer": "below", "line": line} | across],
        "annotations": [label | place],
    }


def _layout(metric: str, run: wb.Run | None) -> dict[str, Any]:
    axis = {"gridcolor": _GRID, "zeroline": False, "ticklabelstandoff": 4}
    progress = run.progress if run else None
    has_points = progress is not None and progress.step > 0
    epochs = progress.epochs if progress else 10
    vertical: dict[str, Any] = {"rangemode": "tozero"} if metric in (*_LOSSES, "mse", "mae") else {}
    if not has_points:
        vertical = {"range": [0, 1], "fixedrange": True}
    return _baseline(metric, run) | {
        "title": {
            "text": escape(_title(metric)),
            "x": 0.03,
            "y": 0.965,
            "font": {"size": 13, "weight": 600},
        },
        "font": {"family": "system-ui, sans-serif", "size": 11},
        "margin": {"l": 42, "r": 12, "t": 50, "b": 36},
        "paper_bgcolor": _CLEAR,
        "plot_bgcolor": _CLEAR,
        "showlegend": True,
        "legend": {
            "orientation": "h",
            "x": 1,
            "xanchor": "right",
            "y": 1,
            "yanchor": "bottom",
        },
        "xaxis": axis | {"title": {"text": "epoch", "standoff": 4}, "range": [0, epochs * 1.02]},
        "yaxis": axis | vertical,
        "uirevision": f"{run.dir} {has_points} {metric}"
        if run
        else "",  # a zoom lasts while the run does
    }
