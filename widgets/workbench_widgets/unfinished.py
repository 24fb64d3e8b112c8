"""The offer to continue runs that were cut short, or whose panels are out of sight."""

import ipywidgets as widgets

import workbench as wb
from workbench_widgets.monitor import Monitor, active_runs
from workbench_widgets.panel import set_visible, styled
from workbench_widgets.run_panel import RunPanel


class UnfinishedRuns(RunPanel):
    """Hidden unless there is such a run, and none is on show yet."""

    def __init__(self, monitor: Monitor) -> None:
        super().__init__(monitor)
        active = active_runs()
        options = [
            (
                f"{i.name}: {i.model}, {i.data}, {i.state} at epoch {i.epoch:.1f} of {i.epochs}",
                i.dir,
            )
            for i in reversed(wb.list_runs())
            if i.state == "interrupted" or i.dir in active
        ]
        self._is_dismissed = not options
        self._runs = styled(widgets.Dropdown(description="Unfinished", options=options), "wb-grow")
        buttons = (
            self._button("Continue", "play", "Show this run and go on with it", self._continue),
            self._button("Dismiss", "", "Hide this; the run stays on disk", self._dismiss),
        )
        self._lay_out(
            styled(widgets.HBox([self._runs, *buttons]), "wb-row", "wb-offer"), self._message
        )
        monitor.on_switch(lambda: self._message.show(""))
        monitor.add(self)

    def _continue(self) -> None:
        self._open_and_show(self._runs.value).resume()

    def _dismiss(self) -> None:
        self._is_dismissed = True

    def _draw(self, run: wb.Run | None) -> None:
        is_offering = not self._is_dismissed and run is None
        set_visible(self.children[0], is_offering)
        set_visible(self, is_offering or bool(self._message.value))
