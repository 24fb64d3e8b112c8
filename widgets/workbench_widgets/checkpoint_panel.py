"""Checkpoints: list, save, load and download."""

from collections.abc import Iterable
from pathlib import Path

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import text
from workbench_widgets.exports import FORMATS, download_of
from workbench_widgets.fields import Menu
from workbench_widgets.monitor import Monitor
from workbench_widgets.panel import styled
from workbench_widgets.run_panel import RunPanel

_COLUMNS = "{:>6} {:>8} {:>9} {:>9} {:>9} {:>9}  {}"
_FOR_CLASSES = {"train_accuracy": "train acc", "val_accuracy": "val acc", "val_loss": "val loss"}
_FOR_REGRESSION = {"train_mae": "train MAE", "val_mae": "val MAE", "val_loss": "val loss"}
_MOST_WHILE_RUNNING = 20


class CheckpointPanel(RunPanel):
    """A run's checkpoints, newest first, and a menu of the runs beside it."""

    def __init__(self, run: wb.Run | Monitor | None = None) -> None:
        super().__init__(run)
        self._shown: dict[Path, wb.Checkpoint] = {}
        self._list_is_for: object = ()
        self._menu_is_for: object = ()
        runs = styled(widgets.Dropdown(description="Run"), "wb-grow")
        self._runs = Menu(runs, self._on_menu)
        self._list = Menu(widgets.Select(rows=5, tooltip="Checkpoints"), self._on_list)
        self._heading = widgets.HTML()
        self._usage = widgets.HTML()
        self._save = self._button(
            "Save", "save", "Save a checkpoint that is never pruned", self._on_save
        )
        self._load = self._button(
            "Load", "history", "Fork: go on from the chosen checkpoint", self._on_load
        )
        self._download = self._button(
            "Download", "download", "Download the chosen checkpoint", self._on_download
        )
        self._format = styled(
            widgets.Dropdown(description="as", options=FORMATS.items()), "wb-format"
        )
        buttons = self._save, self._load, self._download, self._format
        row = styled(widgets.HBox([runs, *buttons]), "wb-row")
        listing = styled(widgets.VBox([self._heading, self._list.widget]), "wb-list")
        self._lay_out(row, listing, self._message, self._usage)
        self._monitor.on_switch(lambda: self._message.show(""))
        self._monitor.add(self)

    def _set_shown(self, is_shown: bool) -> None:
        super()._set_shown(is_shown)
        self._menu_is_for = ()  # runs may have been renamed or deleted meanwhile

    def _on_list(self) -> None:
        self._monitor.pick(self._shown.get(self._list.value))

    def _on_menu(self) -> None:
        if (folder := self._runs.value) is not None:
            self._menu_is_for = ()  # if opening fails, the menu goes back
            self._callback(lambda: self._open_and_show(folder))()

    def _on_save(self) -> None:
        if run := self.run:
            self._monitor.pick(run.save())

    def _on_load(self) -> None:
        if run := self.run:
            checkpoint = self._chosen()
            self._monitor.show(fork := run.fork(checkpoint))
            self._message.show(
                f"Loaded step {checkpoint.step:,} as {fork.name}; {run.name} is kept."
            )

    def _on_download(self) -> None:
        if run := self.run:
            self._bridge.download(*download_of(run, self._chosen(), self._format.value))

    def _chosen(self) -> wb.Checkpoint:
        return self._shown[self._list.value]

    def _draw(self, run: wb.Run | None) -> None:
        self._draw_menu(run)
        monitor = self._monitor
        if (
            subject := (run, monitor.checkpoints, monitor.picked, monitor.is_running)
        ) != self._list_is_for:
            self._list_is_for = subject
            self._draw_list(run, monitor.checkpoints, monitor.picked)
        self._save.disabled = run is None or monitor.is_watching

    def _draw_list(
        self, run: wb.Run | None, checkpoints: list[wb.Checkpoint], picked: wb.Checkpoint | None
    ) -> None:
        scores = _FOR_REGRESSION if run and run.task == "regression" else _FOR_CLASSES
        heading = _COLUMNS.format("epoch", "step", *scores.values(), "size", "kind")
        self._heading.value = f'<div class="wb-heading">{heading}</div>'
        best = run.best if run else None
        listed = checkpoints[-_MOST_WHILE_RUNNING:] if self._monitor.is_running else checkpoints
        by_path = {c.path: c for c in (*listed, best, picked) if c}
        self._shown = dict(sorted(by_path.items(), key=lambda pair: pair[0].name, reverse=True))
        lines = {path: _line(c, scores, c == best) for path, c in self._shown.items()}
        self._list.offer(lines, picked and picked.path, keep=False)
        self._load.disabled = self._download.disabled = not checkpoints
        self._usage.value = text.muted(_usage(run, checkpoints))

    def _draw_menu(self, run: wb.Run | None) -> None:
        self._runs.widget.disabled = self._monitor.is_running
        folder = run.dir if run else None
        if folder == self._menu_is_for:
            return
        self._menu_is_for = folder
        listed = wb.list_runs(folder.parent) if folder else wb.list_runs()
        labels: dict[Path | None, str] = {folder: run.name if run else "the next one"}
        self._runs.offer(
            labels | {i.dir: f"{i.name}: {i.model}" for i in listed[::-1]}, folder, False
        )


def _line(checkpoint: wb.Checkpoint, names: Iterable[str], is_best: bool) -> str:
    scores = [
        text.score(checkpoint.metrics[n], 4) if n in checkpoint.metrics else "–" for n in names
    ]
    kind = checkpoint.reason + (", best" if is_best else "")
    place = f"{checkpoint.epoch:.2f}", f"{checkpoint.step:,}"
    return _COLUMNS.format(*place, *scores, text.size(checkpoint.nbytes), kind)


def _usage(run: wb.Run | None, checkpoints: list[wb.Checkpoint]) -> str:
    if run is None:
        return "A checkpoint is saved after each epoch, and whenever you press Save."
    used, budget = sum(c.nbytes for c in checkpoints), run.config["checkpoint_bytes"]
    rule = f"Past {text.size(budget)}, old ones go; the best, newest and saved stay."
    return f"{text.size(used)} on disk. {rule}"
