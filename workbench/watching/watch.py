"""`watch`: a loop of the user's own, and the threads that steer it."""

import atexit
import os
import threading
import weakref
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Any, Self, TypeVar

from workbench.base.files import PathLike
from workbench.base.settings import Setting, check_range, settings_of
from workbench.runs.errors import RunError
from workbench.runs.state.progress import Progress
from workbench.runs.storage.checkpoints import Checkpoint, Moment
from workbench.runs.storage.curves import Curves
from workbench.runs.storage.events import Event
from workbench.runs.storage.folder import Folder
from workbench.runs.storage.journal import Journal
from workbench.runs.storage.record import Record
from workbench.runs.training.owner import Owner
from workbench.watching.pictures import Picture, read_pictures
from workbench.watching.recorder import Recorder
from workbench.watching.subject import Subject

T = TypeVar("T")

_looping: "weakref.WeakSet[Watch]" = weakref.WeakSet()
if hasattr(os, "register_at_fork"):  # a child that ends must not end its parent's loops
    os.register_at_fork(after_in_child=_looping.clear)


class Stopped(KeyboardInterrupt):
    """`step` and `epoch` raise it to end a loop that was stopped. A `with` block catches it."""

    def _render_traceback_(self) -> list[str]:
        """A notebook shows this in place of a traceback."""
        return [str(self)]


def watch(
    network: Any = None,
    optimizer: Any = None,
    *,
    dir: PathLike | None = None,
    checkpoint_seconds: float | None = 60.0,
    checkpoint_bytes: int = 200_000_000,
) -> "Watch":
    """Record a loop of your own as a run is recorded, so that the panels can show and steer it.

    Args:
        network: A Gluon block, an executor, a Module, a PyTorch module or an array of weights. It
            may also be a list of those, or a dict with names, or be left out. A Module brings its
            own optimizer, and its `fit` reports to the watch by itself.
        optimizer: A Trainer, an optimizer or its updater, or PyTorch's optimizer, or likewise
            several. Schedulers and NumPy Generators that are to be saved go here too.
        dir: By default a fresh folder under ./runs. If it holds an earlier loop, `load` goes on
            from that; otherwise the first step moves it to DIR-001.
        checkpoint_seconds: The longest time between two checkpoints.
        checkpoint_bytes: Once the checkpoints take more than this, old ones are deleted.

    Examples:
        >>> with wb.watch() as watch:
        ...     for epoch in range(2):
        ...         for loss in (0.9, 0.5):
        ...             watch.step(loss=loss)
        ...         watch.epoch(val_accuracy=0.8)
        >>> watch.history[-1]["val_accuracy"]
        0.8
    """
    settings = settings_of(watch)
    seconds = settings["checkpoint_seconds"].parse(checkpoint_seconds)
    budget = settings["checkpoint_bytes"].parse(checkpoint_bytes)
    check_range("checkpoint_seconds", seconds, at_least=0)
    check_range("checkpoint_bytes", budget, at_least=0)
    subject = Subject(network, optimizer)
    for earlier in list(_looping):  # as when its cell was interrupted, and is run again
        if dir is not None and earlier.dir == Path(dir).expanduser().resolve():
            earlier.stop()
    subject.attach(made := Watch(Recorder.at(dir, subject, seconds, budget)))
    return made


