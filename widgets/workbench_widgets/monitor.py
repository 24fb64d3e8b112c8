"""The run on show, and the one throttled writer that keeps its panels up to date."""

import threading
import time
import warnings
import weakref
from collections.abc import Callable
from pathlib import Path

import workbench as wb
from workbench_widgets.pace import FASTEST_SECONDS, Pace
from workbench_widgets.panel import Panel

_PING_SECONDS = 5

_monitors: "weakref.WeakSet[Monitor]" = weakref.WeakSet()


def active_runs() -> dict[Path, wb.Run]:
    """The runs that this kernel's panels have running or paused, by folder. Their cell's output
    may be gone, as after reloading a notebook that was not saved."""
    runs = (monitor.run for monitor in list(_monitors))
    return {run.dir: run for run in runs if run and run.state in ("running", "paused")}


class Monitor:
    def __init__(self, run: wb.Run | None = None) -> None:
        self.run: wb.Run | None = None
        self._panels: list[RunPanel] = []
        self._listeners: list[Callable[[], None]] = []
        self._unsubscribe: Callable[[], None] = lambda: None
        self._drawing = threading.RLock()
        self._starting = threading.Lock()
        self._writer: threading.Thread | None = None
        self._is_stale = self._has_trained = False
        self._drawn_at = self._pinged_at = 0.0
        self._pace = Pace()
        _monitors.add(self)
        self.show(run)

    def add(self, panel: "RunPanel") -> None:
        self._panels.append(panel)
        panel._bridge.on_seen(self._pace.seen)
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
            self.run.stop()
        with self._drawing:
            self._unsubscribe()
            self.run, self._has_trained = run, run is not None and run.state == "running"
            if run is not None:
                self._unsubscribe = run.subscribe(self._on_event)
            self.redraw()
        for listener in self._listeners:
            listener()

    def redraw(self) -> None:
        with self._drawing:
            self._is_stale = False
            self._drawn_at = time.monotonic()
            for panel in self._panels:
                with panel._message.catching():
                    panel._draw(self.run)
            if self._panels and self._drawn_at - self._pinged_at > _PING_SECONDS:
                self._pinged_at = self._drawn_at
                self._panels[0]._bridge.ping()

    def _on_event(self, event: wb.Event) -> None:
        self._is_stale = True
        self._has_trained |= event.kind == "state"
        if event.kind in ("state", "change", "compiling") or event.step <= 1:
            self._pace.changed()
        if threading.current_thread() is threading.main_thread():
            # This is `fit` in a cell. Draw from here, as Colab drops what other threads send.
            self._pace.seen()
            if event.kind in ("state", "compiling") or self._is_due():
                self.redraw()
            return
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
                if not self._is_stale and not self._is_running():
                    self._writer = None
                    return
            if self._is_stale and self._is_due():
                self.redraw()

    def _is_running(self) -> bool:
        return bool(self._panels) and self.run is not None and self.run.state == "running"

    def _is_due(self) -> bool:
        seconds = self._pace.frame_seconds() if self._is_running() else FASTEST_SECONDS
        return time.monotonic() - self._drawn_at >= seconds


class RunPanel(Panel):
    """A view of a run. Panels that are given one monitor show the same run."""

    def __init__(self, run: wb.Run | Monitor | None) -> None:
        super().__init__()
        if not isinstance(run, wb.Run | Monitor | None):
            raise TypeError(f"{type(self).__name__} shows a wb.Run, not {type(run).__name__}")
        self._monitor = run if isinstance(run, Monitor) else Monitor(run)

    @property
    def run(self) -> wb.Run | None:
        """The run on show."""
        return self._monitor.run

    def close(self) -> None:
        if "_monitor" in vars(self):  # a failed constructor is closed too
            self._monitor.remove(self)
        super().close()

    def _draw(self, run: wb.Run | None) -> None:
        """Bring the widgets up to date. It must only read `run`, and never wait for it."""
        raise NotImplementedError

    def _open_and_show(self, folder: Path) -> wb.Run:
        with warnings.catch_warnings(record=True) as damage:
            warnings.simplefilter("always", UserWarning)
            run = active_runs().get(folder) or wb.Run.open(folder)
        self._monitor.show(run)
        self._message.show("\n".join(str(warning.message) for warning in damage), is_error=True)
        return run

    def _callback(self, action: Callable[[], object]) -> Callable[..., None]:
        def act_and_redraw() -> None:
            try:
                action()
            finally:
                self._monitor.redraw()

        return super()._callback(act_and_redraw)
