"""Drives a run's turns, in the background or on the caller's thread."""

import atexit
import contextlib
import os
import signal
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import TypeVar

from workbench.runs.storage.subscribers import logger
from workbench.runs.training.controller import Controller
from workbench.runs.training.owner import Owner

T = TypeVar("T")

_POLL_SECONDS = 0.1

# Every NumPy call and file access between two replays gives the GIL away. At Python's usual 5 ms
# for getting it back, a quick network would spend nearly all its time waiting.
_SWITCH_SECONDS = 20e-6

_lock = threading.Lock()
_users = 0
_usual = _ours = 0.0

_in_background: "weakref.WeakSet[Driver]" = weakref.WeakSet()
if hasattr(os, "register_at_fork"):  # a child that ends must not pause its parent's runs
    os.register_at_fork(after_in_child=_in_background.clear)


class Driver:
    def __init__(self, controller: Controller) -> None:
        self._controller, self._subscribers = controller, controller.journal.subscribers
        self._owner = Owner()

    def command(self, action: Callable[[], T]) -> T:
        """Run `action` between two turns. Its events are delivered before this returns."""

        def with_delivery() -> T:
            try:
                return action()
            finally:
                self._subscribers.deliver()

        return self._owner.call(with_delivery)

    def halt(self, state: str) -> None:
        self.command(lambda: self._controller.halt(state))

    def wait(self, timeout: float | None) -> bool:
        self._refuse_subscribers()
        has_ended = self._owner.wait(timeout)
        self._subscribers.repeat_failures()
        return has_ended

    def start(self) -> None:
        def launch() -> None:
            thread = threading.Thread(
                target=self._drive_unattended, name="workbench-run", daemon=True
            )
            if self._begin_as(thread):
                _in_background.add(self)
                thread.start()

        self._owner.call(launch)

    def drive(self, epochs: int | None, steps: int | None) -> None:
        """Advance the loop on this thread until the run is no longer running, and between two
        turns deliver its events and serve other threads. An interrupt pauses it."""
        controller = self._controller
        with self._taking_over(epochs, steps) as interrupted:
            while self._owner.is_me and self._keeps_driving():
                self._subscribers.deliver()
                self._owner.serve()
                if interrupted.is_set():
                    controller.let_go()
                elif controller.state == "running":
                    with controller.failing_safely():
                        if loop := controller.next_turn():
                            controller.follow(next(loop))

    @contextlib.contextmanager
    def _taking_over(self, epochs: int | None, steps: int | None) -> Iterator[threading.Event]:
        """Make this thread the owner. If the run is in the background already, wait for it."""
        self._refuse_subscribers()
        me = threading.current_thread()
        with _catching_interrupts() as interrupted:
            if not (is_background := self._owner.is_me):  # `start` has made it the owner
                self._owner.call(lambda: self._begin_as(me, epochs, steps))
            with contextlib.suppress(KeyboardInterrupt):
                try:
                    yield interrupted
                finally:
                    self._step_down()
            while not is_background and not self.wait(_POLL_SECONDS):
                if interrupted.is_set():
                    self.command(self._controller.let_go)

    def _keeps_driving(self) -> bool:
        """If no work is left, this thread resigns."""

        def has_work() -> bool:
            return self._controller.state == "running" or self._subscribers.has_undelivered

        return has_work() or not self._owner.resign(unless=has_work)

    def _step_down(self) -> None:
        """After an error, or a second interrupt."""
        try:
            while self._owner.is_me and self._keeps_driving():
                self._controller.let_go()
                self._subscribers.deliver()
        finally:
            if self._owner.is_me:
                self._owner.resign()

    def _refuse_subscribers(self) -> None:
        if self._subscribers.is_calling_me:
            raise RuntimeError(
                "A subscriber cannot fit or wait for its own run, which waits for it"
            )

    def _begin_as(self, thread: threading.Thread, *totals: int | None) -> bool:
        self._controller.begin(*totals)
        return self._owner.hand_to(thread)

    def _drive_unattended(self) -> None:
        controller = self._controller
        with prompt_handovers():
            self.drive(None, None)
        if controller.state == "failed" and not self._subscribers:
            logger.error("%s failed: %s", controller.folder.path.name, controller.error)


@contextlib.contextmanager
def _catching_interrupts() -> Iterator[threading.Event]:
    """Turn the first interrupt into a flag, so that it cannot strike halfway through a step."""
    interrupted = threading.Event()

    def handle(*_: object) -> None:
        if interrupted.is_set():
            raise KeyboardInterrupt
        interrupted.set()

    previous = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(previous):
        yield interrupted
        return
    signal.signal(signal.SIGINT, handle)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)


@contextlib.contextmanager
def prompt_handovers() -> Iterator[None]:
    """Let a background run have the GIL back soon, even while a cell keeps Python busy. The last
    run to end puts the process's setting back, unless someone else has changed it meanwhile."""
    global _users, _usual, _ours
    with _lock:
        if not _users:
            _usual = sys.getswitchinterval()
            sys.setswitchinterval(min(_usual, _SWITCH_SECONDS))
            _ours = sys.getswitchinterval()
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users and sys.getswitchinterval() == _ours:
                sys.setswitchinterval(_usual)


@atexit.register
def _pause_background_runs() -> None:
    for driver in list(_in_background):
        driver.halt("paused")
