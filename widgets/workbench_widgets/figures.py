"""The parts that all charts share, as plotly.js takes them."""

from html import escape
from typing import Any

import numpy as np

import workbench as wb
from workbench_widgets import text

Figure = dict[str, Any]

# They differ to colour-blind eyes too, and these shades suit light and dark pages.
COLOURS = (
    *("#2f86dd", "#e8770e", "#12a37f", "#cc5fa8", "#b59a00"),
    *("#7d6fe0", "#e0504f", "#35b4cf", "#a1714e", "#8a8a8a"),
)
BLUE, ORANGE, GREEN = COLOURS[:3]
GREY, _GRID, _CLEAR = "#888", "rgba(128,128,128,0.22)", "rgba(0,0,0,0)"

_TITLES = {"logloss": "Log loss", "mse": "MSE", "mae": "MAE", "f1": "F1", "roc_auc": "ROC AUC"}
_MOST_DOTS, _MOST_MARKS, _MOST_LABELS = 60, 30, 8


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def title_of(metric: str) -> str:
    return _TITLES.get(metric) or metric.replace("_", " ").capitalize()


def trace(name: str, x: Any, y: Any, **style: Any) -> dict[str, Any]:
    """Numbers travel as bytes, so that many cost no more than few, and NaN is no trouble."""
    x, y = (np.asarray(values, np.float64).tobytes() for values in (x, y))
    hover = "%{y:.4~g} at %{x:.4~g}<extra>%{fullData.name}</extra>"
    return {"name": escape(name, quote=False), "x": x, "y": y, "hovertemplate": hover} | style


def line(
    name: str, x: Any, y: Any, colour: str, dots: bool = False, **style: Any
) -> dict[str, Any]:
    """A lone point shows as a dot. Many dots would be slow to draw, and hide the line."""
    has_dots = len(x) == 1 or (dots and len(x) <= _MOST_DOTS)
    look = {"line": {"color": colour, "width": 1.5}, "marker": {"color": colour, "size": 5}}
    return trace(name, x, y, **look | {"mode": "lines+markers" if has_dots else "lines"} | style)


def figure(
    title: str,
    traces: list[dict[str, Any]],
    x_title: str,
    x: dict[str, Any] | None = None,
    y: dict[str, Any] | None = None,
    **layout: Any,
) -> Figure:
    """A zoom lasts while `uirevision` stays the same."""
    axis = {"gridcolor": _GRID, "zeroline": False, "ticklabelstandoff": 4, "automargin": True}
    has_legend = layout.get("showlegend", False)
    heading = {"text": escape(title, quote=False), "font": {"size": 13, "weight": 600}}
    place = {"xref": "container", "x": 0, "y": 1, "yanchor": "top", "pad": {"l": 9, "t": 10}}
    usual = {
        "title": heading | place,
        "font": {"family": "system-ui, sans-serif", "size": 11},
        "margin": {"l": 42, "r": 12, "t": 50 if has_legend else 32, "b": 36},
        "paper_bgcolor": _CLEAR,
        "plot_bgcolor": _CLEAR,
        "showlegend": False,
        "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
        "xaxis": axis | {"title": {"text": x_title, "standoff": 4}} | (x or {}),
        "yaxis": axis | (y or {}),
        "uirevision": title,
    }
    return {"data": traces, "layout": usual | layout}


def have_points(figures: list[Figure]) -> bool:
    return any(trace["x"] for one in figures for trace in one["data"])


def log_axis(values: Any) -> dict[str, Any]:
    """Plotly would crowd nine ticks into each of one or two decades."""
    values = np.asarray(values, np.float64)
    values = values[np.isfinite(values) & (values > 0)]
    decades = np.log10(values.max() / values.min()) if len(values) else 0
    ticks = {"dtick": "D2"} if 0.6 < decades < 2 else {"dtick": 1} if 2 <= decades < 5 else {}
    return {"type": "log", "exponentformat": "e", "minorloglabels": "complete", "nticks": 5} | ticks


def upright(x: float, colour: str, dash: str) -> dict[str, Any]:
    look = {"type": "line", "layer": "below", "line": {"color": colour, "width": 1, "dash": dash}}
    return look | {"yref": "paper", "y0": 0, "y1": 1, "x0": x, "x1": x}


def change_marks(run: wb.Run | None) -> dict[str, list[dict[str, Any]]]:
    """Layout entries with a line at each of the latest changes. Hovering tells all of one."""
    by_epoch: dict[float, dict[str, Any]] = {}
    for event in run.curves.changes[-_MOST_MARKS:] if run else ():
        by_epoch[event.epoch] = by_epoch.get(event.epoch, {}) | dict(event.values)
    place = {"yref": "paper", "y": 1, "xanchor": "left", "yanchor": "top", "textangle": -90}
    labels = []
    for epoch, values in list(by_epoch.items())[-_MOST_LABELS:]:
        words = text.settings(values)
        texts = {"text": text.shortened(words, 18), "hovertext": words}
        safe = {key: escape(words, quote=False) for key, words in texts.items()}
        labels.append(place | safe | {"x": epoch, "showarrow": False, "font": {"size": 10}})
    return {"shapes": [upright(epoch, GREEN, "dot") for epoch in by_epoch], "annotations": labels}