class Watch(Record):
    """Made by `wb.watch`, or `Watch.open`. The loop calls `step`, `epoch` and `finish`.

    Any thread may call the other methods. While a loop is under way on another thread, they wait
    for its next `step` or `epoch`, which carries them out.
    """

    def __init__(self, _recorder: Recorder, _is_reader: bool = False) -> None:
        self._recorder, self._is_reader, self._owner = _recorder, _is_reader, Owner()
        self._curves = Curves(_recorder.journal, is_watched=True)
        self._thread: threading.Thread | None = None  # the loop's
        self._stopped_thread: threading.Thread | None = None  # one that has yet to hear of it
        self._pause_at: int | None = None  # a step

    @classmethod
    def open(cls, dir: PathLike) -> Self:
        """The record in `dir`, to be read, renamed or deleted. To load its checkpoints or go on,
        give that `dir` to `wb.watch`."""
        return cls(Recorder(Folder(dir), Subject(None, None), None, 0), _is_reader=True)

    def step(self, **values: Any) -> None:
        """Count one step, after its update. It waits while paused, carries out what other threads
        have asked for, and raises `Stopped` after `stop`.

        Each of `values` is a number, a batch of them whose mean counts, an image or a batch of
        images, or None. A number is logged as train_NAME, unless NAME begins with train_ or val_.
        """
        if not (self._recorder.has_loop and self._owner.is_me):
            self._begin()
        is_due = self._recorder.add_step(values)
        if self._pause_at is not None:
            self._recorder.end_point()
            self._recorder.enter("paused")  # panels draw that at once
        elif is_due:
            self._recorder.do_due()
        elif not self._owner.has_commands:
            return
        self._attend()

    def epoch(self, **values: Any) -> None:
        """End an epoch, with a checkpoint and a row of `history`: the means of what its steps
        logged, and these `values` under their own names. Otherwise it is like `step`."""
        if not (self._recorder.has_loop and self._owner.is_me):
            self._begin()
        self._recorder.end_epoch(values)
        self._attend()

    def finish(self) -> None:
        """Say that the loop is done: save what is unsaved, and unlock the folder."""
        self._command(lambda: self._end(self._recorder.finish))

    def leave(self, error: BaseException | None = None) -> None:
        """Say that this thread's loop has ended unfinished, perhaps by `error`. It is saved, and is
        "stopped" or "failed". A `with` block, the panels and the end of the program call this."""
        if self._stopped_thread is threading.current_thread():
            self._stopped_thread = None
        if self._owner.is_me or self._has_lost_thread:
            self._command(lambda: self._leave(error), is_reading=True)

    def pause(self) -> None:
        """Hold the loop in `step`, with a checkpoint. One that has yet to begin will make one step.
        From the loop's own thread, its next `step` waits for another thread or a panel."""

        def pause() -> None:
            self._pause_at = self._recorder.position.step
            if self.state != "paused":
                self._recorder.halt("paused")

        self._command(pause)

    def step_once(self) -> None:
        """Let the loop make one more step, and then hold it. This does not wait for that step."""

        def allow() -> None:
            self.pause()
            self._pause_at = self._recorder.position.step + 1

        self._command(allow)

    def resume(self) -> None:
        """Let a paused loop go on."""

        def resume() -> None:
            self._pause_at = None
            if self.state == "paused":
                self._recorder.enter("running" if self._recorder.has_loop else "ready")

        self._command(resume)

    def stop(self) -> None:
        """Save, unlock the folder, and end the loop: its `step` or `epoch` raises `Stopped`."""
        self._command(self._stop)

    def set(self, **changes: Any) -> None:
        """Change `lr`, the first optimizer's rate as it now is. All other rates change by the same
        factor: those of other optimizers and groups, and of the schedules that the watch knows."""
        for name in changes.keys() - {"lr"}:
            raise ValueError(f"A watch cannot change {name}; it can change only lr")
        if changes:
            rate = Setting("lr", float).parse(changes["lr"])
            check_range("lr", rate, at_least=0)
            self._command(lambda: self._recorder.set_rate(rate))

    def save(self) -> Checkpoint:
        """Write a checkpoint that is never pruned."""
        return self._command(self._recorder.save)

    def load(self, at: Moment | None = None) -> Checkpoint:
        """Put a checkpoint back into the networks, the optimizers and the random generators, and
        return it. `at` is one of `checkpoints`, an epoch or "best"; by default it is the newest.

        Steps and epochs count on from where they are. If it does not fit, a ValueError says why,
        and nothing is changed.
        """
        return self._command(lambda: self._recorder.load(at))

    def delete(self) -> None:
        """Stop, and remove the folder's files for good."""

        def delete() -> None:
            self._stop()
            self._folder.lock()
            self._folder.delete()

        self._command(delete, is_reading=True)

    def refresh(self) -> bool:
        """Catch up with another process that writes this folder, or with the end of the loop's
        thread. Returns whether such a process is still there."""
        if self._thread is not None and not self._has_lost_thread:
            return False

        def refresh() -> bool:
            has_other_writer = self._folder.has_other_writer()  # first, or its end might be missed
            if self._is_reader:
                self._recorder.catch_up()
            self._folder.check()
            return has_other_writer

        return self._command(refresh, is_reading=True)

    def subscribe(self, on_event: Callable[[Event], object]) -> Callable[[], None]:
        """Call `on_event` with each new `Event`, on the loop's thread while there is one. If it
        raises, there is a warning and the loop goes on. Returns what unsubscribes it."""
        return self._journal.subscribers.add(on_event, None)

    @property
    def state(self) -> str:
        """One of "ready", "running", "paused", "stopped", "finished" and "failed". One that is
        opened is "interrupted" if its process was killed."""
        return self._recorder.state

    @property
    def message(self) -> str:
        """Why the loop ended unfinished, or what went wrong beside it, such as a loss of NaN."""
        return self._recorder.message

    @property
    def is_steerable(self) -> bool:
        """False if it comes from `Watch.open`, and so has no loop and no network."""
        return not self._is_reader

    @property
    def lr(self) -> float | None:
        """The first optimizer's rate as it now is, if there is one."""
        return self._recorder.subject.rate

    @property
    def history(self) -> list[dict[str, Any]]:
        """One dict for each call of `epoch`."""
        return [dict(row) for row in self._recorder.position.history]

    @property
    def pictures(self) -> dict[str, Picture]:
        """The latest of each name that is on disk. A step's may take a second to get there."""
        return read_pictures(self._folder)

    @property
    def progress(self) -> Progress:
        """Its `steps` and `epochs` are 0, as only the loop knows how long it is."""
        position = self._recorder.position
        return Progress(position.step, 0, self._recorder.epoch, 0, position.seconds, None, None)

    def __enter__(self) -> Self:
        """The block's end is `finish`, or on an error `leave`."""
        self._check_steerable()
        self._stopped_thread = None
        self._claim()
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> bool:
        is_stopped = self.state == "stopped"
        if error is None and not is_stopped:
            self.finish()
        self.leave(error)
        return is_stopped and isinstance(error, Stopped)

    def __repr__(self) -> str:
        return f"<Watch {self.name}: {self._standing}>"

    def _repr_html_(self) -> str:
        return self._html("Watch", self._standing, {"Note": self.message})

    @property
    def _standing(self) -> str:
        position = self._recorder.position
        return f"{self.state}, step {position.step:,}, {len(position.history)} epochs"

    @property
    def _folder(self) -> Folder:
        return self._recorder.folder

    @property
    def _journal(self) -> Journal:
        return self._recorder.journal

    @property
    def _has_lost_thread(self) -> bool:
        return (thread := self._thread) is not None and not thread.is_alive()

    def _check_steerable(self) -> None:
        if self._is_reader:
            raise RunError(
                f"{self.name} was opened to be read. To load it or go on, give it its network: "
                f"wb.watch(net, trainer, dir={str(self.dir)!r})"
            )

    def _claim(self) -> None:
        if self._has_lost_thread:
            self.leave()
        if self.state == "paused" and self._thread and not self._owner.is_me:
            raise RunError("Another thread's loop is paused here. For one more step: step_once()")
        self._owner.take_over()
        self._thread = threading.current_thread()
        _looping.add(self)

    def _begin(self) -> None:
        self._check_steerable()
        self._raise_if_stopped()
        self._claim()
        if not self._recorder.has_loop:
            try:
                self._recorder.begin("running" if self._pause_at is None else "paused")
            except BaseException:
                self._end(lambda: None)
                raise
            if self._pause_at is not None:
                self._pause_at = self._recorder.position.step + 1

    def _attend(self) -> None:
        """Between two steps: tell the subscribers, serve other threads, and wait while paused."""
        try:
            while True:
                self._journal.subscribers.deliver()
                self._owner.serve()
                self._raise_if_stopped()
                if self._pause_at is None or self._recorder.position.step < self._pause_at:
                    return
                self._owner.await_command()
                self._recorder.announce("waiting", {})
        except KeyboardInterrupt as interrupt:
            self.leave(interrupt)
            raise

    def _raise_if_stopped(self) -> None:
        if self._stopped_thread is threading.current_thread():
            self._stopped_thread = None
            step = self._recorder.position.step
            raise Stopped(f"{self.name} is stopped at step {step:,}.")

    def _command(self, action: Callable[[], T], is_reading: bool = False) -> T:
        """Run `action` between two steps. Its events are delivered before this returns."""

        def with_delivery() -> T:
            try:
                if self._has_lost_thread:
                    self._leave(None)
                return action()
            finally:
                self._journal.subscribers.deliver()

        if not is_reading:
            self._check_steerable()
        self._owner.take_over_if_ended()
        return self._owner.call(with_delivery)

    def _stop(self) -> None:
        if self._thread is not None or self._pause_at is not None:
            self._stopped_thread = self._thread
            self._end(lambda: self._recorder.halt("stopped"))

    def _leave(self, error: BaseException | None) -> None:
        if error is None:
            ending = "stopped", "The loop ended without watch.finish()."
        elif isinstance(error, KeyboardInterrupt):
            ending = "stopped", "The loop was interrupted."
        else:
            ending = "failed", f"The loop failed: {error!r:.500}"
        if self._thread is not None:
            self._end(lambda: self._recorder.halt(*ending))

    def _end(self, halt: Callable[[], None]) -> None:
        """From now on, whoever gives a command carries it out."""
        try:
            halt()
        finally:
            self._thread = self._pause_at = None
            _looping.discard(self)
            if self._owner.is_me:
                self._owner.resign()


@atexit.register
def _leave_loops() -> None:
    for looping in list(_looping):
        looping.leave()
