"""What a watch writes into its folder. Only the owning thread calls these methods.

The record only grows: loading a checkpoint is a change like any other, and steps and epochs count
on. No point, row or checkpoint is thus ever replaced by a later attempt.
"""

import contextlib
import itertools
import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from workbench.base.files import PathLike
from workbench.base.notes import warn
from workbench.eager.attributes import Arrays
from workbench.runs.errors import Diverged, RunError
from workbench.runs.state.manifest import WatchManifest, new_id
from workbench.runs.state.progress import Position
from workbench.runs.storage.checkpoints import Checkpoint, Moment, file_name, find, is_start
from workbench.runs.storage.events import POINTS, Event
from workbench.runs.storage.folder import MANIFEST, Folder
from workbench.runs.storage.history import stand_in
from workbench.runs.storage.journal import Journal, last_state
from workbench.runs.storage.listing import describe
from workbench.watching.means import Means, checked_name
from workbench.watching.pictures import Album
from workbench.watching.subject import Subject
from workbench.watching.values import as_number

# A point is due after this time, or once the steps have grown by this share, for a quick loop.
_POINT_SECONDS, _POINT_GROWTH = 0.2, 0.1
_LOG_SECONDS = 1  # for which points may wait in memory, as opening the log costs many steps
_LAST_SHARE = 0.99  # of an epoch that has outlasted the one before


