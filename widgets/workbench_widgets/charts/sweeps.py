"""A sweep's curves, and its trials' settings beside their scores."""

import math
from collections.abc import Sequence
from typing import Any

import workbench as wb
from workbench_widgets.charts import figures
from workbench_widgets.charts.figures import BLUE, GREEN, GREY, ORANGE, Figure
from workbench_widgets.markup import labels, words

MEANINGS = {"best": ORANGE, "finished": BLUE, "running": GREEN, "cut short or changed": GREY}
"""What each colour stands for."""

_MOST_DRAWN, _MOST_TICKS = 50, 5
_HIDDEN = {"visible": False, "fixedrange": True}
_UNDRAWN = "diverged", "deleted"


def sweep_charts(sweep: wb.Sweep, ranked: Sequence[wb.Trial]) -> list[Figure]:
    best = sweep.best
    running = [trial for trial in ranked[_MOST_DRAWN:] if trial.state == "running"]
    looks = [(t, _look(t, t == best)) for t in reversed([*ranked[:_MOST_DRAWN], *running])]
    curves = [
        figures.line(
            f"trial {trial.number}",
            *sweep.curves(trial.number).get(sweep.metric, probes=trial.state == "running"),
            **look,
        )
        for trial, look in looks
        if trial.state not in _UNDRAWN
    ]
    title, vertical = words.metric_title(sweep.metric), figures.metric_axis(sweep.metric)
    over_epochs = figures.figure(title, curves, "epoch", {"rangemode": "tozero"}, vertical)
    return [over_epochs, _parallel_coordinates(sweep, looks)]


def _look(trial: wb.Trial, is_best: bool) -> dict[str, Any]:
    colour = ORANGE if is_best else MEANINGS.get(trial.state, GREY)
    line = {"color": colour, "width": 2.5 if is_best else 1.2}
    opacity = 1 if colour in (ORANGE, GREEN) else 0.6
    return {"colour": colour, "line": line, "opacity": opacity, "showlegend": is_best}


def _short(text: str, most: int) -> str:
    return figures.plain(words.shortened(text, most))


class _Axis:
    """Places a setting's values, or the scores, between 0 and 1."""

    def __init__(self, values: Any) -> None:
        self._values = values

    def place(self, value: Any) -> float:
        if isinstance(self._values, list):
            count = len(self._values)
            return self._values.index(value) / (count - 1) if count > 1 else 0.5
        low, high, *is_log = self._values
        low, high, value = map(math.log if is_log else float, (low, high, value))
        return float((value - low) / (high - low)) if high > low else 0.5

    def ticks(self) -> list[Any]:
        if isinstance(self._values, list):
            return self._values[:: math.ceil(len(self._values) / _MOST_TICKS)]
        return list(dict.fromkeys(self._values[:2]))


def _parallel_coordinates(sweep: wb.Sweep, looks: list[tuple[wb.Trial, dict[str, Any]]]) -> Figure:
    """Plain lines: plotly's own parcoords needs WebGL, and cannot follow the page's theme."""
    scores = {
        trial.number: trial.scores[-1]
        for trial, _ in looks
        if trial.scores and math.isfinite(trial.scores[-1]) and trial.state not in _UNDRAWN
    }
    axes = {name: _Axis(values) for name, values in sweep.space.items()}
    outcome = _Axis((min(scores.values(), default=0), max(scores.values(), default=1)))
    traces = []
    for trial, look in looks:
        y = [axis.place(trial.settings[name]) for name, axis in axes.items()]
        y += [outcome.place(scores[trial.number])] if trial.number in scores else []
        hover = figures.plain(f"trial {trial.number}: {labels.listed(trial.settings)}")
        style = look | {"hovertemplate": "%{fullData.meta}<extra></extra>", "meta": hover}
        traces.append(figures.line(f"trial {trial.number}", range(len(y)), y, dots=True, **style))
    axes[sweep.metric] = outcome

    def told(axis: _Axis, tick: Any) -> str:
        return words.score(sweep.metric, tick) if axis is outcome else words.value(tick)

    ticks = [
        {"x": x, "y": axis.place(tick), "text": _short(told(axis, tick), 12)}
        | {"showarrow": False, "xanchor": "left", "yanchor": "bottom", "font": {"size": 10}}
        for x, axis in enumerate(axes.values())
        for tick in axis.ticks()
    ]
    names = [*map(labels.label, sweep.space), "Score"]
    names = [_short(name, 60 // len(names)) for name in names]
    across = {"tickvals": list(range(len(axes))), "ticktext": names, "fixedrange": True}
    return figures.figure(
        "Settings",
        traces,
        "",
        x=across
        | {
            "tickangle": 0,
            "ticklabeloverflow": "allow",
            "range": [-0.15 * len(axes), 1.15 * len(axes) - 1],
        },
        y=_HIDDEN | {"range": [-0.04, 1.14]},
        margin={"l": 8, "r": 8, "t": 6, "b": 24},
        annotations=ticks,
    )
