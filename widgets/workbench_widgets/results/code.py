"""The run as a script."""

from workbench_widgets.core.view import Measurement, View, outcome
from workbench_widgets.markup.elements import button, muted, row
from workbench_widgets.markup.nodes import Child, h


class Code(View):
    def set_up(self) -> None:
        self._script = Measurement(self)

    def draw(self) -> Child:
        if (run := self.run) is None:
            return muted("Start a run to see its script.")
        save = button(
            "Download script", lambda: self.download_text(f"{run.dir.name}.py", run.to_code)
        )
        moment = run.state, self.workspace.stage.is_running or run.progress.step
        task = self._script.get((run, len(run.curves.changes)), moment, run.to_code)
        return (
            row(save, muted(f"It trains {run.name} again, with every change that you made.")),
            outcome(task, "Writing", lambda script: h("pre.wb-code", script, tabindex=0)),
        )
