"""Start, Pause, Step and Stop, with progress."""

from collections.abc import Callable
from html import escape

import ipywidgets as widgets

import workbench as wb
from workbench_widgets import text
from workbench_widgets.monitor import Monitor, RunPanel
from workbench_widgets.panel import Message, styled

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
        self._failure = Message()
        row = widgets.HBox([self._start, self._pause, self._step, self._stop, self._status])
        self._lay_out(styled(row, "wb-row"), self._message, self._failure)
        self._monitor.add(self)

    def _current(self) -> wb.Run:
        """The run on show, or a new one if that is over."""
        run = self.run
        if self._new_run is not None and (run is None or run.state in _OVER):
            self._monitor.show(run := self._new_run())
        if run is None:
            raise ValueError("This panel has no run; give it one, as in ControlPanel(run)")
        return run

    def _toggle(self) -> None:
        if run := self.run:
            (run.pause if self._pause.description == "Pause" else run.resume)()

    def _end(self) -> None:
        if run := self.run:
            run.stop()

    def _draw(self, run: wb.Run | None) -> None:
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
        self._stop.disabled = state not in ("running", "paused")
        self._status.value = _status(run)
        self._failure.show(str(run.error or "") if run else "", is_error=True)


def _status(run: wb.Run | None) -> str:
    if run is None:
        return _status_line("<b>Ready.</b> Press Start to train.", [], 0)
    progress, state = run.progress, run.state
    where = f"epoch {progress.epoch:.1f} of {progress.epochs}, step {progress.step:,}"
    headline = f"<b>{state.capitalize()}</b> &nbsp;{where}"
    if state == "running" and any(event.kind == "compiling" for event in run.events[-1:]):
        return _status_line(
            "<b>Compiling</b> for this processor; only the first start needs this…", [], 0
        )
    facts = []
    if progress.samples_per_sec is not None:
        facts.append(f"{progress.samples_per_sec:,.0f} samples/s")
    if state in _OVER:
        facts.append(f"took {text.duration(progress.seconds)}")
    elif progress.seconds_left is not None:
        facts.append(f"{text.duration(progress.seconds_left)} left")
    return _status_line(headline, facts, progress.step / progress.steps)


def _status_line(headline: str, facts: list[str], fraction: float) -> str:
    spans = "".join(f"<span>{escape(fact)}</span>" for fact in facts)
    line = f'<div><span class="wb-state">{headline}</span>{spans}</div>'
    return f'<div class="wb-status">{line}{text.bar(fraction)}</div>'
