"""Where the network goes wrong."""

from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import mistake_views, text
from workbench_widgets.browser import Clickable
from workbench_widgets.monitor import Monitor
from workbench_widgets.panel import set_visible, styled
from workbench_widgets.run_panel import MeasuringPanel


class MistakesPanel(MeasuringPanel):
    """The confusion matrix with each class's scores, or the residuals, and the samples with the
    highest loss. A click on a count shows that cell's samples."""

    def __init__(self, run: wb.Run | Monitor | None = None) -> None:
        super().__init__(run)
        self._mistakes: Any = None
        self._cell: mistake_views.Cell | None = None
        self._split = widgets.Dropdown(description="on", options=["validation", "training"])
        self._split.observe(self._callback(lambda: None), "value")
        self._summary, self._examples = styled(widgets.HTML(), "wb-grow"), widgets.HTML()
        self._matrix = styled(Clickable(self._on_cell), "wb-confusion")
        self._plots = self._new_plots()
        row = styled(widgets.HBox([self._split, self._summary]), "wb-row")
        self.add_class("wb-mistakes")
        self._lay_out(row, self._message, self._matrix, self._plots, self._examples)
        self._clear()
        self._monitor.on_switch(self._forget_cell)
        self._monitor.add(self)

    def _forget_cell(self) -> None:
        self._cell = None

    def _on_cell(self, key: str) -> None:
        label, answer = map(int, key.split())
        self._cell = None if self._cell == (label, answer) else (label, answer)
        self._callback(self._show)()

    def _choices(self) -> object:
        return self._split.value

    def _clear(self) -> None:
        self._mistakes, self._matrix.value, self._examples.value = None, "", ""
        self._summary.value = text.muted("Start a run to see its mistakes.")
        set_visible(self._plots, False)

    def _measure(self, run: wb.Run) -> None:
        copy = run.inspect()
        found = self._mistakes = copy.mistakes("train" if self._split.index else None)
        self._show()
        kind = "training" if found.split is run.data.train else "validation"
        samples = f"{len(found.labels):,} {kind} samples"
        if found.classes:
            words = f"{(found.labels != found.answers).sum():,} of {samples} are wrong"
        else:
            words = f"{samples} are off by {abs(found.residuals).mean():.4g} on average"
        self._summary.value = text.muted(f"At epoch {copy.epoch:.1f}, {words}.")

    def _show(self) -> None:
        if (found := self._mistakes) is None:
            return
        set_visible(self._plots, not found.classes)
        self._plots.figures = [] if found.classes else mistake_views.residual_charts(found)
        self._matrix.value = (
            mistake_views.confusion_table(found, self._cell) if found.classes else ""
        )
        self._examples.value = mistake_views.examples(found, self._cell)
