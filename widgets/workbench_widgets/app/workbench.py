"""All panels on one screen."""

import threading
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import workbench as wb
from workbench_widgets.app.presets import preset_values
from workbench_widgets.app.run_panels import RunPanel
from workbench_widgets.charts.figures import have_points
from workbench_widgets.core import compiling, notebook, origins
from workbench_widgets.core.notebook import Execution
from workbench_widgets.core.stage import Shown
from workbench_widgets.core.still import Picture
from workbench_widgets.core.view import View
from workbench_widgets.core.workspace import Workspace
from workbench_widgets.forms.lesson import TABS, Lesson
from workbench_widgets.markup.elements import button
from workbench_widgets.markup.nodes import Child, Node, h
from workbench_widgets.results.checkpoints import Checkpoints
from workbench_widgets.results.code import Code
from workbench_widgets.results.controls import Controls, UnfinishedRuns
from workbench_widgets.results.curves import Curves
from workbench_widgets.results.hints import Hints
from workbench_widgets.results.inside import Inside
from workbench_widgets.results.mistakes import Mistakes
from workbench_widgets.results.predict import Predict
from workbench_widgets.results.rate import RateSearch
from workbench_widgets.results.runs import Runs
from workbench_widgets.results.sweep import SweepView
from workbench_widgets.results.watched import WatchCheckpoints, WatchControls, WatchCurves
from workbench_widgets.setup.changes import also_set, difference
from workbench_widgets.setup.data import DataSection
from workbench_widgets.setup.model import ModelSection
from workbench_widgets.setup.training import TrainingSection

_open: list["Workbench"] = []


