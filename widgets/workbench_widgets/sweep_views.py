"""A sweep's leaderboard and charts."""

import math
from collections.abc import Sequence
from html import escape
from typing import Any

import workbench as wb
from workbench_widgets import figures, text
from workbench_widgets.figures import BLUE, GREEN, GREY, ORANGE, Figure

_MOST_DRAWN = 50
_MOST_TICKS = 5
_HIDDEN = {"visible": False, "fixedrange": True}


def status(sweep: wb.Sweep | None, state: str, trials: Sequence[wb.Trial]) -> str:
    if sweep is None:
        return text.muted("Each trial is a run with other values for the settings above.")
    done = sum(trial.state not in ("running", "stopped") for trial in trials)
    headline = f"<b>{state.capitalize()}</b> &nbsp;{done} of {sweep.total} trials"
    best = sweep.best
    leader = f"best: trial {best.number}, {text.score(best.scores[-1], 4)}" if best else ""
    return text.status_line(headline, [leader, sweep.dir.name], done / sweep.total)


def leaderboard(sweep: wb.Sweep | None, ranked: Sequence[wb.Trial]) -> str:
    """Each button's key is a trial's number."""
    if sweep is None or not ranked:
        return text.muted("The best trials will come first here. Click one to open it.")
    names = "trial", "state", sweep.metric, "epoch", *sweep.space
    head = "".join(f"<th>{escape(name.replace('_', ' '))}</th>" for name in names)
    return (
        f"<table><thead><tr>{head}</tr></thead><tbody>{''.join(map(_row, ranked))}</tbody></table>"
    )


def charts(sweep: wb.Sweep | None, ranked: Sequence[wb.Trial]) -> list[Figure]:
    """The best trial is orange and on top, running ones are green, and those cut short grey."""
    if sweep is None:
        return [figures.figure(title, [], "", _HIDDEN, _HIDDEN) for title in ("Curves", "Settings")]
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
        if trial.state != "diverged"
    ]
    split, _, metric = sweep.metric.partition("_")
    title = f"{figures.title_of(metric)}, {'validation' if split == 'val' else 'training'}"
    margin = {"l": 42, "r": 12, "t": 28, "b": 32}
    over_epochs = figures.figure(title, curves, "epoch", {"rangemode": "tozero"}, margin=margin)
    return [over_epochs, _parallel_coordinates(sweep, looks)]


def _row(trial: wb.Trial) -> str:
    score = "–" if trial.score is None else text.score(trial.score, 4)
    rest = score, str(len(trial.scores)), *map(text.value, trial.settings.values())
    cells = (
        text.button(str(trial.number), str(trial.number), tip="Open this trial"),
        f'<span title="{escape(trial.message)}">{trial.state}</span>',
        *map(escape, rest),
    )
    return f"<tr>{''.join(f'<td>{cell}</td>' for cell in cells)}</tr>"


def _look(trial: wb.Trial, is_best: bool) -> dict[str, Any]:
    colour = ORANGE if is_best else {"finished": BLUE, "running": GREEN}.get(trial.state, GREY)
    line = {"color": colour, "width": 2.5 if is_best else 1.2}
    opacity = 1 if colour in (ORANGE, GREEN) else 0.6
    return {"colour": colour, "line": line, "opacity": opacity, "showlegend": is_best}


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
        if trial.scores and math.isfinite(trial.scores[-1]) and trial.state != "diverged"
    }
    axes = {name: _Axis(values) for name, values in sweep.space.items()}
    outcome = _Axis((min(scores.values(), default=0), max(scores.values(), default=1)))
    traces = []
    for trial, look in looks:
        y = [axis.place(trial.settings[name]) for name, axis in axes.items()]
        y += [outcome.place(scores[trial.number])] if trial.number in scores else []
        hover = escape(f"trial {trial.number}: {text.settings(trial.settings)}", quote=False)
        style = look | {"hovertemplate": "%{fullData.meta}<extra></extra>", "meta": hover}
        traces.append(figures.line(f"trial {trial.number}", range(len(y)), y, dots=True, **style))
    axes[sweep.metric] = outcome
    labels = [
        {"x": x, "y": axis.place(tick), "text": escape(text.shortened(text.value(tick), 10), False)}
        | {"showarrow": False, "xanchor": "left", "yanchor": "bottom", "font": {"size": 10}}
        for x, axis in enumerate(axes.values())
        for tick in axis.ticks()
    ]
    names = [name.rpartition(".")[2].replace("_", " ") for name in sweep.space] + ["score"]
    names = [escape(text.shortened(name, 45 // len(names)), quote=False) for name in names]
    across = {"tickvals": list(range(len(axes))), "ticktext": names, "fixedrange": True}
    return figures.figure(
        "",
        traces,
        "",
        x=across | {"tickangle": 0, "range": [-0.06 * len(axes), 1.15 * len(axes) - 1]},
        y=_HIDDEN | {"range": [-0.04, 1.14]},
        margin={"l": 8, "r": 8, "t": 6, "b": 24},
        annotations=labels,
    )
