"""Trying many settings."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import workbench as wb
from workbench_widgets.charts import figures
from workbench_widgets.charts.sweeps import MEANINGS, sweep_charts
from workbench_widgets.core import settings
from workbench_widgets.core.still import Picture
from workbench_widgets.core.sweeping import Sweeping
from workbench_widgets.core.view import View
from workbench_widgets.forms.ranges import Ranges
from workbench_widgets.markup import labels, words
from workbench_widgets.markup.elements import (
    alert,
    bar,
    button,
    labelled,
    menu,
    muted,
    row,
    table,
    text_box,
    tick_box,
)
from workbench_widgets.markup.nodes import Child, h

_SEARCHES = {"tpe": "learn as it goes", "random": "at random", "grid": "every combination"}


class SweepView(View):
    """The fields for the next sweep, and the leaderboard of the one on show."""

    search, trials, prunes = "tpe", "8", True

    def set_up(self) -> None:
        self.sweeping, self.ranges = Sweeping(self.workspace), Ranges()
        self._data: tuple[object, str] = None, ""  # the name of a sweep's data
        self._drawn: tuple[object, Child] = None, None

    def show(self, sweep: wb.Sweep) -> None:
        self.sweeping.sweep = sweep
        self.ranges.set(sweep.space)
        self.search, self.trials, self.prunes = sweep.search, str(sweep.total), sweep.prune

    def take_over(self, other: "SweepView") -> None:
        """Its sweeps go on as they are."""
        self.sweeping.started, other.sweeping.started = other.sweeping.started, []
        if sweep := other.sweeping.sweep:
            self.show(sweep)

    def open(self, folder: Path | None) -> None:
        if folder is not None:
            self.sweeping.open(folder)
            self.show(self.sweeping.sweep)  # type: ignore[arg-type]

    def draw(self) -> Child:
        sweep = self.sweeping.sweep
        self.follows_others = sweep is not None  # a cell may start it, or change one of its trials
        self.told_keys = self.ranges.keys if self.sweeping.can_start else ()
        form = self._form(sweep) if self.sweeping.can_start else None
        if sweep is None:
            told = "Each trial is a run with the other settings as they are, and values from above."
            return form, row(self._sweep_menu(None)), muted(told)
        state, trials = sweep.state, sweep.trials
        if state == "running" or self._drawn[0] != (sweep, trials):
            self._drawn = (sweep, trials), self._results(sweep, _ranked(sweep, trials))
        return (
            form,
            self._status(sweep, state, trials),
            alert(str(sweep.error or "")),
            self._drawn[1],
        )

    def picture(self) -> Picture:
        if (sweep := self.sweeping.sweep) is None:
            return Picture([], "")
        return Picture(sweep_charts(sweep, _ranked(sweep, sweep.trials)), self._described(sweep))

    def _described(self, sweep: wb.Sweep) -> str:
        if self._data[0] is not sweep and (trials := wb.list_runs(sweep.dir)):
            self._data = sweep, trials[0].data
        return _described(sweep, self._data[1] if self._data[0] is sweep else None)

    def _form(self, sweep: wb.Sweep | None) -> Child:
        message = self.workspace.message
        is_free = not (self.workspace.is_busy or (sweep and sweep.state == "running"))
        start = button(
            "Start sweep",
            self._start if is_free else None,
            look="primary",
            names=["Sweep"],
            data_submit=True,
        )
        prune = tick_box("Drop poor trials early", self.prunes, self.setter("prunes"))
        return h(
            "div.wb-form.wb-across",
            self.ranges.draw({message.key: message.text} if message else {}),
            labelled("Search", menu("Search", _SEARCHES, self.search, self.setter("search"))),
            labelled(
                "Trials", text_box("Trials", self.trials, self.setter("trials"), placeholder="all")
            ),
            h(
                "div.wb-contents",
                labelled("Drop poor trials early", prune, ".wb-tick"),
                names=["prune"],
            ),
            h("div.wb-field", start),
        )

    def _start(self) -> None:
        how = {"trials": self.trials, "search": self.search, "prune": self.prunes}
        self.sweeping.start(self.ranges.get(), **how)

    def _sweep_menu(self, sweep: wb.Sweep | None) -> Child:
        found = [entry.dir for entry in self.workspace.entries if entry.info is None]
        options: dict[Any, str] = {} if sweep else {None: "Open an earlier sweep"}
        options |= {folder: folder.name for folder in (*found, *([sweep.dir] if sweep else []))}
        return (
            menu("Sweep on show", options, sweep and sweep.dir, self.open)
            if sweep or found
            else None
        )

    def _status(self, sweep: wb.Sweep, state: str, trials: Sequence[wb.Trial]) -> Child:
        done = sum(trial.state not in ("running", "stopped") for trial in trials)
        call: Callable[[], object] | None
        if state == "running":
            label, call = "Halt", partial(sweep.stop, wait=False)
        else:
            can_go_on = state != "finished" and not self.workspace.is_busy
            label, call = "Go on", partial(self.sweeping.go_on, sweep) if can_go_on else None
        best = sweep.best
        headline = h("span.wb-state", f"{state.capitalize()}, {done} of {sweep.total} trials")
        return row(
            self._sweep_menu(sweep),
            h("div.wb-grow", headline, bar(done / sweep.total)),
            button(label, call, about=sweep.dir, names=["Halt"]),
            button(
                "Open best",
                partial(self._put_on_show, best) if best else None,
                about=best and best.dir,
            ),
        )

    def _results(self, sweep: wb.Sweep, ranked: list[wb.Trial]) -> Child:
        def line(trial: wb.Trial) -> list[Child]:
            opening = None if trial.state == "deleted" else partial(self._put_on_show, trial)
            return [
                button(
                    f"Trial {trial.number}", opening, "Put it on show", look="link", about=sweep.dir
                ),
                h("span", trial.state, title=trial.message or None),
                "–" if trial.score is None else words.score(sweep.metric, trial.score),
                str(len(trial.scores)),
                *(words.value(trial.settings[name]) for name in sweep.space),
            ]

        header = (
            "Trial",
            "State",
            words.metric_title(sweep.metric),
            "Epochs",
            *map(labels.label, sweep.space),
        )
        keys = [figures.key(meaning, colour) for meaning, colour in MEANINGS.items()]
        return (
            figures.cards(sweep_charts(sweep, ranked)),
            h("div.wb-legend.wb-keys", keys),
            h("div.wb-list", table(header, map(line, ranked))),
            muted(self._described(sweep)),
        )

    def _put_on_show(self, trial: wb.Trial) -> None:
        if not trial.dir.exists():
            raise ValueError(trial.message or f"Trial {trial.number} has no folder here yet.")
        self.workspace.show(trial.open())
        self.workspace.say(f"Trial {trial.number} is now the run on show. {trial.message}")


def _ranked(sweep: wb.Sweep, trials: Sequence[wb.Trial]) -> list[wb.Trial]:
    return [trials[number] for number in sweep.table().index if number < len(trials)]


def _described(sweep: wb.Sweep, data: str | None) -> str:
    """What its trials share, which may no longer be what the form shows."""
    shared = settings.completed(settings.from_arguments(sweep.arguments))
    named = {key: shared[key] for key in ("model", "optimizer", "epochs")} | settings.unusual(
        shared
    )
    named = ({"data": data} if data else {}) | named
    own = {key: value for key, value in named.items() if key not in sweep.space}
    return f"The trials of {sweep.dir.name} share: {labels.listed(own)}."
