"""The runs of a folder, side by side."""

import os
import time
from pathlib import Path
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import figures, run_table
from workbench_widgets.browser import Clickable
from workbench_widgets.fields import Menu, form
from workbench_widgets.monitor import Monitor
from workbench_widgets.panel import styled
from workbench_widgets.run_panel import RunPanel

_DRAWN_AT_FIRST = 6
_REFRESH_SECONDS = 1
_AXES = {"epoch": "epoch", "step": "step", "time": "seconds"}
_SMOOTHINGS = {"none": 0, "some": 0.6, "more": 0.85, "most": 0.95}
_DELETE, _REALLY = "Delete", "Really delete"


class ComparePanel(RunPanel):
    """A sortable table and overlaid curves, of the runs in `folder`. By default, that is the one
    around the run on show, or ./runs."""

    def __init__(
        self, run: wb.Run | Monitor | None = None, *, folder: str | os.PathLike[str] | None = None
    ) -> None:
        super().__init__(run)
        self._folder = None if folder is None else Path(folder).expanduser().absolute()
        self._runs = wb.Comparison(self._root())
        self._frame: Any = None
        self._refreshed_at = 0.0
        self._order: run_table.Order | None = None
        self._is_drawn: dict[str, bool] = {}  # by the folder's name, where the user has said
        self._colours: dict[str, str] = {}
        self._chosen: str | None = None
        self._chosen_curves: object = None  # they last as long as that very run is in its folder
        redraw = self._callback(lambda: None)
        self._curve = Menu(widgets.Dropdown(description="curve"), redraw)
        self._by = widgets.Dropdown(description="by", options=list(_AXES))
        self._smoothing = widgets.Dropdown(description="smoothing", options=_SMOOTHINGS.items())
        self._log = widgets.Checkbox(description="log axis", indent=False)
        for control in (self._by, self._smoothing, self._log):
            control.observe(redraw, "value")
        self._plots, self._table = self._new_plots(), Clickable(self._on_key)
        self._name = widgets.Text(description="name", placeholder="click a run's name")
        self._actions = _, self._show, self._delete = (
            self._button("Rename", "", "Give the chosen run this name", self._on_rename),
            self._button("Show", "", "Put it on show, or watch it train elsewhere", self._on_show),
            self._button(_DELETE, "", "Remove the chosen run for good", self._on_delete),
        )
        csv = self._button("CSV", "download", "Download every run's history", self._on_csv)
        again = self._button("", "refresh", "Look at the folder again", self._expire)
        row = widgets.HBox([styled(self._name, "wb-grow"), *self._actions, csv, again])
        self.add_class("wb-compare")
        self._lay_out(
            form(self._curve.widget, self._by, self._smoothing, self._log),
            *(self._plots, self._table, styled(row, "wb-row"), self._message),
        )
        self._monitor.add(self)

    def _root(self) -> Path:
        return (self._folder or (self.run.dir.parent if self.run else Path("runs"))).resolve()

    def _expire(self) -> None:
        self._refreshed_at = 0.0

    def _set_shown(self, is_shown: bool) -> None:
        super()._set_shown(is_shown)
        self._expire()

    def _on_key(self, key: str) -> None:
        self._callback(lambda: self._act(*key.split(":", 1)))()

    def _act(self, action: str, target: str) -> None:
        self._delete.description = _DELETE
        if action == run_table.SORT:
            self._order = target, self._order != (target, True)
        elif action == run_table.DRAW:
            self._is_drawn[target] = target not in self._drawn()
        else:
            self._chosen, self._name.value = target, self._info(target).name
            self._chosen_curves = self._runs.curves(target)

    def _info(self, folder: str | None) -> Any:
        if info := next((i for i in self._runs.runs if i.dir.name == folder), None):
            return info
        raise ValueError(f"The run {folder} is no longer in {self._runs.folder}")

    def _chosen_info(self) -> Any:
        self._runs.refresh()
        info = self._info(self._chosen)
        if self._runs.curves(info.dir) is not self._chosen_curves:
            self._chosen, self._name.value, self._delete.description = None, "", _DELETE
            raise ValueError(f"Another run has taken the place of {info.dir.name}; choose again")
        return info

    def _on_rename(self) -> None:
        self._opened(self._chosen_info().dir).rename(self._name.value)
        self._expire()

    def _on_show(self) -> None:
        self._open_and_show(self._info(self._chosen).dir)

    def _on_delete(self) -> None:
        info = self._chosen_info()
        if self._delete.description == _DELETE:
            self._delete.description = _REALLY
            self._message.show(f"{info.name} and its checkpoints would go for good. Forks stay.")
            return
        self._delete.description = _DELETE
        (run := self._opened(info.dir)).delete()
        self._chosen, self._name.value = None, ""
        self._expire()
        if run is self.run:
            self._folder = self._root()
            self._monitor.show(None)

    def _on_csv(self) -> None:
        self._bridge.download("history.csv", self._runs.history_csv().encode("utf-8-sig"))

    def _drawn(self) -> dict[str, str]:
        """The colour of each run that is drawn. It stays the same while the panel lasts."""
        folders = [info.dir.name for info in self._runs.runs]
        drawn = [f for f in folders if self._is_drawn.get(f, f in folders[-_DRAWN_AT_FIRST:])]
        for folder in drawn:
            self._colours.setdefault(folder, figures.colour(len(self._colours)))
        return {folder: self._colours[folder] for folder in drawn}

    def _figures(self) -> list[figures.Figure]:
        title = {"title": {"text": self._curve.widget.label}}  # the picture has no menu to tell
        return [figure | {"layout": figure["layout"] | title} for figure in self._plots.figures]

    def _is_training(self) -> bool:
        return self._follows_others

    def _draw(self, run: wb.Run | None) -> None:
        if self._runs.folder != self._root():
            self._runs, self._chosen, self._refreshed_at = wb.Comparison(self._root()), None, 0
        is_due = time.monotonic() - self._refreshed_at >= _REFRESH_SECONDS
        if is_due or not self._follows_others:
            self._frame, self._refreshed_at = self._runs.refresh().table(), time.monotonic()
            self._follows_others = any(info.state == "running" for info in self._runs.runs)
        drawn = self._drawn()
        names = {name: None for folder in drawn for name in self._runs.curves(folder).names}
        self._curve.offer({n: n.replace("_", " ") for n in names or ["train_loss"]}, "train_loss")
        self._plots.figures = [self._chart(drawn)]
        self._table.value = run_table.run_table(self._frame, self._order, drawn, self._chosen)
        for control in (self._name, *self._actions):
            control.disabled = self._chosen not in self._frame.index
        self._show.disabled |= self._monitor.is_running
        self._delete.button_style = "danger" if self._delete.description == _REALLY else ""

    def _chart(self, drawn: dict[str, str]) -> figures.Figure:
        name, by, smoothing = self._curve.value, self._by.value, self._smoothing.value
        traces, values = [], list[float]()
        for folder, colour in drawn.items():
            curves, origin = self._runs.curves(folder), self._runs.origin(folder)
            since = origin.step if origin and origin.dir and origin.dir.name in drawn else 0
            label, (x, y) = self._info(folder).name, curves.get(name, by=by, since=since)
            values += [y.min(), y.max()] if len(y) else []
            if smoothing:
                traces.append(figures.line(label, x, y, colour, opacity=0.25, hoverinfo="skip"))
                x, y = curves.get(name, by=by, since=since, smoothing=smoothing)
            traces.append(figures.line(label, x, y, colour, dots=name.startswith("val_")))
        return figures.figure(
            "",
            traces,
            _AXES[by],
            x={"rangemode": "tozero"},
            y=figures.log_axis(values) if self._log.value else {"type": "linear"},
            margin={"l": 42, "r": 12, "t": 8, "b": 34},
            uirevision=f"{name} {by} {self._log.value}",
        )
