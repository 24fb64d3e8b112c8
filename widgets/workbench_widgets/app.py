"""All panels on one screen."""

import ipywidgets as widgets

import workbench as wb
from workbench_widgets.control_panel import ControlPanel
from workbench_widgets.lifecycle import Execution, widgets_of
from workbench_widgets.monitor import Monitor
from workbench_widgets.panel import styled
from workbench_widgets.result_tabs import ResultTabs
from workbench_widgets.run_panel import RunPanel
from workbench_widgets.setup_tabs import SetupTabs
from workbench_widgets.unfinished import UnfinishedRuns

_open: list["Workbench"] = []


class Workbench(RunPanel):
    """Choose a model, data and hyperparameters, press Start, and watch. Or show a given `run`.

    When its cell runs again, the new one takes over a run that is under way. If it is given
    another, it stops that run instead, so that none trains unseen.
    """

    def __init__(self, run: wb.Run | None = None) -> None:
        super().__init__(run)
        monitor, self._execution = self._monitor, Execution.current()
        self._succeed([bench for bench in _open if self._execution.may_replace(bench._execution)])
        self._setup = SetupTabs()
        offer, controls = (
            UnfinishedRuns(monitor),
            ControlPanel(monitor, new_run=self._setup.new_run),
        )
        self._results = ResultTabs(monitor, self._setup)
        self._results.widget.observe(self._callback(self._results.open), "selected_index")
        columns = styled(widgets.Box([self._setup.widget, self._results.widget]), "wb-columns")
        self.add_class("wb-app")
        self._lay_out(offer, controls, self._message, columns)
        monitor.on_switch(self._callback(self._describe_run))
        self._callback(self._describe_run)()
        _open.append(self)

    def close(self) -> None:
        """Stops a run that is training."""
        if self in _open:
            _open.remove(self)
            if self._monitor.is_running:
                self._monitor.show(None)
            for widget in widgets_of(self):
                widget.close()
            # The notebook's history of outputs keeps this object, so it lets go of the rest.
            self.children, self._monitor = (), Monitor(self.run)
            self._monitor.remove(self)
            del self._setup, self._results
        super().close()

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
