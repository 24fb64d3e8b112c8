"""A run's state and what changes it. Only the owning thread calls these methods."""

import contextlib
import functools
import itertools
import math
import statistics
import time
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from workbench.backend.cuda_runtime import GpuError
from workbench.backend.devices import named, why_unusable
from workbench.backend.program import on_compile
from workbench.data.dataset import Dataset
from workbench.graph.symbol import Symbol
from workbench.runs.errors import Diverged, FolderGone, MissingDefinition, RunError
from workbench.runs.model.graph import Model
from workbench.runs.model.parts import Parts
from workbench.runs.setup.arguments import listed
from workbench.runs.setup.auto_device import chosen_devices
from workbench.runs.setup.data import find_again
from workbench.runs.setup.fine_tuning import LOADED, Transfer, frozen_layers
from workbench.runs.setup.given import given_in, with_longer_schedule
from workbench.runs.state.changes import LIMITS, Change, checked, limits_in, steered, with_schedule
from workbench.runs.state.config import Config
from workbench.runs.state.corrections import CORRECTIONS, checked_corrections, mended
from workbench.runs.state.devices import stand_ins_for
from workbench.runs.state.progress import Position, Progress
from workbench.runs.step.learner import Learner
from workbench.runs.step.tally import Tally
from workbench.runs.storage.checkpoints import Checkpoint, file_name
from workbench.runs.storage.events import Event
from workbench.runs.storage.folder import RunFolder
from workbench.runs.storage.journal import Journal, changes_in, last_state
from workbench.runs.training.evaluation import evaluate
from workbench.runs.training.loop import Stage, train
from workbench.runs.training.pacing import Pacer
from workbench.runs.training.recalibration import Recalibration, recalibrate
from workbench.runs.training.stopping import Ending, ending_after, explain

_SPEED_SAMPLES = 5
_COMPILING = "Compiling kernels for this processor. This takes a moment, only the first time."


class _Turn(NamedTuple):
    step: int  # at its start
    batch_size: int  # 0 in validation
    started: float


