"""The one throttled writer that keeps a panel up to date."""

import threading
import time
from collections.abc import Callable

import workbench as wb
from workbench_widgets.core import notebook
from workbench_widgets.core.pace import FASTEST_SECONDS, Pace
from workbench_widgets.core.stage import Stage

_POLL_SECONDS = 1  # between two looks at what other processes have written
_URGENT = "state", "change", "compiling"


class Monitor:
    """Calls `draw` when there is news, as often as `pace` allows. While `must_poll` says so, it
    also calls it each second."""

    def __init__(
        self, stage: Stage, draw: Callable[[], None], must_poll: Callable[[], bool]
    ) -> None:
        self.pace = Pace()
        self._stage, self._draw, self._must_poll = stage, draw, must_poll
        self._drawing, self._starting = threading.RLock(), threading.Lock()
        self._writer: threading.Thread | None = None
        self._is_stale = self._is_urgent = self._is_closed = False
        self._drawn_at = 0.0

    def redraw(self) -> None:
        with self._drawing:
            if self._is_closed:
                return
            self._is_stale = self._is_urgent = False
            self._drawn_at, started = time.monotonic(), time.thread_time()
            self._draw()
            self.pace.drawn(time.thread_time() - started)
        if self._is_polling():
            self._start_writer()

    def note(self, event: wb.Event | None) -> None:
        """There is news: of the run, or without an event of some other work."""
        self._is_stale = True
        self._is_urgent |= event is None or event.kind in _URGENT
        if event and (event.kind in _URGENT or event.step <= 1):
            self.pace.changed()
        # Colab drops what other threads send, so `fit` in a cell draws from here. A watched loop
        # does so only there, as its steps should not wait for frames.
        may_wait = self._stage.watch is None or notebook.is_colab()
        if event and may_wait and threading.current_thread() is threading.main_thread():
            self.pace.seen()
            if event.kind in _URGENT or self._is_due():
                self.redraw()
        else:
            self._start_writer()

    def close(self) -> None:
        with self._drawing:
            self._is_closed, self._must_poll = True, lambda: False
            self._stage = Stage(lambda event: None)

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
                is_live = self._is_stale or self._stage.is_running or self._is_polling()
                if self._is_closed or not is_live:
                    self._writer = None
                    return
            if self._is_polling() and time.monotonic() - self._drawn_at >= _POLL_SECONDS:
                self._stage.poll()
                self._is_stale = True
            if self._is_stale and self._is_due():
                self.redraw()

    def _is_polling(self) -> bool:
        return self._stage.must_poll or self._must_poll()

    def _is_due(self) -> bool:
        is_paced = not self._is_urgent and (self._stage.is_running or self._is_polling())
        seconds = self.pace.frame_seconds() if is_paced else FASTEST_SECONDS / 2
        return time.monotonic() - self._drawn_at >= seconds