class Recorder:
    """`message` tells why the loop ended, or what has gone wrong beside it. It `has_loop` from the
    first step until that ends."""

    def __init__(
        self, folder: Folder, subject: Subject, seconds: float | None, budget: int
    ) -> None:
        if not isinstance(folder.manifest, WatchManifest):
            raise FileExistsError(
                f"{folder.path} holds a Run, and no watched loop. Open it with wb.Run.open, or "
                "choose another dir."
            )
        self.folder, self.subject, self.journal = folder, subject, Journal()
        self.position, self.state, self.message = Position(), "ready", ""
        self._timer_seconds, self._budget = math.inf if seconds is None else seconds, budget
        self._means, self._album = Means(), Album()
        self._epoch_ends = 0, 0  # the last two, as steps
        self._point_step = self._due_step = 0
        self._clock: float | None = None  # when `position.seconds` was right, while it runs
        self._due_time = self._saved_time = self._logged_time = 0.0
        self.has_loop, self._is_saved = False, True
        self._left_folder_at: object = None
        self._warned: set[str] = set()
        self._infinite: set[str] = set()  # arrays that began so, as a mask may
        # While the folder holds an earlier loop that this one may yet go on from: its own start.
        self._start: Arrays | None = None
        self._is_undecided = False
        self.catch_up()

    @classmethod
    def at(
        cls, dir: PathLike | None, subject: Subject, seconds: float | None, budget: int
    ) -> "Recorder":
        """An earlier loop in `dir` is left as it is, until this one loads from it or logs."""
        start = subject.snapshot()  # what no checkpoint can hold is refused before training
        is_used = dir is not None and (Path(dir).expanduser() / MANIFEST).exists()
        folder = Folder(dir) if dir is not None and is_used else _new_folder(dir, subject)
        self = cls(folder, subject, seconds, budget)
        self._infinite = {name for name, array in start.items() if np.isinf(array).any()}
        self._start = start if subject.has_values else None
        self._is_undecided, self.state, self.message = is_used, "ready", ""
        if not is_used:
            with self._as_writer():
                self._save_start()
        return self

    @property
    def epoch(self) -> float:
        """Within one it is an estimate, from the length of the last."""
        before, end = self._epoch_ends
        share = (self.position.step - end) / (end - before) if end > before else 0
        return len(self.position.history) + min(share, _LAST_SHARE)

    def catch_up(self) -> None:
        """Stand where the folder's last writer left off."""
        if self.journal.catch_up(self.folder):
            timeline = self.journal.timeline
            ends = [event for event in timeline if event.kind == "epoch"]
            *_, before, end = 0, 0, *(event.step for event in ends)
            self._epoch_ends = before, end
            history, last = self._history(ends), max(reversed(timeline), key=lambda e: e.step)
            self.position = Position(last.step, seconds=last.seconds, history=history)
            self._point_step, self.message = last.step, last_state(timeline).message
        if not self._is_undecided:
            self.state = describe(self.folder, self.journal.milestones).state

    def begin(self, state: str) -> None:
        """Become the writer, for a loop that is "running" or "paused"."""
        with self._as_writer(keep=True):
            self._saved_time, self._due_step, self._is_saved = time.perf_counter(), 0, False
            self.has_loop, self._warned = True, set()
            self.journal.subscribers.forget_failures()
            self.enter(state)

    def enter(self, state: str, message: str = "") -> None:
        self._tick()
        self._clock = time.perf_counter() if state == "running" else None
        self.state, self.message = state, message or self.message * bool(self._warned)
        event = self._event("state", {"state": state}, self.message)
        if self.folder.is_mine:
            self._log(event)
        else:
            self.journal.subscribers.announce(event)

    def announce(self, kind: str, values: Mapping[str, Any]) -> None:
        """Tell the subscribers of something that is not logged."""
        self.journal.subscribers.announce(self._event(kind, values))

    def add_step(self, values: Mapping[str, Any]) -> bool:
        """Returns whether there is anything for `do_due` to do. This is the hot path."""
        position = self.position
        for name, value in values.items():
            if type(value) is float:
                self._means.add(name, value)
            elif value is None:
                continue
            elif (number := as_number(name, value)) is None:
                self._album.take(name, value, position.step + 1)
            else:
                self._means.add(name, number)
        position.step += 1
        self._is_saved = False
        return position.step >= self._due_step or time.perf_counter() >= self._due_time

    def do_due(self) -> None:
        self.end_point(with_pictures=self._album.is_due)
        if time.perf_counter() - self._saved_time >= self._timer_seconds:
            self._keep("timer")

    def end_point(self, with_pictures: bool = True) -> None:
        """Log the steps since the last point."""
        step = self.position.step
        self._tick()
        if step > self._point_step:
            means, rate = self._means.end_point(), self.subject.rate
            means |= {} if rate is None else {"lr": rate}
            self.journal.record(self._event("progress", means))
            if time.perf_counter() - self._logged_time >= _LOG_SECONDS:
                self._log()
            for name in (name for name, mean in means.items() if not math.isfinite(mean)):
                self._warn("numbers", f"{name} has become NaN or infinite, by step {step:,}.")
        self._point_step, self._due_step = step, step + int(_POINT_GROWTH * step) + 1
        self._due_time = time.perf_counter() + _POINT_SECONDS
        if with_pictures:
            with self._unless_it_fails():
                for name in self._album.write(self.folder):
                    self._log(self._event("picture", {"name": name}))

    def end_epoch(self, values: Mapping[str, Any]) -> None:
        position, scores = self.position, {}
        for name, value in ((n, v) for n, v in values.items() if v is not None):
            if checked_name(name) == "epoch":
                raise ValueError("The watch counts the epochs itself; leave epoch= out")
            if (number := as_number(name, value)) is None:
                self._album.take(name, value, position.step)
            else:
                scores[name] = number
        self.end_point()
        row = {"epoch": len(position.history) + 1, **self._means.so_far(), **scores}
        position.history.append(row)
        self._means.begin_epoch()
        self._epoch_ends = self._epoch_ends[1], position.step
        self._keep("epoch", self._event("epoch", row))

    def halt(self, state: str, message: str = "") -> None:
        """With all that the loop has done on disk. Only a pause keeps the lock."""
        if state == "failed" and not (self.has_loop or self._is_undecided):  # before its first step
            with contextlib.suppress(RunError):
                self.begin("running")
        try:
            if self.has_loop:
                self.end_point()
                if not self._is_saved:
                    self._keep("pause" if state == "paused" else "stop")
        finally:
            self.enter(state, message)
            if state != "paused":
                self.has_loop = False
                self.folder.unlock()

    def finish(self) -> None:
        """Also for a loop that has halted before."""
        if self.has_loop or self._is_undecided:
            self.halt("finished")
        else:
            with self._as_writer():
                self.enter("finished")

    def save(self) -> Checkpoint:
        if not (self.position.step or self.subject.has_values):
            raise RunError("The network has no values to save yet: pass a batch through it first")
        with self._as_writer():
            self.end_point()
            return self._checkpoint("saved")

    def load(self, at: Moment | None) -> Checkpoint:
        store = self.folder.checkpoints
        if at is None and store.files():
            damaged = store.newest_intact()[1]
            at = next(c for c in reversed(store.listed()) if c.path not in damaged)
        checkpoint = find(store.listed(), at)
        arrays = store.read(checkpoint.path)[0]
        if self.has_loop:
            self.end_point()
            if not self._is_saved:  # so that the load can be undone
                with self._as_writer(), contextlib.suppress(Diverged):
                    self._checkpoint("pause")
        try:
            self.subject.restore(arrays)
        except ValueError as error:
            raise ValueError(
                f"The checkpoint {checkpoint.path.name} does not fit: {error}. Nothing is changed."
            ) from error.__cause__
        self._is_undecided, self._start, self.message = False, None, ""
        self._is_saved, self._warned = False, set()
        self._means.begin_epoch()
        is_end = "epoch" in checkpoint.metrics
        place = f"epoch {checkpoint.epoch:g}" if is_end else f"step {checkpoint.step:,}"
        self._note_change({"loaded": place})
        return checkpoint

    def set_rate(self, rate: float) -> None:
        self.end_point(with_pictures=False)
        self.subject.set_rate(rate)
        self._is_saved = False
        self._note_change({})

    def _note_change(self, values: dict[str, Any]) -> None:
        values |= {} if (rate := self.subject.rate) is None else {"lr": rate}
        if self._is_undecided:
            self.announce("change", values)
        else:  # the values are in force, even if the folder is read-only or another's to write
            with contextlib.suppress(RunError), self._as_writer():
                self._log(self._event("change", values))

    @contextlib.contextmanager
    def _as_writer(self, keep: bool = False) -> Iterator[None]:
        was_writer = self.folder.is_mine
        try:
            if not was_writer and self.folder.lock(seen=self._left_folder_at):
                state = self.state
                self.catch_up()
                self.state = state
            if self._is_undecided:
                self._make_way()
            self.journal.flush(self.folder)
            yield
            self._left_folder_at = self.folder.stamp()
        except BaseException as error:
            keep = False
            if isinstance(error, OSError | Diverged):
                raise RunError(self._explained(error)) from error
            raise
        finally:
            if not (keep or was_writer):
                self.folder.unlock()

    def _make_way(self) -> None:
        """Begin a new record where the earlier loop's was, and keep that unless it is empty."""
        old, moved = self.folder, None
        has_points = any(event.kind in POINTS for event in self.journal.timeline)
        if has_points or not all(map(is_start, old.checkpoints.listed())):
            moved = old.move_aside()
        else:
            old.delete()
        self.folder, self._is_undecided = _new_folder(old.path, self.subject), False
        self.folder.lock()
        self.journal.start_over()
        self.position, self._epoch_ends, self._point_step = Position(), (0, 0), 0
        self._save_start()
        if moved:
            warn(
                f"{old.path} held an earlier loop, which is now in {moved.name} beside it. To go "
                "on from a loop instead, call watch.load() before the first step."
            )

    def _save_start(self) -> None:
        start, self._start = self._start, None
        if start is not None:
            with contextlib.suppress(Diverged):
                self._checkpoint("start", arrays=start)

    def _keep(self, reason: str, *events: Event) -> None:
        """Write a checkpoint if that can be done, and in any case log the `events`."""
        self._saved_time = time.perf_counter()
        try:
            with self._unless_it_fails():
                self._checkpoint(reason, *events)
        finally:
            self._log(*(e for e in events if e not in self.journal.timeline[-len(events) :]))

    def _checkpoint(self, reason: str, *events: Event, arrays: Arrays | None = None) -> Checkpoint:
        """It holds the `events` that tell of it, so that no crash can part them from it."""
        arrays = self.subject.snapshot() if arrays is None else arrays
        for name, array in arrays.items():
            if np.isnan(array).any() if name in self._infinite else not np.isfinite(array).all():
                raise Diverged(f"{name} is NaN or infinite at step {self.position.step:,}")
        if not self.folder.is_mine:
            self.folder.lock()
        self._log()  # the points that lead up to it
        position, store = self.position, self.folder.checkpoints
        position.scores = dict(position.history[-1]) if reason == "epoch" else self._means.so_far()
        position.revision = _free_revision(position, reason, store.files())
        saving = self._event("checkpoint", {"file": file_name(position, reason), "reason": reason})
        checkpoint = store.write(arrays, position, self.epoch, reason, (saving, *events))
        self._is_saved, self._saved_time = True, time.perf_counter()
        store.prune(self._budget, keep_start=True)
        self._log(saving, *events)
        return checkpoint

    def _history(self, ends: list[Event]) -> list[dict[str, Any]]:
        """The log has every row, even without a checkpoint. A damaged line is made up for."""
        logged = {int(event.epoch) - 1: dict(event.values) for event in ends}
        rows = self.folder.checkpoints.stored_rows() | logged
        newest = self.folder.checkpoints.newest()
        count = max(max(logged, default=-1) + 1, int(newest.epoch) if newest else 0)
        last = rows.get(count - 1, {})
        return [rows.get(index) or stand_in(("history", index), last) for index in range(count)]

    @contextlib.contextmanager
    def _unless_it_fails(self) -> Iterator[None]:
        """The loop has its values in memory, so no trouble with the record may end it."""
        try:
            yield
        except (OSError, RunError, Diverged) as error:
            self._warn(type(error).__name__, self._explained(error))

    def _explained(self, error: Exception) -> str:
        if isinstance(error, Diverged):
            return f"{error}, so it is not saved. Load the last checkpoint, and lower the rate."
        if not self.folder.is_there:
            return f"{self.folder.path} is gone, so nothing more is saved there."
        if isinstance(error, OSError):
            problem = error.strerror or error
            return f"Could not write to {self.folder.path}: {problem}. What it has is intact."
        return str(error)

    def _warn(self, kind: str, message: str) -> None:
        """Once for each kind of trouble."""
        if kind not in self._warned:
            self._warned.add(kind)
            self.message = message
            warn(message)

    def _tick(self) -> None:
        if self._clock is not None:
            before, self._clock = self._clock, time.perf_counter()
            self.position.seconds += self._clock - before

    def _log(self, *events: Event) -> None:
        self.journal.record(*events)
        self._logged_time = time.perf_counter()
        with self._unless_it_fails():
            self.journal.flush(self.folder)

    def _event(self, kind: str, values: Mapping[str, Any], message: str = "") -> Event:
        return Event(kind, self.position.step, self.epoch, values, message, self.position.seconds)


def _new_folder(dir: PathLike | None, subject: Subject) -> Folder:
    manifest = WatchManifest(new_id(), subject.model, subject.optimizer, subject.rate)
    with Folder.creating(dir, manifest.encode()) as folder:
        return folder


def _free_revision(position: Position, reason: str, files: list[Path]) -> int:
    """One whose file sorts after all others of its step. A loop may change its values without a
    step, so no checkpoint can stand for another."""
    stem = file_name(replace(position, revision=0), "").removesuffix(".safetensors")
    last = max((path.name for path in files if path.name.startswith(stem)), default="")
    return next(
        n for n in itertools.count() if file_name(replace(position, revision=n), reason) > last
    )
