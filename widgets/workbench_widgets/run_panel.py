"""What the views of a run share."""

import contextlib
import threading
import time
from collections.abc import Callable
from pathlib import Path

from IPython.display import display

import workbench as wb
from workbench_widgets.browser import Plots
from workbench_widgets.figures import Figure
from workbench_widgets.monitor import Monitor, active_runs
from workbench_widgets.panel import Panel, noting_warnings
from workbench_widgets.still import Still

_REST, _LEAST_REST_SECONDS = 10, 1  # after measuring a running run: times as long as that took


class RunPanel(Panel):
    """A view of a run. Panels that are given one monitor show the same run."""

    _is_shown = True  # a hidden one is not drawn
    _follows_others = False  # whether it shows what other processes are writing

    def __init__(self, run: wb.Run | Monitor | None) -> None:
        super().__init__()
        if not isinstance(run, wb.Run | Monitor | None):
            raise TypeError(f"{type(self).__name__} shows a wb.Run, not {type(run).__name__}")
        self._monitor = run if isinstance(run, Monitor) else Monitor(run)
        self._is_busy = False
        self._still: Still | None = None

    @property
    def run(self) -> wb.Run | None:
        """The run on show."""
        return self._monitor.run

    def close(self) -> None:
        if "_monitor" in vars(self):  # a failed constructor is closed too
            self._monitor.remove(self)
        super().close()

    def _ipython_display_(self) -> None:
        display(self._repr_mimebundle_(), raw=True)  # type: ignore[no-untyped-call]
        if self._figures():
            self.add_class("wb-pictured")
            self._still = self._still or Still(self._figures)
            self._still.display()

    def _figures(self) -> list[Figure]:
        """Its charts, if a saved notebook should have a picture of them."""
        return []

    def _draw(self, run: wb.Run | None) -> None:
        """Bring the widgets up to date. It must only read `run`, and never wait for it."""
        raise NotImplementedError

    def _is_training(self) -> bool:
        return self._monitor.is_running or self._monitor.is_watching

    def _set_shown(self, is_shown: bool) -> None:
        self._is_shown = is_shown

    def _new_plots(self) -> Plots:
        """Only a monitor's first charts carry plotly.js."""
        plots, self._monitor.has_plotly = Plots(not self._monitor.has_plotly), True
        return plots

    def _open_and_show(self, folder: Path) -> wb.Run:
        with noting_warnings() as damage:
            run = self._opened(folder)
        self._monitor.show(run)
        self._message.show("\n".join(damage), is_error=True)
        return run

    def _opened(self, folder: Path) -> wb.Run:
        for run in (self.run, active_runs().get(folder)):
            if run is not None and run.dir == folder:
                with contextlib.suppress(wb.RunError):  # another run may have taken its place
                    run.refresh()
                    return run
        return wb.Run.open(folder)

    def _callback(self, action: Callable[[], object]) -> Callable[..., None]:
        def act_and_redraw() -> None:
            try:
                action()
            finally:
                self._monitor.redraw()

        return super()._callback(act_and_redraw)

    def _in_background(self, job: Callable[[], object]) -> None:
        """For slow work, during which the kernel must still hear of a click on Pause."""

        def work() -> None:
            try:
                with self._message.catching():
                    job()
            finally:
                self._is_busy = False
                self._monitor.redraw()

        self._is_busy = True
        threading.Thread(target=work, name="workbench-inspector").start()


class MeasuringPanel(RunPanel):
    """A view that takes computing. While the run trains, it gets a tenth of the time at most."""

    def __init__(self, run: wb.Run | Monitor | None) -> None:
        super().__init__(run)
        self._subject: object = ()
        self._moment: object = ()
        self._rests_until = 0.0

    def _choices(self) -> object:
        """What the user has asked for. A change is measured at once."""
        raise NotImplementedError

    def _measure(self, run: wb.Run) -> None:
        """Compute and show, on another thread. It may wait for the run."""
        raise NotImplementedError

    def _clear(self) -> None:
        """Show that there is no run."""
        raise NotImplementedError

    def _draw(self, run: wb.Run | None) -> None:
        monitor = self._monitor
        subject = run, self._choices()
        moment = run and run.progress.step, monitor.checkpoints[-1:]
        if self._is_busy or (subject, moment) == (self._subject, self._moment):
            return
        is_resting = time.monotonic() < self._rests_until or not monitor.pace.is_watched
        if is_resting and subject == self._subject and (monitor.is_running or monitor.is_watching):
            return
        self._subject, self._moment = subject, moment
        if run is None:
            self._clear()
        else:
            self._in_background(lambda: self._measure_and_rest(run))

    def _measure_and_rest(self, run: wb.Run) -> None:
        started = time.monotonic()
        try:
            self._measure(run)
            self._message.show("")
        finally:
            now = time.monotonic()
            self._rests_until = now + max(_LEAST_REST_SECONDS, _REST * (now - started))
