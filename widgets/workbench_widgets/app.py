"""All panels on one screen."""

import ipywidgets as widgets

import workbench as wb
from workbench_widgets.chart_panel import ChartPanel
from workbench_widgets.checkpoint_panel import CheckpointPanel
from workbench_widgets.control_panel import ControlPanel
from workbench_widgets.monitor import RunPanel
from workbench_widgets.panel import styled
from workbench_widgets.setup_tabs import SetupTabs
from workbench_widgets.unfinished import UnfinishedRuns


class Workbench(RunPanel):
    """Choose a model, data and hyperparameters, press Start, and watch. Or show a given `run`."""

    def __init__(self, run: wb.Run | None = None) -> None:
        super().__init__(run)
        monitor = self._monitor
        self._setup = SetupTabs()
        self._views = offer, controls, charts, checkpoints = (
            UnfinishedRuns(monitor),
            ControlPanel(monitor, new_run=self._setup.new_run),
            ChartPanel(monitor),
            CheckpointPanel(monitor),
        )
        results = styled(widgets.VBox([charts, checkpoints]), "wb-results")
        columns = styled(widgets.Box([self._setup.widget, results]), "wb-columns")
        self.add_class("wb-app")
        self._lay_out(offer, controls, self._message, columns)
        monitor.on_switch(self._callback(self._describe_run))
        self._callback(self._describe_run)()

    def close(self) -> None:
        for view in vars(self).get("_views", ()):
            view.close()
        super().close()

    def _describe_run(self) -> None:
        if run := self.run:
            self._setup.describe(run)
