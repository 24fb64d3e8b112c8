"""The run as a script."""

from html import escape

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import text
from workbench_widgets.monitor import Monitor
from workbench_widgets.panel import styled
from workbench_widgets.run_panel import RunPanel


class CodePanel(RunPanel):
    """Shows `run.to_code()`, and saves it through the browser."""

    def __init__(self, run: wb.Run | Monitor | None = None) -> None:
        super().__init__(run)
        self._script = widgets.HTML()
        self._save = self._button("Download script", "download", "Save it as a file", self._on_save)
        note = widgets.HTML(text.muted("It trains this run again, with every change you made."))
        row = styled(widgets.HBox([self._save, styled(note, "wb-grow")]), "wb-row")
        self._lay_out(row, self._message, self._script)
        self._monitor.add(self)

    def _on_save(self) -> None:
        if run := self.run:
            self._bridge.download(f"{run.dir.name}.py", run.to_code().encode())

    def _draw(self, run: wb.Run | None) -> None:
        self._save.disabled = run is None
        script = run.to_code() if run else "# Start a run to see its script."
        self._script.value = f'<pre class="wb-code">{escape(script)}</pre>'
