"""Start, Pause, Step and Stop, with the run's name and progress."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import workbench as wb
from workbench_widgets.core import compiling
from workbench_widgets.core.library import network_of
from workbench_widgets.core.stage import Stage, active_runs
from workbench_widgets.core.view import View, waiting
from workbench_widgets.markup import messages, words
from workbench_widgets.markup.elements import alert, bar, button, menu, muted, row
from workbench_widgets.markup.nodes import Child, Node, h

_OVER = "stopped", "finished", "failed"
_MOST_OFFERS = 3


class Controls(View):
    shows_job = True

    def draw(self) -> Child:
        workspace, run = self.workspace, self.run
        name = run_menu(self) if self.has_run_menu else h("b", run.name if run else None)
        status: Child
        if workspace.job and workspace.is_busy:
            status = h("div.wb-status", row(name, h("div.wb-grow", waiting(*workspace.job))))
        else:
            status = _status(workspace.stage, name)
        buttons = self._main_button(), self._step_button(), self._last_button()
        last = workspace.stage.last_event
        ending = last.message if last and last.values.get("state") == "stopped" else ""
        error = str(run.error or "") if run and not run.is_diverging else ""
        return (
            h("div.wb-row.wb-controls", buttons, h("div.wb-grow", status)),
            alert(messages.reworded(error)),
            h("div.wb-message", messages.reworded(ending), role="status") if ending else None,
        )

    def _button(
        self, label: str, call: Callable[[], object] | None, tip: str, *names: str, look: str = ""
    ) -> Node:
        is_free = not self.workspace.is_busy or label in ("Pause", "Stop")
        return button(
            label,
            call if is_free else None,
            tip,
            look=look,
            names=names,
            data_repeats=label == "Step",
        )

    def _main_button(self) -> Node:
        """Its label says what it will do with the form's values."""
        workspace, run = self.workspace, self.run
        if run and workspace.stage.is_running:
            return self._button("Pause", run.pause, "Halt between two batches", look="primary")
        if run and not workspace.obstacle:
            verb = "go on" if run.state == "finished" else "resume"
            verb = verb if run.progress.step else "start"
            label = f"Apply and {verb}" if workspace.draft.edits else verb.capitalize()
            names = ["Start"] if verb == "start" else ["Resume", "Pause"]
            return self._button(
                label,
                lambda: workspace.apply().start(),
                f"Train {run.name}",
                *names,
                look="primary",
            )
        return self._start_button("Start new run" if run else "Start", "primary")

    def _start_button(self, label: str, look: str = "") -> Node:
        start = self.workspace.start_new if self.workspace.can_start else None
        return self._button(
            label, start, "Train from the beginning, in a fresh folder", "Start", look=look
        )

    def _step_button(self) -> Node:
        workspace, step = self.workspace, None
        if self.run is None and workspace.can_start:
            step = lambda: workspace.start_new(wb.Run.step)  # noqa: E731
        elif not (workspace.obstacle or workspace.stage.is_running):
            step = lambda: workspace.apply().step()  # noqa: E731
        return self._button("Step", step, "Train on one batch")

    def _last_button(self) -> Node:
        workspace, run = self.workspace, self.run
        is_under_way = (
            run and run.state in ("running", "paused") and not workspace.stage.is_watching
        )
        if not is_under_way and workspace.can_start and not workspace.obstacle:
            return self._start_button("New run")
        return self._button(
            "Stop", run.stop if run and is_under_way else None, "Halt, and unlock the run's folder"
        )


class UnfinishedRuns(View):
    """The offer to go on with runs that were cut short, or whose panels are out of sight."""

    _is_dismissed = False

    def draw(self) -> Child:
        if self._is_dismissed or self.workspace.stage.turn:
            return None
        active = active_runs()
        infos = [entry.info for entry in self.workspace.entries if entry.info and not entry.sweep]
        own = (info for info in infos if not info.is_watched)  # only its cell can go on with a loop
        found = [info for info in own if info.state == "interrupted" or info.dir in active]
        dismiss = button("Dismiss", lambda: setattr(self, "_is_dismissed", True), look="small")
        return [
            h(
                "div.wb-message.wb-row",
                h(
                    "span.wb-grow",
                    f"{info.name} ({_subject(info)}) is {info.state} at epoch "
                    f"{words.epoch(info.epoch)} of {info.epochs}.",
                ),
                button(
                    "Continue",
                    partial(self.workspace.open, info.dir, goes_on=True),
                    look="small",
                    about=info.id,
                ),
                dismiss if info is found[0] else None,
                names=["Unfinished"],
            )
            for info in found[:_MOST_OFFERS]
        ]


def run_menu(view: View) -> Node:
    workspace, run = view.workspace, view.workspace.stage.shown
    options: dict[Path | None, str] = {None: "A new run"} if workspace.has_form or not run else {}
    for entry in workspace.entries:
        if info := entry.info:
            place = f"{entry.sweep.name} " if entry.sweep and "/" not in entry.name else ""
            options[entry.dir] = f"{place}{entry.name}: {_subject(info)}"
    if run and run.dir not in options:
        options[run.dir] = run.name

    return menu(
        "Run", options, run and run.dir, workspace.open, names=["Run"], title="The run on show"
    )


def _subject(info: Any) -> str:
    if info.is_watched:
        return "own loop"
    return f"{network_of(info)} on {info.data}"


def _status(stage: Stage, name: Child) -> Child:
    headline, facts, fraction = _standing(stage)
    state = h("span.wb-state", headline)
    return h("div.wb-status", row(name, state, muted(" · ".join(facts))), bar(fraction))


def _standing(stage: Stage) -> tuple[str, list[str], float | None]:
    if (run := stage.run) is None:
        ahead = compiling.progress()
        facts = [f"compiling kernels, {ahead.done} of {ahead.total}"] if ahead else []
        return "Press Start to train.", facts, 0
    progress, state, last = run.progress, run.state, stage.last_event
    if stage.is_watching:
        epoch = last.epoch if last else 0
        headline = f"Watching, epoch {epoch:.1f} of {progress.epochs}"
        return headline, ["another program is training it"], epoch / progress.epochs
    if state == "running" and last and last.kind == "compiling":
        return "Compiling for this processor. Only the first start needs this.", [], None
    where = f"epoch {round(progress.epoch, 1):g} of {progress.epochs}"
    where += "" if state in ("running", "finished") else f", step {progress.step:,}"
    is_timed = progress.samples_per_sec and state == "running"
    facts = [f"{progress.samples_per_sec:,.0f} samples/s"] if is_timed else []
    if state in _OVER:
        facts.append(f"took {words.duration(progress.seconds)}")
    elif progress.seconds_left is not None:
        facts.append(f"{words.duration(progress.seconds_left)} left")
    return f"{state.capitalize()}, {where}", facts, progress.step / progress.steps
