"""One list of all runs and sweeps, and the curves of those that are ticked."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import workbench as wb
from workbench_widgets.charts import figures
from workbench_widgets.core import library
from workbench_widgets.core.library import Entry
from workbench_widgets.core.still import Picture
from workbench_widgets.core.view import View
from workbench_widgets.markup import words
from workbench_widgets.markup.elements import button, menu, muted, row, text_box, tick_box, upload
from workbench_widgets.markup.nodes import Child, Node, h
from workbench_widgets.results.run_table import Cell, cells_of

_DRAWN_AT_FIRST, _REFRESH_SECONDS = 6, 1
_AXES = {"epoch": "by epoch", "step": "by step", "time": "by seconds"}
_SMOOTHINGS = {
    0: "not smoothed",
    0.6: "smoothed a little",
    0.85: "smoothed",
    0.95: "smoothed a lot",
}


class Runs(View):
    """`open_sweep` is given the folder of a sweep that is clicked."""

    open_sweep: Callable[[Path], None] | None = None
    curve: str | None = None
    by: Any = None
    smoothing = 0.0
    is_log = False

    def set_up(self) -> None:
        self._logs: dict[Path, wb.Comparison] = {}
        self._entries: list[Entry] = []
        self._read: tuple[object, float] = None, 0.0
        self._ticks: dict[str, bool] = {}  # by an entry's key, where the user has said
        self._colours: dict[str, str] = {}
        self._order: tuple[str, bool] | None = None
        self._asking: tuple[str, str] | None = None  # "Rename" or "Delete", and an entry's key

    def draw(self) -> Child:
        self._catch_up()
        load = upload("Upload a run", "whole run", self._unpack)
        if not self._entries:
            return muted("There are no runs yet."), row(load)
        curves = {name: words.metric_title(name) for name in self._curve_names()}
        log = h(
            "label.wb-row",
            tick_box("Log axis", self.is_log, self.setter("is_log")),
            "Log axis",
            names=["log axis"],
        )
        controls = row(
            menu("By", _AXES, self._by(), self.setter("by"), names=["by"]),
            menu(
                "Smoothing",
                _SMOOTHINGS,
                self.smoothing,
                self.setter("smoothing"),
                names=["smoothing"],
            ),
            log,
            h("span.wb-grow"),
            load,
            button(
                "Download CSV",
                self._download,
                f"Every epoch of the runs in {self.workspace.folders[-1]}",
                look="small",
                names=["CSV"],
            ),
        )
        choice = menu("Curve", curves, self._curve(), self.setter("curve"), names=["curve"])
        return controls, h("div.wb-cards", figures.card(self._chart(), choice)), self._table()

    def picture(self) -> Picture:
        self._catch_up()
        return Picture([self._chart()], ", ".join(entry.name for entry in self._drawn()))

    def _catch_up(self) -> None:
        listed, (before, when) = self.workspace.entries, self._read
        is_due = self.follows_others and time.monotonic() - when >= _REFRESH_SECONDS
        if listed is not before or is_due:
            self._entries = library.entries_in(self.workspace.folders, self._runs_in)
            self._read = listed, time.monotonic()
            self.follows_others = any(e.info and e.info.state == "running" for e in self._entries)

    def _runs_in(self, folder: Path) -> list[Any]:
        known = self._logs.get(folder)
        self._logs[folder] = known.refresh() if known else wb.Comparison(folder)
        return self._logs[folder].runs

    def _curves_of(self, entry: Entry) -> Any:
        return self._logs[entry.dir.parent].curves(entry.dir)

    def _drawn(self) -> list[Entry]:
        """At first the newest runs with curves. A run keeps its colour while the panel lasts."""
        runs = [entry for entry in self._entries if entry.info]
        trained = [entry for entry in runs if self._curves_of(entry).names]
        usual = ([entry for entry in trained if not entry.sweep] or trained)[:_DRAWN_AT_FIRST]
        drawn = [entry for entry in runs if self._ticks.get(entry.key, entry in usual)][::-1]
        for entry in drawn:
            self._colours.setdefault(entry.key, figures.colour(len(self._colours)))
        return drawn

    def _curve_names(self) -> list[str]:
        names = [name for entry in self._drawn() for name in self._curves_of(entry).names]
        return list(dict.fromkeys(names or ["train_loss"]))

    def _curve(self) -> str:
        names = self._curve_names()
        return next(name for name in (self.curve, "train_loss", *names) if name in names)

    def _by(self) -> Any:
        """A watched loop has no place among the epochs until it has ended one."""
        lacks_epochs = any(e.info.is_watched and not e.info.epoch for e in self._drawn())
        return self.by or ("step" if lacks_epochs else "epoch")

    def _chart(self) -> figures.Figure:
        name, drawn, traces, values = self._curve(), self._drawn(), [], list[float]()
        ids, by = {entry.info.id for entry in drawn}, self._by()
        for entry in drawn:
            colour, curves = self._colours[entry.key], self._curves_of(entry)
            how = {
                "by": by,
                "since": entry.info.parent_step if entry.info.parent_id in ids else 0,
            }
            x, y = curves.get(name, **how)
            values += [y.min(), y.max()] if len(y) else []
            if self.smoothing:
                faint: dict[str, Any] = {"opacity": 0.25, "hoverinfo": "skip", "showlegend": False}
                traces.append(figures.line(entry.name, x, y, colour, **faint))
                x, y = curves.get(name, smoothing=self.smoothing, **how)
            traces.append(figures.line(entry.name, x, y, colour, dots=name.startswith("val_")))
        return figures.figure(
            words.metric_title(name),
            traces,
            _AXES[by].removeprefix("by "),
            x={"rangemode": "tozero"},
            y=figures.log_axis(values)
            if self.is_log and min(values, default=0) >= 0  # it would hide a negative loss
            else {"type": "linear"} | figures.metric_axis(name, max(values, default=0)),
            uirevision=f"{name} {by} {self.is_log}",
        )

    def _table(self) -> Node:
        curves = {entry.dir: self._curves_of(entry) for entry in self._entries if entry.info}
        headings, cells = cells_of(self._entries, curves)
        lines, drawn = list(zip(self._entries, cells, strict=True)), self._drawn()
        if self._order and self._order[0] in headings:
            column, is_rising = headings.index(self._order[0]), self._order[1]
            lines.sort(key=lambda line: line[1][column].rank, reverse=not is_rising)
            lines.sort(key=lambda line: line[1][column].rank[0])  # gaps come last either way
            lines = [(entry._replace(depth=0), own) for entry, own in lines if entry.info]
        by_family = button(
            "Run", partial(setattr, self, "_order", None), "List by family", look="cell"
        )
        head = h("tr", h("th", by_family), map(self._heading, headings))
        body = h("tbody", (self._row(entry, own, entry in drawn) for entry, own in lines))
        return h("div.wb-list.wb-runs", h("div.wb-scroll", h("table", h("thead", head), body)))

    def _heading(self, heading: str) -> Node:
        is_rising = self._order[1] if self._order and self._order[0] == heading else None
        state, arrow = {None: (None, ""), True: ("ascending", " ▲"), False: ("descending", " ▼")}[
            is_rising
        ]
        sort = partial(setattr, self, "_order", (heading, not is_rising))
        return h(
            "th",
            button(heading + arrow, sort, "Sort by this", look="cell", about="sort"),
            aria_sort=state,
        )

    def _row(self, entry: Entry, cells: list[Cell], is_drawn: bool) -> Node:
        is_shown = (shown := self.workspace.stage.shown) is not None and shown.dir == entry.dir
        name = h(
            "div.wb-row",
            self._name(entry, is_drawn),
            style=f"padding-left: {14 * min(entry.depth, 5)}px",
        )
        own: Child = [h("td", words.shortened(cell.text, 40)) for cell in cells]
        if entry.info and self._asking and self._asking[1] == entry.key:
            own = h("td", self._question(entry, self._asking[0]), colspan=len(cells))
        return h("tr", h("td", name), own, key=str(entry.dir), aria_current=is_shown and "true")

    def _name(self, entry: Entry, is_drawn: bool) -> Child:
        if (info := entry.info) is None:
            opening = self.open_sweep and partial(self.open_sweep, entry.dir)
            return button(entry.name, opening, "Open this sweep", look="link")
        tick = tick_box(
            f"Draw {entry.name}",
            is_drawn,
            partial(self._ticks.__setitem__, entry.key),
            style=f"accent-color: {self._colours[entry.key]}" if is_drawn else None,
        )
        origin = f", forked at step {info.parent_step:,}" if info.parent_id else ""
        show = button(
            entry.name,
            partial(self.workspace.open, entry.dir),
            f"Show {entry.name}{origin}",
            look="link.wb-grow",
            about=entry.key,
        )
        asks = [
            button(
                sign,
                partial(setattr, self, "_asking", (verb, entry.key)),
                verb,
                look="icon",
                about=entry.key,
                aria_label=f"{verb} {entry.name}",
                names=[verb],
            )
            for sign, verb in (("✎", "Rename"), ("×", "Delete"))
        ]
        return tick, "↳" if info.parent_id else None, show, asks

    def _question(self, entry: Entry, verb: str) -> Node:
        keep = button("Cancel", partial(setattr, self, "_asking", None), look="small", about=verb)
        if verb == "Rename":
            rename = partial(self._carry_out, entry, self.workspace.rename)
            return row(
                text_box("New name", entry.info.name, rename), keep, muted("Enter renames it.")
            )
        delete = partial(self._carry_out, entry, self.workspace.delete)
        told = h("span", "Delete it for good? Its forks stay.", role="alert")
        return row(button("Delete", delete, look="small.wb-danger", about=entry.key), keep, told)

    def _carry_out(self, entry: Entry, command: Callable[..., None], *arguments: str) -> None:
        if entry.info.id not in {
            info.id for info in self._runs_in(entry.dir.parent) if info.dir == entry.dir
        }:
            raise ValueError(f"{entry.name} is no longer there.")
        command(entry.dir, *arguments)
        self._asking = None

    def _download(self) -> None:
        self.download_text(
            "history.csv", wb.Comparison(self.workspace.folders[-1]).history_csv, "utf-8-sig"
        )

    def _unpack(self, file: Path) -> None:
        self.workspace.work(
            "Unpacking the run", lambda task: self.workspace.open_now(wb.Run.unpack(file).dir, task)
        )
