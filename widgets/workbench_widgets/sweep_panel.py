"""Trying many settings."""

from collections.abc import Callable, Mapping
from typing import Any

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import sweep_views
from workbench_widgets.browser import Clickable
from workbench_widgets.figures import Figure
from workbench_widgets.monitor import Monitor
from workbench_widgets.panel import Message, noting_warnings, set_visible, styled
from workbench_widgets.ranges import Ranges
from workbench_widgets.run_panel import RunPanel

Settings = Mapping[str, Any]

_USUAL = {"model": "mlp", "data": "fashion-sample", "epochs": 3}
_SEARCHES = {"TPE": "tpe", "random": "random", "grid": "grid"}


class SweepPanel(RunPanel):
    """Sets ranges and follows a sweep, or shows a given one. An opened trial becomes `run`.

    `settings` are the arguments of `wb.Run` that trials share, or a function that gives them.
    With a Dask `client`, they train on its cluster.
    """

    def __init__(
        self,
        sweep: wb.Sweep | Monitor | None = None,
        *,
        settings: Settings | Callable[[], Settings] | None = None,
        client: Any = None,
    ) -> None:
        if not isinstance(sweep, wb.Sweep | Monitor | None):
            raise TypeError(f"SweepPanel shows a wb.Sweep, not {type(sweep).__name__}")
        super().__init__(sweep if isinstance(sweep, Monitor) else None)
        self._sweep = sweep if isinstance(sweep, wb.Sweep) else None
        self._settings = _USUAL if settings is None and self._sweep is None else settings
        self._is_alone = not isinstance(sweep, Monitor)
        self._client, self._has_started = client, False
        self._drawn: object = ()
        self._ranges = Ranges(self._callback)
        self._search = widgets.Dropdown(
            options=_SEARCHES.items(),
            description="search",
            tooltip="TPE learns from earlier trials; a grid tries each combination of lists",
        )
        self._trials = widgets.Text(description="trials", value="8", placeholder="all")
        self._prune = widgets.Checkbox(
            True, description="prune", indent=False, tooltip="Give up on poor trials early"
        )
        self._start = self._button("Sweep", "play", "Begin a new sweep", self._on_start)
        self._halt = self._button("Halt", "stop", "Stop the sweep, or go on with it", self._toggle)
        self._open = self._button("Open best", "", "Put the best trial on show", self._open_best)
        self._status, self._trouble = widgets.HTML(), Message()
        self._plots, self._table = self._new_plots(), Clickable(self._on_key)
        how = styled(self._search, "wb-grow"), self._trials, self._prune
        row = styled(widgets.HBox([*how, self._start, self._halt, self._open]), "wb-row")
        if self._sweep:
            self._ranges.set(self._sweep.space)
            self._trials.value = str(self._sweep.total)
        for control in (self._ranges.widget, *how, self._start):
            set_visible(control, self._settings is not None)
        styled(self, "wb-compare", "wb-sweep")
        self._lay_out(
            *(self._ranges.widget, row, self._message, self._trouble),
            *(self._status, self._plots, self._table),
        )
        self._monitor.add(self)

    @property
    def sweep(self) -> wb.Sweep | None:
        """The one on show."""
        return self._sweep

    def close(self) -> None:
        """Stops a sweep that it started, so that none trains unseen."""
        if vars(self).get("_has_started") and self._sweep:
            self._sweep.stop(wait=False)
        super().close()

    def _on_start(self) -> None:
        given = self._settings() if callable(self._settings) else self._settings
        how = {"trials": self._trials.value, "search": self._search.value}
        with noting_warnings() as cautions:
            sweep = wb.Sweep(
                space=self._ranges.get(), prune=self._prune.value, **how, **given or {}
            )
        self._sweep = sweep
        self._go_on(sweep)
        self._message.show("\n".join(dict.fromkeys(cautions)))

    def _go_on(self, sweep: wb.Sweep) -> None:
        sweep.start(client=self._client)
        self._has_started = True

    def _toggle(self) -> None:
        if self._sweep and self._halt.description == "Halt":
            self._sweep.stop(wait=False)
        elif self._sweep:
            self._go_on(self._sweep)

    def _open_best(self) -> None:
        if best := self._sweep and self._sweep.best:
            self._put_on_show(best)

    def _on_key(self, key: str) -> None:
        if sweep := self._sweep:
            self._callback(lambda: self._put_on_show(sweep.trials[int(key)]))()

    def _put_on_show(self, trial: wb.Trial) -> None:
        if self._monitor.is_running:
            raise ValueError("Pause or stop the run on show first")
        if not trial.dir.exists():
            raise ValueError(trial.message or f"Trial {trial.number} has no folder here yet")
        self._monitor.show(trial.open())
        where = "this panel's `run`" if self._is_alone else "the run on show"
        self._message.show(f"Trial {trial.number} is now {where}. {trial.message}")

    def _figures(self) -> list[Figure]:
        return list(self._plots.figures)

    def _is_training(self) -> bool:
        return self._sweep is not None and self._sweep.state == "running"

    def _draw(self, run: wb.Run | None) -> None:
        sweep = self._sweep
        state, trials = (sweep.state, sweep.trials) if sweep else ("", [])
        self._follows_others = state in ("ready", "running", "stopped")  # a cell may start it
        if state != "running" and self._drawn == (sweep, state, trials):
            return
        self._drawn = sweep, state, trials
        self._start.disabled = state == "running"
        self._start.button_style = "" if self._start.disabled else "primary"
        with self._halt.hold_sync():
            can_go_on = state in ("ready", "stopped", "failed")
            self._halt.description, self._halt.icon = (
                ("Go on", "play") if can_go_on else ("Halt", "stop")
            )
            self._halt.disabled = not (can_go_on or state == "running")
        self._open.disabled = not (sweep and sweep.best)
        self._trouble.show(str(sweep.error or "") if sweep else "", is_error=True)
        order = sweep.table().index if sweep else ()
        ranked = [trials[number] for number in order if number < len(trials)]
        self._table.value = sweep_views.leaderboard(sweep, ranked)
        self._plots.figures = sweep_views.charts(sweep, ranked)
        self._status.value = sweep_views.status(sweep, state, trials)
