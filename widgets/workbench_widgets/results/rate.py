"""The search for a learning rate. It changes no run, and leaves none behind."""

import tempfile
from pathlib import Path
from typing import Any

import workbench as wb
from workbench_widgets.charts import figures
from workbench_widgets.charts.curves import range_test_chart
from workbench_widgets.core.tasks import Latest, Task
from workbench_widgets.core.view import View, outcome, source_of
from workbench_widgets.markup import words
from workbench_widgets.markup.elements import button
from workbench_widgets.markup.nodes import Child, h


class RateSearch(View):
    """Its result goes when the run on show, or any other setting of the form, changes."""

    def set_up(self) -> None:
        self._searches = Latest(self.workspace.notify)

    def begin(self) -> None:
        if self.run is None and self.workspace.new_run:
            self.workspace.show(self.workspace.new_run())
        if (task := self._searches.peek(self._question())) is None or task.is_done:
            self._searches.forget()
            self._searches.get(self._question(), self._search)

    def draw(self) -> Child:
        if (task := self._searches.peek(self._question())) is None:
            self._searches.forget()
            return None
        close = button(
            "×", self._searches.forget, look="icon", about="rate", aria_label="Close the search"
        )
        if task.value is None:
            return h(
                "figure.wb-card",
                h("figcaption", h("b", "Learning rate"), close),
                outcome(task, "Trying rising rates on a copy"),
            )
        source, test = task.value
        use = button(
            f"Use {words.exact(test.suggestion)}",
            lambda: self._use(test.suggestion),
            look="primary",
        )
        heading = h("b", f"Rising rates, on {source}"), h("span.wb-row", use, close)
        return figures.card(range_test_chart(test), heading)

    def _question(self) -> object:
        values = self.workspace.draft.values
        return self.workspace.stage.turn, {
            k: v for k, v in values.items() if k not in ("lr", "epochs")
        }

    def _search(self, task: Task) -> tuple[str, Any]:
        """On the run if it can go on with the form's values, and else as a new run would begin."""
        workspace, run = self.workspace, self.run
        if run and not (workspace.has_form and workspace.obstacle):
            return source_of(run, run.progress.epoch), run.find_lr()
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            trial = wb.Run(**workspace.arguments(task)[1], dir=Path(folder, "run"))
            try:
                return "a new run", trial.find_lr()
            finally:
                trial.delete()

    def _use(self, rate: float) -> None:
        self.workspace.draft.edit("lr", rate)
        self._searches.forget()
