"""The run on show, and the one throttled writer that keeps its panels up to date."""

import contextlib
import threading
import time
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import workbench as wb
from workbench_widgets.pace import FASTEST_SECONDS, Pace

if TYPE_CHECKING:
    from workbench_widgets.run_panel import RunPanel

_PING_SECONDS = 5
_POLL_SECONDS = 1  # between two looks at what other processes have written

_monitors: "weakref.WeakSet[Monitor]" = weakref.WeakSet()


def active_runs() -> dict[Path, wb.Run]:
    """The runs that this kernel's panels have running or paused, by folder. Their cell's output
    may be gone, as after reloading a notebook that was not saved."""
    runs = (monitor.run for monitor in list(_monitors) if not monitor.is_watching)
    return {run.dir: run for run in runs if run and run.state in ("running", "paused")}


class Monitor:
    """What its panels share. `is_watching` tells that another writer holds the run."""

    def __init__(self, run: wb.Run | None = None) -> None:
        self.run: wb.Run | None = None
        self.checkpoints: list[wb.Checkpoint] = []
        self.picked: wb.Checkpoint | None = None
        self.last_event: wb.Event | None = None
        self.is_watching = self.has_plotly = False
        self.pace = Pace()
        self._panels: list[RunPanel] = []
        self._listeners: list[Callable[[], None]] = []
        self._unsubscribe: Callable[[], None] = lambda: None
        self._drawing = threading.RLock()
        self._starting = threading.Lock()
        self._writer: threading.Thread | None = None
        self._is_stale = self._has_trained = self._has_saved = False
        self._drawn_at = self._pinged_at = self._polled_at = 0.0
        _monitors.add(self)
        self.show(run)

    @property
    def is_running(self) -> bool:
        return self.run is not None and self.run.state == "running"

    def add(self, panel: "RunPanel") -> None:
        self._panels = [*self._panels, panel]
        panel._bridge.on_seen(self.pace.seen)
        self.redraw()

    def remove(self, panel: "RunPanel") -> None:
        self._panels = [other for other in self._panels if other is not panel]
        if not self._panels:
            self._unsubscribe()

    def on_switch(self, listener: Callable[[], None]) -> None:
        """Call `listener` whenever another run goes on show."""
        self._listeners.append(listener)

    def show(self, run: wb.Run | None) -> None:
        """Put `run` on show. The one before is stopped if it trained, so that none trains
        unseen; one that was only looked at may be another writer's."""
        if self.run is not None and self.run is not run and self._has_trained:
            with contextlib.suppress(wb.RunError):  # its folder is gone, or someone else's by now
                self.run.stop()
        is_watching = run is not None and _has_other_writer(run)
        with self._drawing:
            self._unsubscribe()
            self.run, self.is_watching, self.picked = run, is_watching, None
            self._has_trained, self._has_saved = self.is_running, True
            self.last_event = next(reversed(run.events if run else ()), None)
            if run is not None:
                self._unsubscribe = run.subscribe(self._on_event)
            self.redraw()
        for listener in self._listeners:
            listener()

    def pass_run_to(self, other: "Monitor") -> None:
        """It goes on as it is."""
        run, has_trained, self._has_trained = self.run, self._has_trained, False
        self.show(None)
        other.show(run)
        other._has_trained |= has_trained

    def pick(self, checkpoint: wb.Checkpoint | None) -> None:
        self.picked = checkpoint
        self.redraw()

    def redraw(self) -> None:
        with self._drawing:
            self._is_stale = False
            self._drawn_at = time.monotonic()
            if self._has_saved:
                self._has_saved = False
                self.checkpoints = self.run.checkpoints if self.run else []
                self.picked = self.picked if self.picked in self.checkpoints else None
            for panel in self._panels:
                if panel._is_shown:
                    with panel._message.catching():
                        panel._draw(self.run)
            for panel in self._panels:  # last, as the live ones matter more
                if panel._still:
                    with panel._message.catching():
                        panel._still.update(panel._is_training())
            if self._panels and self._drawn_at - self._pinged_at > _PING_SECONDS:
                self._pinged_at = self._drawn_at
                self._panels[0]._bridge.ping()
        if self._must_poll():
            self._start_writer()

    def _on_event(self, event: wb.Event) -> None:
        self.last_event = event
        self._has_saved |= event.kind == "checkpoint"
        self._has_trained |= event.kind == "state" and not self.is_watching
        self._is_stale = True
        if event.kind in ("state", "change", "compiling") or event.step <= 1:
            self.pace.changed()
        if threading.current_thread() is threading.main_thread():
            # This is `fit` in a cell. Draw from here, as Colab drops what other threads send.
            self.pace.seen()
            if event.kind in ("state", "change", "compiling") or self._is_due():
                self.redraw()
        else:
            self._start_writer()

    def _start_writer(self) -> None:
        with self._starting:
            if self._writer is None:
                self._writer = threading.Thread(
                    target=self._write, name="workbench-panels", daemon=True
                )
                self._writer.start()

    def _write(self) -> None:
        while True:
            time.sleep(FASTEST_SECONDS / 4)
            with self._starting:
                if not (self._is_stale or self._is_live()):
                    self._writer = None
                    return
            if self._must_poll() and time.monotonic() - self._polled_at >= _POLL_SECONDS:
                self._poll()
            if self._is_stale and self._is_due():
                self.redraw()

    def _poll(self) -> None:
        if (run := self.run) and self.is_watching:
            is_watching = _has_other_writer(run)
            with self._drawing:
                self.is_watching = is_watching if run is self.run else self.is_watching
        self._polled_at, self._is_stale = time.monotonic(), True

    def _must_poll(self) -> bool:
        return any(p._is_shown and (self.is_watching or p._follows_others) for p in self._panels)

    def _is_live(self) -> bool:
        return bool(self._panels) and (self.is_running or self._must_poll())

    def _is_due(self) -> bool:
        seconds = self.pace.frame_seconds() if self._is_live() else FASTEST_SECONDS
        return time.monotonic() - self._drawn_at >= seconds


def _has_other_writer(run: wb.Run) -> bool:
    with contextlib.suppress(wb.RunError, OSError):  # the next command will say what is wrong
        return run.refresh()
    return False
