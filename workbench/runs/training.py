"""A run's state and what changes it. Only the owning thread calls these methods."""

import contextlib
import errno
import itertools
import math
import statistics
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from workbench.backend.program import on_compile
from workbench.data.dataset import Dataset
from workbench.data.photos.photos import DamagedImage
from workbench.runs.checkpoints import Checkpoint
from workbench.runs.errors import RunError
from workbench.runs.events import Event
from workbench.runs.folder import RunFolder
from workbench.runs.journal import Journal, epochs_in, last_state
from workbench.runs.loop import Diverged, Loop
from workbench.runs.manifest import Manifest
from workbench.runs.network import Network
from workbench.runs.position import Position, Progress
from workbench.runs.recalibration import Recalibration, recalibrate
from workbench.runs.scoring import evaluate
from workbench.runs.sources import find_again

_SPEED_SAMPLES = 5
_COMPILING = "Compiling kernels for this processor. This takes some seconds, only the first time."


class Training:
    def __init__(
        self, folder: RunFolder, manifest: Manifest, network: Network, data: Dataset | None
    ) -> None:
        self.folder, self.manifest, self.network, self.data = folder, manifest, network, data
        self.journal = Journal(folder.log)
        self.position = Position()
        self.state = "ready"
        self.error: RunError | None = None
        self._loop: Loop | None = None
        self._damaged: list[Path] = []
        self._saved_at: tuple[int, ...] | None = None
        self._saved_time = 0.0
        self._reload()

    @property
    def epoch(self) -> float:
        return self.position.step / self.manifest.steps_per_epoch

    @property
    def is_complete(self) -> bool:
        return len(self.position.history) >= self.manifest.config.epochs

    def progress(self) -> Progress:
        """Safe to call from any thread."""
        position, epochs = self.position, self.manifest.config.epochs
        step, steps = position.step, epochs * self.manifest.steps_per_epoch
        recent = (e for e in reversed(self.journal.timeline) if e.kind == "progress")
        speeds = [e.values["samples_per_sec"] for e in itertools.islice(recent, _SPEED_SAMPLES)]
        speed = statistics.median(speeds) if speeds else None
        left = position.seconds / step * (steps - step) if step > 1 else None
        return Progress(step, steps, self.epoch, epochs, position.seconds, speed, left)

    def loaded_data(self) -> Dataset:
        self.data = self.data or find_again(self.manifest.data)
        return self.data

    def begin(self, epochs: int | None = None) -> None:
        """Become the writer and enter "running", unless all epochs are done."""
        if epochs is None and self.state == "finished":
            return
        data = self.loaded_data()
        with self._as_writer(keep=True):
            if epochs is not None:
                self._set_epochs(epochs)
            self._loop = self._loop or Loop(
                self.network.learner, self.manifest, data, self.position, self._record
            )
            if self.state != "running":
                self._saved_time = time.monotonic()
                if self.position.batch == 0 and self._saved_at != self._moment():
                    self._mark_epoch()  # the start, or an end that a full disk left unsaved
                self._record("state", {"state": "running"})
                self.state, self.error = "running", None

    def turn(self, single_step: bool = False) -> None:
        """Do a little work. Whatever goes wrong ends in the state "failed"."""
        with self._failing_safely(), on_compile(self._announce_compiling):
            if self.is_complete:
                self._finish()
            elif self._loop and self._loop.turn(single_step):
                self._mark_epoch()
                if self.is_complete:
                    self._finish()
            elif self._timer_is_due():
                self._checkpoint("timer")

    def single_step(self) -> None:
        """One batch, and the end of its epoch if it is the last. Leaves the run paused."""
        self.begin()
        goal = self.position.step + 1
        while (
            self.state == "running"
            and self._loop
            and (self.position.step < goal or self._loop.is_validating)
        ):
            self.turn(single_step=True)
        if self.state == "running":
            self._settle("paused")

    def halt(self, state: str) -> None:
        """Enter "paused" or "stopped", with a checkpoint."""
        if self.state == "running" or (state == "stopped" and self.state in ("paused", "ready")):
            with self._as_writer(keep=True), self._failing_safely():
                if self._saved_at != self._moment():
                    self._checkpoint("pause" if state == "paused" else "stop")
                self._settle(state)

    def save(self) -> Checkpoint:
        with self._as_writer(keep=False):
            return self._checkpoint("saved")

    def recalibrate(self, how: Recalibration) -> Checkpoint:
        """Measure the statistics again, score the result, and save it."""
        data, learner = self.loaded_data(), self.network.learner
        with self._as_writer(keep=False):
            position = self.position  # catching up with another writer replaces it
            if self._saved_at != self._moment():
                self._checkpoint("pause" if position.step else "start")  # what to go back to
            recalibrate(learner, data.train, how)
            position.revision += 1
            scores = evaluate(learner, data.val, "val_") if data.val else {}
            position.scores |= scores
            if self._loop:
                self._loop.restart_validation()
            checkpoint = self._checkpoint("recalibrated")
            self._record("recalibration", {"method": how.method} | scores)
            return checkpoint

    def let_go(self) -> None:
        """Pause and give up the lock, as if the run had just been opened."""
        self.halt("paused")
        self.folder.unlock()

    def _mark_epoch(self) -> None:
        history = self.position.history
        self._checkpoint("epoch" if history else "start")
        if history:
            self._record("epoch", history[-1])

    def _finish(self) -> None:
        least, last = self.manifest.config.min_score, self.position.history[-1]
        name = "val_accuracy" if "val_accuracy" in last else "train_accuracy"
        if least is not None and last[name] < least:
            raise RunError(f"{name} is {last[name]:.4f}, below the minimum score of {least:g}")
        self._settle("finished")

    def _settle(self, state: str, message: str = "") -> None:
        self.state = state
        # The checkpoints already tell the truth, so a full disk must not undo this.
        with contextlib.suppress(OSError):
            self._record("state", {"state": state}, message)
        if state != "paused":
            self.folder.unlock()
            self.network.release_plans()

    @contextlib.contextmanager
    def _failing_safely(self) -> Iterator[None]:
        try:
            yield
        except Exception as cause:
            message = self._explain(cause)
            if not isinstance(cause, OSError | RunError):  # the arrays may be half updated
                with contextlib.suppress(OSError, RunError):
                    self._restore_newest()
                    message += (
                        f" The run is back at its last good checkpoint, step {self.position.step}."
                    )
            self.error = RunError(message)
            self.error.__cause__ = None if isinstance(cause, Diverged | RunError) else cause
            self._settle("failed", message)
        except BaseException:  # an interrupt mid-step: only the checkpoint can be trusted
            self._restore_newest()
            self._settle("paused")
            raise

    def _explain(self, cause: Exception) -> str:
        if isinstance(cause, Diverged):
            return f"{cause}: training diverged. Try a lower learning rate."
        if isinstance(cause, OSError):
            is_full = cause.errno in (errno.ENOSPC, errno.EDQUOT)
            problem = "the disk is full" if is_full else cause.strerror or cause
            return (
                f"Could not write to {self.folder.path}: {problem}. Earlier checkpoints are "
                "intact; free some space or fix the cause, then resume."
            )
        is_worded = isinstance(cause, RunError | MemoryError | DamagedImage)
        return str(cause) if is_worded else f"Training failed: {cause!r}."

    @contextlib.contextmanager
    def _as_writer(self, keep: bool) -> Iterator[None]:
        was_writer = self.folder.is_mine
        try:
            if not was_writer:
                self.folder.lock()
                if self.folder.log.changed_by_others():
                    self._reload()
                while self._damaged:
                    self.folder.checkpoints.set_aside(self._damaged.pop())
            yield
        except BaseException as error:
            keep = False
            if isinstance(error, OSError | Diverged):
                raise RunError(self._explain(error)) from error
            raise
        finally:
            if not (keep or was_writer):
                self.folder.unlock()

    def _reload(self) -> None:
        """Take on what the folder holds."""
        events = self.journal.reload()
        if not self.folder.checkpoints.files() and any(e.kind == "checkpoint" for e in events):
            raise RunError(f"The checkpoints of {self.folder.path} are missing")
        self._restore_newest()
        config = self.manifest.config
        epochs = max(epochs_in(events, config.epochs), math.ceil(self.epoch))  # if the log is lost
        self.manifest = replace(self.manifest, config=replace(config, epochs=epochs))
        state, message = last_state(events)
        if state == "failed":
            self.state, self.error = state, RunError(message)
        elif self.is_complete:
            self.state = "finished"
        elif state == "stopped":
            self.state = state
        else:
            self.state = "paused" if self.position.step else "ready"

    def _restore_newest(self) -> None:
        saved, self._damaged = self.folder.checkpoints.newest_intact()
        arrays, position = saved or (None, Position())
        self.network.load(arrays)
        self.position, self._loop = position, None
        self._saved_at = self._moment() if saved else None

    def _checkpoint(self, reason: str) -> Checkpoint:
        arrays, position = self.network.arrays(), self.position
        if self._loop:
            self._loop.note_scores()
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise Diverged(
                f"The weights or their updates became NaN or infinite by step {position.step}"
            )
        checkpoint = self.folder.checkpoints.write(arrays, position, self.epoch, reason)
        self._saved_at, self._saved_time = self._moment(), time.monotonic()
        self.folder.checkpoints.prune(self.manifest.config.checkpoint_bytes)
        self._record("checkpoint", {"file": checkpoint.path.name, "reason": reason})
        return checkpoint

    def _timer_is_due(self) -> bool:
        seconds = self.manifest.config.checkpoint_seconds
        is_late = seconds is not None and time.monotonic() - self._saved_time >= seconds
        return is_late and self._saved_at != self._moment()

    def _moment(self) -> tuple[int, ...]:
        return self.position.step, len(self.position.history), self.position.revision

    def _set_epochs(self, epochs: int) -> None:
        config = self.manifest.config.changed({"epochs": epochs}, self.epoch)
        if config != self.manifest.config:
            self._record("change", {"epochs": config.epochs})
            self.manifest = replace(self.manifest, config=config)

    def _announce_compiling(self) -> None:
        if not any(event.kind == "compiling" for event in self.journal.timeline[-3:]):
            self._record("compiling", {}, _COMPILING)
            self.journal.deliver()

    def _record(self, kind: str, values: Mapping[str, Any], message: str = "") -> None:
        self.journal.record(Event(kind, self.position.step, self.epoch, values, message))
