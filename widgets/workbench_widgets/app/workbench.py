"""All panels on one screen."""

from collections.abc import Iterable
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets.control_panel import ControlPanel
from workbench_widgets.figures import Figure, have_points
from workbench_widgets.lesson import Lesson
from workbench_widgets.lifecycle import Execution, widgets_of
from workbench_widgets.monitor import Monitor
from workbench_widgets.panel import styled
from workbench_widgets.result_tabs import ResultTabs
from workbench_widgets.run_charts import loss_of, metric_chart
from workbench_widgets.run_panel import RunPanel
from workbench_widgets.setup_tabs import SetupTabs
from workbench_widgets.unfinished import UnfinishedRuns

_open: list["Workbench"] = []


class Workbench(RunPanel):
    """Choose a model, data and hyperparameters, press Start, and watch. Or show a given `run`.

    For a lesson, `recipe` and any `settings` of `wb.Run` fill in the tabs. `hide` names tabs and
    controls as they are labelled, and `only` the fields that stay in the tabs on the left.

    When its cell runs again, the new one takes over a run that is under way. If it is given
    another, it stops that run instead, so that none trains unseen.
    """

    def __init__(
        self,
        run: wb.Run | None = None,
        *,
        recipe: str | None = None,
        hide: Iterable[str] | str = (),
        only: Iterable[str] | str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(run)
        monitor, self._execution = self._monitor, Execution.current()
        self._setup = SetupTabs(recipe, settings)
        self._succeed([bench for bench in _open if self._execution.may_replace(bench._execution)])
        offer, controls = (
            UnfinishedRuns(monitor),
            ControlPanel(monitor, new_run=self._setup.new_run),
        )
        self._results = ResultTabs(monitor, self._setup)
        columns = styled(widgets.Box([self._setup.widget, self._results.widget]), "wb-columns")
        self.add_class("wb-app")
        self._lay_out(offer, controls, self._message, columns)
        Lesson(hide, only).arrange(self, self._setup.widget, self._results)
        self._results.widget.observe(self._callback(self._results.open), "selected_index")
        monitor.add(self)
        monitor.on_switch(self._callback(self._describe_run))
        self._callback(self._describe_run)()
        _open.append(self)

    def close(self) -> None:
        """Stops a run that is training."""
        if self in _open:
            _open.remove(self)
            self._monitor.remove(self)
            if self._monitor.is_running:
                self._monitor.show(None)
            for widget in widgets_of(self):
                widget.close()
            # The notebook's history of outputs keeps this object, so it lets go of the rest.
            self.children, self._monitor = (), Monitor(self.run)
            self._monitor.remove(self)
            del self._setup, self._results
        super().close()

    def _draw(self, run: wb.Run | None) -> None:
        """Its panels draw themselves."""

    def _figures(self) -> list[Figure]:
        """Those of the open tab, or if they are empty the run's curves."""
        own = [figure for panel in self._results.shown for figure in panel._figures()]
        metric = "mae" if self.run and self.run.task == "regression" else "accuracy"
        names = metric, loss_of(self.run)
        return own if have_points(own) else [metric_chart(self.run, name) for name in names]

    def _is_training(self) -> bool:
        return super()._is_training() or any(panel._is_training() for panel in self._results.shown)

    def _succeed(self, earlier: list["Workbench"]) -> None:
        for bench in reversed(earlier):
            is_replaced = self._execution.replaces(bench._execution)
            run = bench.run
            is_wanted = run is not None and self.run in (None, run)
            if (
                run
                and is_wanted
                and (run.state == "running" or (is_replaced and run.state == "paused"))
            ):
                bench._monitor.pass_run_to(self._monitor)
            if is_replaced:
                bench._monitor.show(None)
                bench.close()

    def _describe_run(self) -> None:
        if run := self.run:
            self._setup.describe(run)
