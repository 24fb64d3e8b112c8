"""The parts that all charts share, as plotly.js takes them."""

import base64
from collections.abc import Sequence
from html import escape, unescape
from typing import Any

import numpy as np

from workbench_widgets.markup import words
from workbench_widgets.markup.elements import swatch
from workbench_widgets.markup.nodes import Action, Child, Node, h

Figure = dict[str, Any]
Trace = dict[str, Any]

# They differ to colour-blind eyes too, and these shades suit light and dark pages.
COLOURS = (
    *("#2f86dd", "#e8770e", "#12a37f", "#cc5fa8", "#b59a00"),
    *("#7d6fe0", "#e0504f", "#35b4cf", "#a1714e", "#8a8a8a"),
)
BLUE, ORANGE, GREEN = COLOURS[:3]
GREY, _GRID, _CLEAR = "#888", "rgba(128,128,128,0.22)", "rgba(0,0,0,0)"

_MOST_DOTS = 60


def colour(number: int) -> str:
    return COLOURS[number % len(COLOURS)]


def plain(text: str) -> str:
    """Plotly reads tags in its texts."""
    return escape(text, quote=False)


def trace(name: str, x: Any, y: Any, **style: Any) -> Trace:
    hover = "%{y:,.4~r} at %{x:,.4~r}<extra>%{fullData.name}</extra>"
    return {"name": plain(name), "x": _packed(x), "y": _packed(y), "hovertemplate": hover} | style


def line(name: str, x: Any, y: Any, colour: str, dots: bool = False, **style: Any) -> Trace:
    """A lone point shows as a dot. Many dots would be slow to draw, and hide the line."""
    has_dots = len(x) == 1 or (dots and len(x) <= _MOST_DOTS)
    look = {"line": {"color": colour, "width": 1.8}, "marker": {"color": colour, "size": 6}}
    return trace(name, x, y, **look | {"mode": "lines+markers" if has_dots else "lines"} | style)


def figure(
    title: str,
    traces: list[Trace],
    x_title: str,
    x: dict[str, Any] | None = None,
    y: dict[str, Any] | None = None,
    **layout: Any,
) -> Figure:
    """`card` shows the title and the legend. A zoom lasts while `uirevision` stays the same."""
    axis = {"gridcolor": _GRID, "zeroline": False, "ticklabelstandoff": 4, "automargin": True}
    axis |= {"exponentformat": "SI", "minexponent": 12, "separatethousands": True}
    usual = {
        "meta": plain(title),
        "font": {"family": "system-ui, sans-serif", "size": 11},
        "margin": {"l": 44, "r": 12, "t": 6, "b": 34},
        "paper_bgcolor": _CLEAR,
        "plot_bgcolor": _CLEAR,
        "showlegend": False,
        "xaxis": axis | {"title": {"text": plain(x_title), "standoff": 2}} | (x or {}),
        "yaxis": axis | (y or {}),
        "uirevision": title,
    }
    return {"data": traces, "layout": usual | layout}


def card(chart: Figure, heading: Child = None, pick: Action | None = None) -> Node:
    """A chart under its title, or another `heading`, and its legend. `pick` gets the x of a point
    that is clicked."""
    title = unescape(chart["layout"]["meta"])
    named = {unescape(t["name"]): t for t in chart["data"] if t.get("showlegend", True)}
    legend = [key(words.shortened(n, 32), t["marker"]["color"]) for n, t in named.items()]
    return h(
        "figure.wb-card",
        h("figcaption", heading or h("b", title), h("span.wb-legend", legend[: len(COLOURS)])),
        h("div.wb-plot", figure=chart, change=pick, role="img", aria_label=f"Chart: {title}"),
    )


def cards(charts: Sequence[Figure]) -> Node:
    return h("div.wb-cards", map(card, charts))


def key(meaning: str, colour: str, dash: str = "solid") -> Node:
    return h("span.wb-key", swatch(colour, dash), meaning)


def have_points(charts: Sequence[Figure]) -> bool:
    return any(trace["x"]["bdata"] for chart in charts for trace in chart["data"])


def numbers_in(packed: dict[str, str]) -> np.ndarray:
    return np.frombuffer(base64.b64decode(packed["bdata"]))


def metric_axis(metric: str, highest: float = 1) -> dict[str, Any]:
    return {"tickformat": ".1~%"} if words.is_share(metric, highest) else {}


def log_axis(values: Any) -> dict[str, Any]:
    """Plotly would crowd nine ticks into each of one or two decades."""
    values = np.asarray(values, np.float64)
    values = values[np.isfinite(values) & (values > 0)]
    decades = np.log10(values.max() / values.min()) if len(values) else 0
    ticks = {"dtick": "D2"} if 0.6 < decades < 2 else {"dtick": 1} if 2 <= decades < 5 else {}
    return {"type": "log", "tickformat": ",.3~g", "minorloglabels": "complete", "nticks": 5} | ticks


def upright(x: float, colour: str, dash: str) -> dict[str, Any]:
    look = {"type": "line", "layer": "below", "line": {"color": colour, "width": 1, "dash": dash}}
    return look | {"yref": "paper", "y0": 0, "y1": 1, "x0": x, "x1": x}


def _packed(values: Any) -> dict[str, str]:
    """As plotly's typed array: many numbers cost no more than few, and NaN is no trouble."""
    return {"dtype": "f8", "bdata": base64.b64encode(np.asarray(values, "<f8").tobytes()).decode()}
