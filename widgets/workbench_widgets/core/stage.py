"""The run on show, and what is known of it without waiting for it."""

import contextlib
import weakref
from collections.abc import Callable, Mapping
from pathlib import Path

import workbench as wb

_stages: "weakref.WeakSet[Stage]" = weakref.WeakSet()


def active_runs() -> dict[Path, wb.Run]:
    """The runs that this kernel's panels have running or paused, by folder. Their cell's output
    may be gone, as after reloading a notebook that was not saved."""
    runs = (stage.run for stage in list(_stages) if not stage.is_watching)
    return {run.dir: run for run in runs if run and run.state in ("running", "paused")}


class Stage:
    """`is_watching` tells that another writer holds the run. `picked` is the checkpoint that the
    results are for; None stands for the run as it now is. `turn` counts the runs shown."""

    def __init__(self, on_event: Callable[[wb.Event], None]) -> None:
        self.run: wb.Run | None = None
        self.picked: wb.Checkpoint | None = None
        self.last_event: wb.Event | None = None
        self.is_watching = False
        self.turn = 0
        self._checkpoints: list[wb.Checkpoint] = []
        self._last_epoch: Mapping[str, float] = {}
        self._on_event = on_event
        self._unsubscribe: Callable[[], None] = lambda: None
        self._has_trained = self._has_saved = self._has_scored = False
        _stages.add(self)

    @property
    def is_running(self) -> bool:
        return self.run is not None and self.run.state == "running"

    @property
    def checkpoints(self) -> list[wb.Checkpoint]:
        if self._has_saved:
            self._has_saved = False
            self._checkpoints = self.run.checkpoints if self.run else []
            self.picked = self.picked if self.picked in self._checkpoints else None
        return self._checkpoints

    @property
    def last_epoch(self) -> Mapping[str, float]:
        """The last row of the run's history, all of which would take long to copy in each frame."""
        if self._has_scored:
            self._has_scored = False
            self._last_epoch = next(reversed(self.run.history if self.run else ()), {})
        return self._last_epoch

    def show(self, run: wb.Run | None) -> None:
        """The run before is stopped if it trained, so that none trains unseen. One that was only
        looked at may be another writer's."""
        if self.run is not None and self.run is not run and self._has_trained:
            with contextlib.suppress(wb.RunError):  # its folder is gone, or someone else's by now
                self.run.stop()
        is_watching = run is not None and _has_other_writer(run)
        self._unsubscribe()
        self.run, self.is_watching, self.picked = run, is_watching, None
        self._has_trained, self._has_saved, self._has_scored = self.is_running, True, True
        self.last_event = next(reversed(run.events if run else ()), None)
        self.turn += 1
        if run is not None:
            self._unsubscribe = run.subscribe(self._note)

    def release(self) -> wb.Run | None:
        """Take the run off show, and leave it as it is."""
        run, self._has_trained = self.run, False
        self.show(None)
        return run

    def detach(self) -> None:
        self._unsubscribe()
        _stages.discard(self)

    def claim(self) -> None:
        """Treat the run as one that has trained here."""
        self._has_trained = True

    def poll(self) -> None:
        """Catch up with the other writer."""
        if (run := self.run) and self.is_watching:
            is_watching = _has_other_writer(run)
            self.is_watching = is_watching if run is self.run else self.is_watching

    def _note(self, event: wb.Event) -> None:
        self.last_event = event
        self._has_saved |= event.kind == "checkpoint"
        self._has_scored |= event.kind not in ("progress", "probe", "state")
        self._has_trained |= event.kind == "state" and not self.is_watching
        self._on_event(event)


def _has_other_writer(run: wb.Run) -> bool:
    with contextlib.suppress(wb.RunError, OSError):  # the next command will say what is wrong
        return run.refresh()
    return False
