"""Checkpoints: list, save, load and download."""

import threading
from collections.abc import Iterable
from pathlib import Path

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import text
from workbench_widgets.exports import FORMATS, download_of
from workbench_widgets.monitor import Monitor, RunPanel
from workbench_widgets.panel import styled

_COLUMNS = "{:>6} {:>8} {:>9} {:>9} {:>9} {:>9}  {}"
_FOR_CLASSES = {"train_accuracy": "train acc", "val_accuracy": "val acc", "val_loss": "val loss"}
_FOR_REGRESSION = {"train_mae": "train MAE", "val_mae": "val MAE", "val_loss": "val loss"}


class CheckpointPanel(RunPanel):
    """A run's checkpoints, newest first, and a menu of the runs beside it."""

    def __init__(self, run: wb.Run | Monitor | None = None) -> None:
        super().__init__(run)
        self._shown: list[wb.Checkpoint] = []
        self._menu_is_for: object = ()
        self._drawing_thread: int | None = None  # its changes to the menu are no user's choice
        self._runs = styled(widgets.Dropdown(description="Checkpoints of"), "wb-grow")
        self._runs.observe(self._on_menu, "value")
        self._list = widgets.Select(rows=5, tooltip="Checkpoints")
        self._heading = widgets.HTML()
        self._usage = widgets.HTML()
        self._save = self._button(
            "Save", "save", "Save a checkpoint that is never pruned", self._on_save
        )
        self._load = self._button(
            "Load", "history", "Go on from the chosen checkpoint", self._on_load
        )
        self._download = self._button(
            "Download", "download", "Download the chosen checkpoint", self._on_download
        )
        self._format = styled(
            widgets.Dropdown(description="as", options=FORMATS.items()), "wb-format"
        )
        buttons = self._save, self._load, self._download, self._format
        row = styled(widgets.HBox([self._runs, *buttons]), "wb-row")
        listing = styled(widgets.VBox([self._heading, self._list]), "wb-list")
        self._lay_out(row, listing, self._message, self._usage)
        self._monitor.on_switch(lambda: self._message.show(""))
        self._monitor.add(self)

    def _on_menu(self, _: object) -> None:
        folder = self._runs.value
        if self._drawing_thread != threading.get_ident() and folder is not None:
            self._menu_is_for = ()  # if opening fails, the menu goes back
            self._callback(lambda: self._open_and_show(folder))()

    def _on_save(self) -> None:
        if run := self.run:
            saved = run.save()
            self._monitor.redraw()
            self._list.value = saved.path

    def _on_load(self) -> None:
        if run := self.run:
            checkpoint = self._chosen()
            self._monitor.show(fork := run.fork(checkpoint))
            self._message.show(
                f"Loaded step {checkpoint.step:,} as {fork.dir.name}; {run.dir.name} is kept."
            )

    def _on_download(self) -> None:
        if run := self.run:
            self._bridge.download(*download_of(run, self._chosen(), self._format.value))

    def _chosen(self) -> wb.Checkpoint:
        return next(checkpoint for checkpoint in self._shown if checkpoint.path == self._list.value)

    def _draw(self, run: wb.Run | None) -> None:
        self._drawing_thread = threading.get_ident()
        try:
            self._draw_menu(run)
        finally:
            self._drawing_thread = None
        checkpoints = run.checkpoints[::-1] if run else []
        scores = _FOR_REGRESSION if run and run.task == "regression" else _FOR_CLASSES
        heading = _COLUMNS.format("epoch", "step", *scores.values(), "size", "kind")
        self._heading.value = f'<div class="wb-heading">{heading}</div>'
        if checkpoints != self._shown:
            best, chosen = run.best if run else None, self._list.value
            stays = self._list.index and any(c.path == chosen for c in checkpoints)
            self._shown = checkpoints
            with self._list.hold_sync():
                self._list.options = [(_line(c, scores, c == best), c.path) for c in checkpoints]
                self._list.value = chosen if stays else checkpoints[0].path if checkpoints else None
        self._save.disabled = run is None
        self._load.disabled = self._download.disabled = not checkpoints
        self._usage.value = text.muted(_usage(run, checkpoints))

    def _draw_menu(self, run: wb.Run | None) -> None:
        self._runs.disabled = run is not None and run.state == "running"
        folder = run.dir if run else None
        if folder == self._menu_is_for:
            return
        self._menu_is_for = folder
        listed = wb.list_runs(folder.parent) if folder else wb.list_runs()
        labels: dict[Path | None, str] = {folder: folder.name if folder else "the next run"}
        labels |= {i.dir: f"{i.dir.name}: {i.model}" for i in reversed(listed)}
        with self._runs.hold_sync():
            self._runs.options = [(label, path) for path, label in labels.items()]
            self._runs.index = 0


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
