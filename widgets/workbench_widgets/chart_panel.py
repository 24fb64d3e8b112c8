"""Live charts of accuracy and log loss."""

from collections import defaultdict
from typing import Any

import workbench as wb
from workbench_widgets.browser import Plots
from workbench_widgets.curves import Curve
from workbench_widgets.monitor import Monitor, RunPanel

_TITLES = {"accuracy": "Accuracy", "logloss": "Log loss"}
# Blue and orange differ to colour-blind eyes too, and these shades suit light and dark pages.
_BLUE, _ORANGE, _GRID, _CLEAR = "#2f86dd", "#e8770e", "rgba(128,128,128,0.22)", "rgba(0,0,0,0)"


class ChartPanel(RunPanel):
    """Training and validation curves. The dotted line scores a sample of the validation data
    mid-epoch; the solid line scores all of it after each epoch."""

    def __init__(self, run: wb.Run | Monitor | None = None) -> None:
        super().__init__(run)
        self._plots = Plots()
        self._curves: dict[tuple[str, str], Curve] = defaultdict(Curve)
        self._read = 0
        self._last_read: wb.Event | None = None
        self.add_class("wb-charts")
        self._lay_out(self._plots, self._message)
        self._monitor.add(self)

    def _draw(self, run: wb.Run | None) -> None:
        self._read_events(run.events if run else [])
        history = run.history if run else []
        self._plots.figures = [
            {"data": self._traces(metric, history), "layout": _layout(metric, run)}
            for metric in _TITLES
        ]

    def _read_events(self, events: list[wb.Event]) -> None:
        if self._read and (
            len(events) < self._read or events[self._read - 1] is not self._last_read
        ):
            self._curves.clear()  # another run, or one that went back to a checkpoint
            self._read = 0
        for event in events[self._read :]:
            if split := {"progress": "train", "probe": "val"}.get(event.kind):
                for metric in _TITLES:
                    self._curves[split, metric].add(event.epoch, event.values[f"{split}_{metric}"])
            self._last_read = event
        self._read = len(events)

    def _traces(self, metric: str, history: list[dict[str, Any]]) -> list[dict[str, Any]]:
        epochs = Curve()
        for row in history:
            if f"val_{metric}" in row:
                epochs.add(row["epoch"], row[f"val_{metric}"])
        training, probes = self._curves["train", metric], self._curves["val", metric]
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
        "name": f"{name} {curve.last[1]:.3f}" if curve.last else name,
        "x": [round(x, 5) for x, _ in points],
        "y": [round(y, 5) for _, y in points],
        "hovertemplate": f"{name}: %{{y:.4f}}<br>epoch %{{x:.2f}}<extra></extra>",
    }


def _layout(metric: str, run: wb.Run | None) -> dict[str, Any]:
    axis = {"gridcolor": _GRID, "zeroline": False, "ticklabelstandoff": 4}
    progress = run.progress if run else None
    has_points = progress is not None and progress.step > 0
    epochs = progress.epochs if progress else 10
    vertical: dict[str, Any] = {"rangemode": "tozero"} if metric == "logloss" else {}
    if not has_points:
        vertical = {"range": [0, 1], "fixedrange": True}
    return {
        "title": {
            "text": _TITLES[metric],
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
        "uirevision": f"{run.dir} {has_points}" if run else "",  # a zoom lasts while the run does
    }
