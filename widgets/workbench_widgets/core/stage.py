"""The run on show, and what is known of it without waiting for it."""

import contextlib
import threading
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import workbench as wb
from workbench_widgets.core.clicks import hear_clicks

Shown = wb.Run | wb.Watch

_watches: "weakref.WeakSet[wb.Watch]" = weakref.WeakSet()
_stages: "weakref.WeakSet[Stage]" = weakref.WeakSet()


def active_runs() -> dict[Path, wb.Run]:
    """The runs that this kernel's panels have running or paused, by folder. Their cell's output
    may be gone, as after reloading a notebook that was not saved."""
    runs = (stage.run for stage in list(_stages) if not stage.is_watching)
    return {run.dir: run for run in runs if run and run.state in ("running", "paused")}


def given_watches() -> list[wb.Watch]:
    """Those that this kernel's panels were given, on show or not."""
    return [watch for watch in list(_watches) if watch.is_steerable]


class Stage:
    """What is `shown` is either a `run` or a `watch`, a loop of the user's own.

    `is_watching` tells that another writer holds it. `picked` is the checkpoint that the
    results are for; None stands for the run as it now is. `turn` counts the runs shown."""

    def __init__(self, on_event: Callable[[wb.Event], None]) -> None:
        self.shown: Shown | None = None
        self.picked: wb.Checkpoint | None = None
        self.last_event: wb.Event | None = None
        self.is_watching = False
        self.turn = 0
        self._checkpoints: list[wb.Checkpoint] = []
        self._last_epoch: Mapping[str, float] = {}
        self._pictures: Mapping[str, Any] | None = None
        self._on_event, self._has_thread = on_event, False
        self._unsubscribe: Callable[[], None] = lambda: None
        self._has_trained = self._has_saved = self._has_scored = False
        _stages.add(self)

    @property
    def run(self) -> wb.Run | None:
        return shown if isinstance(shown := self.shown, wb.Run) else None

    @property
    def watch(self) -> wb.Watch | None:
        return shown if isinstance(shown := self.shown, wb.Watch) else None

    @property
    def is_running(self) -> bool:
        return (shown := self.shown) is not None and shown.state == "running"

    @property
    def must_poll(self) -> bool:
        """Another writer sends no events, and a loop's thread may end without a word."""
        return self.is_watching or (self._has_thread and self.is_running)

    @property
    def checkpoints(self) -> list[wb.Checkpoint]:
        if self._has_saved:
            self._has_saved = False
            self._checkpoints = self.shown.checkpoints if self.shown else []
            self.picked = self.picked if self.picked in self._checkpoints else None
        return self._checkpoints

    @property
    def kept_best(self) -> wb.Checkpoint | None:
        """The best epoch, if the run answers with that where no checkpoint is `picked`."""
        run = self.run
        return run.best if run and run.config["keep_best"] else None

    @property
    def last_epoch(self) -> Mapping[str, float]:
        """The last row of the run's history, all of which would take long to copy in each frame."""
        if self._has_scored:
            self._has_scored = False
            self._last_epoch = next(reversed(self.shown.history if self.shown else ()), {})
        return self._last_epoch

    @property
    def pictures(self) -> Mapping[str, Any]:
        """The watch's."""
        if (pictures := self._pictures) is None:
            pictures = self._pictures = self.watch.pictures if self.watch else {}
        return pictures

    def show(self, run: Shown | None) -> None:
        """The run before is stopped if it trained, so that none trains unseen. One that was only
        looked at may be another writer's, and a watched loop has a cell that shows it running."""
        if self.run is not None and self.run is not run and self._has_trained:
            with contextlib.suppress(wb.RunError):  # its folder is gone, or someone else's by now
                self.run.stop()
        is_watching = run is not None and _has_other_writer(run)
        self._unsubscribe()
        self.shown, self.is_watching, self.picked = run, is_watching, None
        self._pictures, self._has_thread = None, False
        if (watch := self.watch) and watch not in _watches:
            _watches.add(watch)
            watch.subscribe(_between_steps)  # for good: its loop holds up every panel
        self._has_trained, self._has_saved, self._has_scored = self.is_running, True, True
        self.last_event = next(reversed(run.events if run else ()), None)
        self.turn += 1
        if run is not None:
            self._unsubscribe = run.subscribe(self._note)

    def release(self) -> Shown | None:
        """Take the run off show, and leave it as it is."""
        run, self._has_trained = self.shown, False
        self.show(None)
        return run

    def detach(self) -> None:
        self._unsubscribe()
        _stages.discard(self)

    def pick_nearest(self, x: float, by: str = "epoch") -> None:
        self.picked = min(self.checkpoints, key=lambda c: abs(getattr(c, by) - x), default=None)

    def claim(self) -> None:
        """Treat the run as one that has trained here."""
        self._has_trained = True

    def poll(self) -> None:
        """Catch up with the other writer."""
        if (run := self.shown) and self.must_poll:
            is_watching = _has_other_writer(run)
            self.is_watching = is_watching if run is self.shown else self.is_watching

    def _note(self, event: wb.Event) -> None:
        if event.kind == "waiting":
            return
        self.last_event = event
        # A watch that begins in an earlier one's folder leaves all that was known behind.
        is_beginning = event.kind == "state" and not event.step
        self._has_saved |= is_beginning or event.kind == "checkpoint"
        self._has_scored |= is_beginning or event.kind not in ("progress", "probe", "state")
        if is_beginning or event.kind == "picture":
            self._pictures = None
        if self.watch and event.kind == "progress":
            self._has_thread = threading.current_thread() is not threading.main_thread()
        self._has_trained |= event.kind == "state" and not self.is_watching
        self._on_event(event)


def _between_steps(event: wb.Event) -> None:
    if event.kind in ("progress", "epoch", "waiting"):
        hear_clicks()


def _has_other_writer(run: Shown) -> bool:
    with contextlib.suppress(wb.RunError, OSError):  # the next command will say what is wrong
        return run.refresh()
    return False