class Workbench(RunPanel):
    """Choose data, a model and hyperparameters, press Start, and watch the network learn.

    Put it on a cell's last line to show it. The run trains in the background, and `run` gives it
    to your code. When the cell runs again, the new workbench takes over a run or a sweep that is
    under way. If it is given another run, it stops the old one, so that none trains unseen.

    Args:
        run: A `wb.Run` to show and steer, or what `wb.watch` gave. With a watch, the workbench
            appears by itself if the loop begins in the same cell.
        recipe: The name of one of the zoo's recipes, which fills in the form.
        hide: Sections, tabs and controls to leave out for a lesson, named as they are labelled.
        only: The only fields that the form shows.
        **settings: The form's first values. They are arguments of `wb.Run` and of
            `wb.datasets.load`, as in `Workbench(data=frame, label="price")`.

    Examples:
        >>> from workbench_widgets import Workbench
        >>> bench = Workbench(model="mlp", data="moons", only=["lr", "epochs"])
        >>> bench.run is None  # until Start is pressed
        True
    """

    _for_watches = WatchControls, WatchCurves, WatchCheckpoints

    def __init__(
        self,
        run: Shown | None = None,
        *,
        recipe: str | None = None,
        hide: Iterable[str] | str = (),
        only: Iterable[str] | str | None = None,
        **settings: Any,
    ) -> None:
        lesson, presets = Lesson(hide, only), preset_values(recipe, settings)
        if isinstance(run, wb.Run):  # what the lesson leaves open is as in that run
            stated = {key: presets[key] for key in presets if "data" in settings or key != "data"}
            presets = origins.settings_of(run) | stated
        super().__init__(run, Workspace(presets, has_form=True, is_hidden=lesson.hides))
        self._lesson, self._execution = lesson, Execution.current()
        self._workspace.can_steer = "Steer" not in lesson.hidden
        self._arrange()
        if "data" in settings:
            self._check_data()
        self._succeed([bench for bench in _open if self._execution.may_replace(bench._execution)])
        self._open()
        compiling.begin(self._workspace.notify)
        _open.append(self)
        is_awaiting = isinstance(run, wb.Watch) and self._execution.request is not None
        self._stop_awaiting = run.subscribe(self._appear) if run and is_awaiting else lambda: None

    def close(self) -> None:
        """Take the panel out of the notebook, and stop a run or a sweep that is training."""
        if self in _open:
            _open.remove(self)
            self._stop_awaiting()
            super().close()
            self._sweep.sweeping.stop()
            if self._workspace.job:
                self._workspace.job[1].cancel()
            if self._workspace.stage.is_running:
                self._workspace.show(None)
            self._let_go()
        super().close()

    def _let_go(self) -> None:
        """The notebook's history of outputs keeps this object, but must not keep its data."""
        run, self._workspace = self.run, Workspace()
        self._workspace.stage.shown = run
        self._workspace.stage.detach()
        del self._offer, self._controls, self._hints, self._sections, self._tabs
        del self._curves, self._search, self._sweep, self._watch_views, self._watch_tabs

    def _appear(self, event: wb.Event) -> None:
        """A notebook would display it only after the cell's last line, and so after the loop."""
        self._stop_awaiting()
        if (
            threading.current_thread() is threading.main_thread()
            and self._execution == Execution.current()
        ):
            self._ipython_display_()

    def _ipython_display_(self) -> None:
        self._stop_awaiting()
        super()._ipython_display_()

    def _arrange(self) -> None:
        new = self._new
        self._offer, self._controls, self._hints = new(UnfinishedRuns), new(Controls), new(Hints)
        self._sections = new(DataSection), new(ModelSection), (training := new(TrainingSection))
        self._curves, runs, self._sweep = new(Curves), new(Runs), new(SweepView)
        self._search = self._curves.visitor = new(RateSearch)
        for section in self._sections:
            section.lesson = self._lesson
        training.find_rate = self._hints.find_rate = self._find_rate
        others = [new(kind) for kind in (Mistakes, Predict, Inside, Code)]
        pages: list[list[View]] = [[self._curves, new(Checkpoints)], [runs], [self._sweep]]
        titled = zip(TABS, pages + [[view] for view in others], strict=True)
        self._tabs = {title: page for title, page in titled if title not in self._lesson.hidden}
        self._controls.has_run_menu = self._watch_views[0].has_run_menu = True
        of_watches: dict[str, list[View]] = {"Curves": self._watch_views[1:], "Runs": [runs]}
        self._watch_tabs = {title: of_watches[title] for title in self._tabs if title in of_watches}
        self._tab = ""
        runs.open_sweep = self._open_sweep if "Sweep" in self._tabs else None

    def _check_data(self) -> None:
        """A lesson's mistake is raised. Data that only lacks a choice has its controls."""
        values = self._workspace.draft.values
        try:
            self._workspace.inputs.data(values).result()
        except ValueError as error:
            fields = notebook.field_names(getattr(values["data"], "value", None))
            if not getattr(error, "columns", fields) or self._lesson.hides("data.label"):
                raise

    def _find_rate(self) -> None:
        self._search.begin()
        self._tab = "Curves" if "Curves" in self._tabs else self._tab

    def _open_sweep(self, folder: Path) -> None:
        self._sweep.open(folder)
        if self._workspace.stage.watch:
            self._workspace.show(None)
        self._tab = "Sweep"

    def _pages(self) -> tuple[dict[str, list[View]], str]:
        """The tabs that suit what is on show, and the title of the open one."""
        tabs = self._watch_tabs if self._workspace.stage.watch else self._tabs
        return tabs, self._tab if self._tab in tabs else next(iter(tabs), "")

    def _shown(self) -> list[View]:
        tabs, title = self._pages()
        is_watch = self._workspace.stage.watch is not None
        around = self._watch_views[:1] if is_watch else [self._controls, *self._sections]
        return [*around, *tabs.get(title, ())]

    def _results(self, before: Child = None, after: Child = None) -> Node:
        tabs, title = self._pages()
        buttons = (self._tab_button(other, other == title) for other in tabs)
        page = [view.drawn() for view in tabs.get(title, ())]
        return h(
            "div.wb-results",
            h("div.wb-tabs", buttons, role="tablist", aria_label="Results"),
            h("div.wb-page", before, page, role="tabpanel", aria_label=title, key=title),
            after,
            self._notices(),
        )

    def _content(self) -> Child:
        if self._workspace.stage.watch:
            return self._watch_views[0].drawn(), h("div.wb-columns", self._results())
        setup, workspace = [section.drawn() for section in self._sections], self._workspace
        drawn = {key for section in self._sections for key in section.drawn_keys}
        has_form = any(node.children for node in setup)
        form = h("div.wb-fields", setup, also_set(workspace, drawn, self._lesson))
        changes = difference(workspace)
        search = None if "Curves" in self._tabs else self._search.drawn()
        results = self._results(search, (self._hints.drawn(), None if has_form else changes))
        left = (
            h("div.wb-setup", form, changes, h("div.wb-help-line"), key="setup")
            if has_form
            else None
        )
        return self._offer.drawn(), self._controls.drawn(), h("div.wb-columns", left, results)

    def _tab_button(self, title: str, is_chosen: bool) -> Node:
        return button(
            title,
            partial(setattr, self, "_tab", title),
            look="tab",
            about="tab",
            role="tab",
            aria_selected=str(is_chosen).lower(),
            tabindex=0 if is_chosen else -1,
        )

    def _is_hidden(self, node: Node) -> bool:
        return self._lesson.hides_node(node)

    def _picture(self) -> Picture | None:
        """That of the open tab, or if it is empty the run's curves."""
        own = super()._picture()
        curves = self._watch_views[1] if self._workspace.stage.watch else self._curves
        return own if own and have_points(own.charts) else curves.picture()

    def _succeed(self, earlier: list["Workbench"]) -> None:
        for bench in reversed(earlier):
            is_replaced, run = self._execution.replaces(bench._execution), bench.run
            is_under_way = run and (
                run.state == "running" or (is_replaced and run.state == "paused")
            )
            if is_under_way and self.run in (None, run):
                self._workspace.take_over(bench._workspace)
            if is_replaced:
                self._sweep.take_over(bench._sweep)
                sweep = self._sweep.sweeping.sweep
                if sweep and sweep.state == "running" and "Sweep" in self._tabs:
                    self._tab = "Sweep"
                bench._workspace.show(None)
                bench.close()