class Controller:
    """`manifest` has the settings in force, and `first_manifest` those that the folder stores."""

    def __init__(
        self, folder: RunFolder, data: Dataset | None, symbol: Symbol | None, parts: Parts
    ) -> None:
        """Without a `symbol`, the network is that of the folder."""

        @functools.cache
        def model() -> Model:
            graph = folder.read_symbol() if symbol is None else symbol
            return Model(graph, folder.manifest.data, folder.manifest.config.loss, parts.loss)

        self.folder, self.data = folder, data
        self.learner = Learner(folder.manifest, parts, model, None)
        self.manifest = self.first_manifest = folder.manifest
        self.journal = Journal()
        self.position = Position()
        self.state = "ready"
        self.error: RunError | None = None
        self._loop: Iterator[Stage] | None = None
        self._pacer: Pacer | None = None
        self._turn = _Turn(0, 0, 0.0)
        self._pause_at: int | None = None  # a step
        self._is_stepping = False
        self._damaged: list[Path] = []
        self._newest_files: list[Path] = []  # one at most
        self._saved_at: tuple[int, ...] | None = None
        self._saved_time = 0.0
        self._left_folder_at: object = None
        self._take_on(self.journal.catch_up(folder), restore=True)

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

    def begin(self, epochs: int | None = None, steps: int | None = None) -> None:
        """Become the writer and enter "running", unless all epochs are done."""
        if epochs is None and self.state == "finished":
            return
        data = self.loaded_data()
        _ = self.learner.model.loss  # its code may be missing
        with self._as_writer(keep=True):
            if steps is not None and steps < self.position.step:
                raise ValueError(
                    f"steps={steps} is the total, but the run is at step {self.position.step}"
                )
            if epochs is not None:
                self.set({"epochs": epochs})
            if stand_ins := stand_ins_for(self.manifest.config.device):
                self.set({"device": stand_ins})
            self._pacer = self._pacer or self._new_pacer(data)
            if steps is not None or self.state != "running":
                self._pause_at, self._is_stepping = steps, False
            if self.state != "running":
                self._saved_time = time.monotonic()
                self.journal.subscribers.forget_failures()
                if self.position.batch == 0 and self._saved_at != self._moment():
                    self._mark_epoch()  # the start, or an end that a full disk left unsaved
                self._record("state", {"state": "running"})
                self.state, self.error = "running", None

    def next_turn(self) -> Iterator[Stage] | None:
        """The loop, for the driver to advance once and tell `follow`. None if this turn went to
        ending the run or to compiling."""
        assert self._pacer is not None
        self._keep_lock()
        position, learner, data = self.position, self.learner, self.loaded_data()
        size = min(self.manifest.config.batch_size, self._pacer.samples_left)
        if self.is_complete and (ending := self._ending()):
            self._settle(ending)
        elif size and position.step == self._pause_at:
            self._pacer.end_point(learner)
            if self._is_stepping:  # one batch is not worth a checkpoint
                self._settle(Ending("paused"))
            else:
                self.halt("paused")
        elif size and not learner.has_compiled_step(size):
            # Compiling is announced, and subscribers may answer that with commands.
            learner.compiled_step(data.train, size)
        else:
            self._turn = _Turn(position.step, size, time.perf_counter())
            if not self._loop:
                learner, tally = learner if size else self._as_last_trained(), self._pacer.tally
                self._loop = train(
                    self.manifest, learner, data, position, tally, self._steps_allowed
                )
            return self._loop
        return None

    def follow(self, stage: Stage) -> None:
        """Do what is due after a turn of the loop: points, checkpoints and endings."""
        assert self._pacer is not None
        (before, size, started), step = self._turn, self.position.step
        seconds = max(time.perf_counter() - started, 1e-9)
        if stage == "training":
            self._pacer.trained(self.learner, step - before, size, seconds)
            if step in self.journal.subscribers.awaited_steps(before):
                self.journal.subscribers.announce(self._event("step", {}))
        else:
            self.position.seconds += seconds
        if stage == "epoch":
            self._end_epoch()
        elif self._timer_is_due():
            self._checkpoint("timer")

    @contextlib.contextmanager
    def failing_safely(self) -> Iterator[None]:
        """Whatever goes wrong within ends in the state "failed"."""
        try:
            with on_compile(self._announce_compiling):
                yield
        except Exception as cause:
            self._loop = None
            message = self._explain(cause)
            if isinstance(cause, MemoryError):  # they hold the very memory that is short
                traceback.clear_frames(cause.__traceback__)
            if not isinstance(cause, OSError | RunError):  # the arrays may be half updated
                with contextlib.suppress(Exception):  # a second failure must not hide the first
                    self._restore_newest()
                    message += (
                        f" The run is back at its last good checkpoint, step {self.position.step}."
                    )
            is_worded = isinstance(cause, Diverged | RunError | MemoryError | GpuError)
            ending = Ending("failed", message, has_diverged=isinstance(cause, Diverged))
            self._settle(ending, None if is_worded else cause)
        except BaseException:  # an interrupt mid-step: only the checkpoint can be trusted
            self._loop = None
            with contextlib.suppress(FolderGone):
                self._restore_newest()
            self._settle(Ending("paused"))
            raise

    def single_step(self) -> None:
        """One batch, and the end of its epoch if it is the last. Leaves the run paused."""
        self.begin()
        self._pause_at, self._is_stepping = self.position.step + 1, True
        while self.state == "running":
            with self.failing_safely():
                if loop := self.next_turn():
                    self.follow(next(loop))

    def set(self, change: Change) -> None:
        """Whatever affects the results is saved in a checkpoint at once, so no crash undoes it."""
        with self._as_writer(keep=False):
            asked = with_longer_schedule(change, self.manifest, self.position.acts)
            change = self.checked(self.manifest.config, asked, self.epoch)
            config, position = self._config_with(change), self.position
            if lasting := {name: value for name, value in change.items() if name not in LIMITS}:
                self.learner.check(config)
                if self._pacer:
                    self._pacer.end_point(self.learner)
                if position.sample_scores:  # they were for the old labels
                    old, new = self.manifest.config.relabel, config.relabel
                    position.sample_scores.forget(
                        [n for n in old | new if old.get(n) != new.get(n)]
                    )
                self.learner = self.learner.with_config(config)
                position.note(
                    "set", lasting, given_in({n: asked[n] for n in lasting if n in asked})
                )
            self.manifest, self._loop = replace(self.manifest, config=config), None
            if self.state == "finished" and not self.is_complete:
                self.state = "paused"
            event = self._event("change", change)
            try:
                if lasting:
                    self._checkpoint("change", event)
            finally:  # it is in force, even if it could not be saved
                if change and event not in self.journal.timeline[-1:]:
                    self._log(event)

    def checked(self, config: Config, change: Change, epoch: float) -> dict[str, Any]:
        """What `change` alters in `config`, with all that it leaves open spelled out."""
        change = with_schedule(config, change, self.manifest.steps_per_epoch)
        if self.manifest.transfer and LOADED in (names := listed(change.get("frozen"))):
            transfer = Transfer(**self.manifest.transfer)
            change = {**change, "frozen": frozen_layers(names, self.learner.model, transfer)}
        if "device" in change:
            change = {**change, "device": chosen_devices(change["device"])}
        if change.keys() & CORRECTIONS:
            change = {**change, **checked_corrections(change, self.loaded_data())}
        return checked(config, change, epoch)

    def halt(self, state: str) -> None:
        """Enter "paused" or "stopped", with a checkpoint."""
        is_running = self.state == "running"
        if is_running or (state == "stopped" and self.state in ("paused", "ready")):
            # A running run halts whatever has become of its folder, if only by failing.
            writer = contextlib.nullcontext() if is_running else self._as_writer(keep=True)
            with writer, self.failing_safely():
                self._keep_lock()
                if self._saved_at != self._moment():
                    self._checkpoint("pause" if state == "paused" else "stop")
                self._settle(Ending(state))

    def save(self) -> Checkpoint:
        with self._as_writer(keep=False):
            return self._checkpoint("saved")

    def recalibrate(self, how: Recalibration) -> Checkpoint:
        """Measure the statistics again, score the result, and save it."""
        data, learner = self.loaded_data(), self.learner
        with self._as_writer(keep=False):
            position = self.position  # catching up with another writer replaces it
            if self._saved_at != self._moment():
                self._checkpoint("pause" if position.step else "start")  # what to go back to
            recalibrate(learner, mended(data.train, self.manifest.config), how)
            position.note("recalibrate_batchnorm", how.arguments(self.manifest.config))
            scores = evaluate(learner, data.val, "val_") if data.val else {}
            position.scores |= scores
            self._loop = None  # a validation that is under way starts again
            values, probes = {"method": how.method} | scores, []
            if position.history and not position.batch:
                position.history[-1] = position.history[-1] | scores  # snapshots share the old row
                values["epoch"] = len(position.history)
            elif scores:
                probes.append(self._event("probe", scores))
            return self._checkpoint("recalibrated", *probes, self._event("recalibration", values))

    def let_go(self) -> None:
        """Pause and give up the lock, as if the run had just been opened."""
        self.halt("paused")
        self.folder.unlock()

    def refresh(self) -> bool:
        """Take on what another writer has logged. Returns whether one holds the folder."""
        has_other_writer = self.folder.has_other_writer()  # first, or its last events might be lost
        if not self.folder.is_mine and self.state != "running":
            self._catch_up()
        self.folder.check()
        return has_other_writer

    def delete(self) -> None:
        with self._as_writer(keep=True):
            if self.state in ("running", "paused", "ready"):
                self._settle(Ending("stopped"))
                self.folder.lock()
            self.folder.delete()

    def _steps_allowed(self) -> int:
        """A turn passes no step that someone waits for."""
        assert self._pacer is not None
        step, size, _ = self._turn
        plan = self.learner.compiled_step(self.loaded_data().train, size)
        awaited = *self.journal.subscribers.awaited_steps(step), self._pause_at or math.inf
        return int(min(min(awaited) - step, self._pacer.steps_allowed(), plan.capacity))

    def _as_last_trained(self) -> Learner:
        """The learner that validates an epoch. Settings made since its last step would round
        otherwise, and a replay can make them only after the validation."""
        if not self.position.revision:
            return self.learner
        config = steered(self.first_manifest.config, self.position.sets_before(self.position.step))
        if why_unusable(named(config.device)):
            return self.learner
        return self.learner.another(config, self.learner.arrays())

    def _new_pacer(self, data: Dataset) -> Pacer:
        tally = Tally(self.learner, self.position)
        return Pacer(self.manifest, self.position, tally, data.val, self._record)

    def _save_scores(self) -> None:
        if self._pacer:
            self._pacer.settle()
            self._pacer.tally.save_to(self.position)

    def _config_with(self, change: Change) -> Config:
        limits = limits_in([vars(self.manifest.config)])
        return steered(self.first_manifest.config, [*self.position.changes, limits, change])

    def _ending(self) -> Ending | None:
        return ending_after(self.position.history, self.manifest.config)

    def _end_epoch(self) -> None:
        self._loop = None  # its learner may have been for that validation alone
        if ending := self._ending():
            self._mark_epoch(self._event("state", ending.values, ending.message))
            self._enter(ending)
        else:
            self._mark_epoch()

    def _mark_epoch(self, *later: Event) -> None:
        if history := self.position.history:
            self._checkpoint("epoch", self._event("epoch", history[-1]), *later)
        else:
            self._checkpoint("start")

    def _settle(self, ending: Ending, cause: Exception | None = None) -> None:
        # The checkpoints already tell the truth, so a full disk must not undo this.
        with contextlib.suppress(OSError, FolderGone):
            self._record("state", ending.values, ending.message)
        self._enter(ending, cause)

    def _enter(self, ending: Ending, cause: Exception | None = None) -> None:
        if ending.state == "failed":
            self.error = RunError(ending.message)
            self.error.__cause__ = cause
        self.state = ending.state
        if ending.state != "paused":
            self.folder.unlock()
            self.learner.release_plans()

    @contextlib.contextmanager
    def _as_writer(self, keep: bool) -> Iterator[None]:
        was_writer = self.folder.is_mine
        try:
            if not was_writer:
                if self.folder.lock(seen=self._left_folder_at):
                    self._catch_up()
                    while self._damaged:
                        self.folder.checkpoints.set_aside(self._damaged.pop())
                    self._newest_files = self.folder.checkpoints.files()[-1:]
                self.journal.flush(self.folder)
            yield
            if self.folder.is_mine:
                self._left_folder_at = self.folder.stamp()
        except BaseException as error:
            keep = False
            if isinstance(error, OSError | Diverged):
                raise RunError(self._explain(error)) from error
            raise
        finally:
            if not (keep or was_writer):
                self.folder.unlock()

    def _keep_lock(self) -> None:
        """For a running run, whose folder or lock file someone may have removed or replaced."""
        if not self.folder.is_mine:
            self.folder.lock()
            if self.folder.log.growth:
                self.folder.unlock()
                raise RunError(f"Someone else changed {self.folder.path} while this run trained")

    def _explain(self, cause: Exception) -> str:
        if isinstance(cause, OSError):
            try:
                self.folder.check()
            except FolderGone as gone:
                return str(gone)
        return explain(cause, self.folder.path)

    def _catch_up(self) -> None:
        events = self.journal.catch_up(self.folder)
        is_behind = self.folder.checkpoints.files()[-1:] != self._newest_files
        if events or is_behind:
            self._take_on(events, restore=is_behind or self._saved_at != self._moment())

    def _take_on(self, events: list[Event], restore: bool) -> None:
        """Stand where the folder's last writer left the run."""
        if not self.folder.checkpoints.files() and any(e.kind == "checkpoint" for e in events):
            raise RunError(f"The checkpoints of {self.folder.path} are missing")
        if restore:
            self._restore_newest()
        limits = limits_in([vars(self.manifest.config), *changes_in(events)])
        limits["epochs"] = max(limits["epochs"], math.ceil(self.epoch))  # if the log is lost
        self.manifest, self._loop = replace(self.manifest, config=self._config_with(limits)), None
        last = last_state(self.journal.milestones)
        self.error = RunError(last.message) if last.values["state"] == "failed" else None
        if self.error:
            self.state = "failed"
        elif self.is_complete:
            self.state = "finished"
        elif last.values["state"] == "stopped":
            self.state = "stopped"
        else:
            self.state = "paused" if self.position.step else "ready"

    def _restore_newest(self) -> None:
        self._newest_files = self.folder.checkpoints.files()[-1:]
        saved, self._damaged = self.folder.checkpoints.newest_intact()
        arrays, self.position = saved or (None, Position())
        self.manifest = replace(self.manifest, config=self._config_with({}))
        self._loop = self._pacer = None
        self.learner = self.learner.another(self.manifest.config, arrays)
        with contextlib.suppress(MissingDefinition, MemoryError, GpuError):  # the arrays then wait
            _ = self.learner.parameters
        self._saved_at = self._moment() if saved else None

    def _checkpoint(self, reason: str, *events: Event) -> Checkpoint:
        """It holds the `events` that tell of it, so that no crash can part them from it."""
        self._save_scores()
        arrays, position = self.learner.arrays(), self.position
        if not all(np.isfinite(array).all() for array in arrays.values()):
            raise Diverged(
                f"The weights or their updates became NaN or infinite by step {position.step}"
            )
        saving = self._event("checkpoint", {"file": file_name(position, reason), "reason": reason})
        events = saving, *events
        checkpoint = self.folder.checkpoints.write(arrays, position, self.epoch, reason, events)
        self._saved_at, self._saved_time = self._moment(), time.monotonic()
        self._newest_files = [max([*self._newest_files, checkpoint.path])]
        budget = self.manifest.config.checkpoint_bytes
        keeps_start = self.manifest.has_given_start or self.manifest.config.keep_best
        self.folder.checkpoints.prune(budget, keeps_start)
        self._log(*events)
        return checkpoint

    def _timer_is_due(self) -> bool:
        seconds = self.manifest.config.checkpoint_seconds
        is_late = seconds is not None and time.monotonic() - self._saved_time >= seconds
        return is_late and self._saved_at != self._moment()

    def _moment(self) -> tuple[int, ...]:
        return self.position.step, len(self.position.history), self.position.revision

    def _announce_compiling(self) -> None:
        if not any(event.kind == "compiling" for event in self.journal.timeline[-3:]):
            self._record("compiling", {}, _COMPILING)
            self.journal.subscribers.deliver(may_warn=False)

    def _record(self, kind: str, values: Mapping[str, Any], message: str = "") -> None:
        self._log(self._event(kind, values, message))

    def _log(self, *events: Event) -> None:
        self.journal.record(*events)
        self.journal.flush(self.folder)

    def _event(self, kind: str, values: Mapping[str, Any], message: str = "") -> Event:
        return Event(kind, self.position.step, self.epoch, values, message, self.position.seconds)
