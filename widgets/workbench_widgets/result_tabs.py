"""The views of the run on show. Each is made when it is first opened, and idle while hidden."""

from collections.abc import Callable
from functools import partial

import ipywidgets as widgets

from workbench_widgets.chart_panel import ChartPanel
from workbench_widgets.checkpoint_panel import CheckpointPanel
from workbench_widgets.code_panel import CodePanel
from workbench_widgets.compare_panel import ComparePanel
from workbench_widgets.inside_panel import InsidePanel
from workbench_widgets.mistakes_panel import MistakesPanel
from workbench_widgets.monitor import Monitor
from workbench_widgets.panel import styled
from workbench_widgets.predict_panel import PredictPanel
from workbench_widgets.run_panel import RunPanel
from workbench_widgets.setup_tabs import SetupTabs
from workbench_widgets.steer_panel import SteerPanel
from workbench_widgets.sweep_panel import SweepPanel


class ResultTabs:
    def __init__(self, monitor: Monitor, setup: SetupTabs) -> None:
        self._monitor = monitor
        makers: dict[str, list[Callable[[Monitor], RunPanel]]] = {
            "Curves": [ChartPanel, CheckpointPanel],
            "Steer": [partial(SteerPanel, new_run=setup.new_run)],
            "Compare": [ComparePanel],
            "Sweep": [lambda monitor: SweepPanel(monitor, settings=setup.settings)],
            "Mistakes": [MistakesPanel],
            "Predict": [PredictPanel],
            "Inside": [InsidePanel],
            "Code": [CodePanel],
        }
        self._makers = makers
        pages = [styled(widgets.VBox(), "wb-results") for _ in makers]
        self.widget = widgets.Tab(pages, titles=tuple(makers))

    @property
    def shown(self) -> list[RunPanel]:
        index = self.widget.selected_index
        return [] if index is None else list(self.widget.children[index].children)

    def open(self) -> None:
        """Show the chosen tab's panels, and hide the others'."""
        for index, page in enumerate(self.widget.children):
            is_shown = index == self.widget.selected_index
            if is_shown and not page.children:
                makers = self._makers[self.widget.titles[index]]
                page.children = [make(self._monitor) for make in makers]
            for panel in page.children:
                panel._set_shown(is_shown)
