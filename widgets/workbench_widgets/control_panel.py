"""Start, Pause, Step and Stop, with progress."""

from collections.abc import Callable

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import text
from workbench_widgets.monitor import Monitor
from workbench_widgets.panel import Message, noting_warnings, set_visible, styled
from workbench_widgets.run_panel import RunPanel

_OVER = "stopped", "finished", "failed"


class ControlPanel(RunPanel):
    """Steers `run`. Once that is over, Start begins the run that `new_run` makes, if given."""

    def __init__(
        self, run: wb.Run | Monitor | None = None, *, new_run: Callable[[], wb.Run] | None = None
    ) -> None:
        super().__init__(run)
        self._new_run = new_run
        self._start = self._button(
            "Start", "play", "Begin a new run", lambda: self._current().start()
        )
        self._pause = self._button("Pause", "pause", "Pause, or go on with this run", self._toggle)
        self._step = self._button(
            "Step", "step-forward", "Train on one batch", lambda: self._current().step()
        )
        self._stop = self._button("Stop", "stop", "End this run, keeping a checkpoint", self._end)
        self._status = styled(widgets.HTML(), "wb-grow")
        self._notice = styled(Message(), "wb-grow")
        self._recover = self._button(
            "Recover",
            "life-ring",
            "Go back to the last good state, with a lower rate",
            self._on_recover,
        )
        self._recover.button_style = "primary"
        self._trouble = styled(widgets.HBox([self._notice, self._recover]), "wb-row")
        row = widgets.HBox([self._start, self._pause, self._step, self._stop, self._status])
        self._lay_out(styled(row, "wb-row"), self._message, self._trouble)
        self._monitor.add(self)

    def _current(self) -> wb.Run:
        """The run on show, or a new one if that is over."""
        run = self.run
        if self._new_run is not None and (
            run is None or run.state in _OVER or self._monitor.is_watching
        ):
            with noting_warnings() as cautions:
                run = self._new_run()
            self._monitor.show(run)
            self._message.show("\n".join(cautions))
        if run is None:
            raise ValueError("This panel has no run; give it one, as in ControlPanel(run)")
        return run

    def _toggle(self) -> None:
        if run := self.run:
            (run.pause if self._pause.description == "Pause" else run.resume)()

    def _end(self) -> None:
        if run := self.run:
            run.stop()

    def _on_recover(self) -> None:
        if run := self.run:
            self._monitor.show(fork := run.recover())
            self._message.show(
                f"{fork.name} goes on from step {fork.progress.step:,} with lr "
                f"{fork.config['lr']:g}; {run.name} is kept."
            )
            fork.start()

    def _draw(self, run: wb.Run | None) -> None:
        self._draw_buttons(None if self._monitor.is_watching else run)
        self._status.value = _status(run, self._monitor)
        is_diverging = run is not None and run.is_diverging
        error = str(run.error or "") if run else ""
        error = error or "The loss is far above where it began: training diverges." * is_diverging
        last = self._monitor.last_event
        ending = last.message if last and last.values.get("state") == "stopped" else ""
        self._notice.show(error or ending, is_error=bool(error))
        set_visible(self._recover, is_diverging)
        set_visible(self._trouble, bool(error or ending))

    def _draw_buttons(self, run: wb.Run | None) -> None:
        state = run.state if run else None
        has_more = run is not None and run.progress.step < run.progress.steps
        can_resume = state in ("paused", "stopped") or (state == "failed" and has_more)
        can_start = state == "ready" or (self._new_run is not None and state in (None, *_OVER))
        self._start.disabled = not can_start
        self._start.button_style = "primary" if can_start else ""
        with self._pause.hold_sync():
            self._pause.description, self._pause.icon = (
                ("Resume", "play") if can_resume else ("Pause", "pause")
            )
            self._pause.disabled = not (can_resume or state == "running")
            self._pause.button_style = "primary" if state == "paused" else ""
        self._step.disabled = not (can_start or state == "paused")
        self._stop.disabled = state not in ("ready", "running", "paused")


def _status(run: wb.Run | None, monitor: Monitor) -> str:
    if run is None:
        return text.status_line("<b>Ready.</b> Press Start to train.", [], 0)
    progress, state, last = run.progress, run.state, monitor.last_event
    if monitor.is_watching:
        epoch = last.epoch if last else 0
        headline = f"<b>Watching</b> &nbsp;epoch {epoch:.1f} of {progress.epochs}"
        return text.status_line(headline, ["another writer has this run"], epoch / progress.epochs)
    where = f"epoch {progress.epoch:.1f} of {progress.epochs}, step {progress.step:,}"
    headline = f"<b>{state.capitalize()}</b> &nbsp;{where}"
    if state == "running" and last and last.kind == "compiling":
        return text.status_line(
            "<b>Compiling</b> for this processor; only the first start needs this…", [], 0
        )
    facts = []
    if progress.samples_per_sec is not None:
        facts.append(f"{progress.samples_per_sec:,.0f} samples/s")
    if state in _OVER:
        facts.append(f"took {text.duration(progress.seconds)}")
    elif progress.seconds_left is not None:
        facts.append(f"{text.duration(progress.seconds_left)} left")
    return text.status_line(headline, facts, progress.step / progress.steps)
