"""Drives a run's turns, in the background or on the caller's thread."""

import atexit
import contextlib
import os
import signal
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import TypeVar

from workbench.runs.storage.subscribers import logger
from workbench.runs.training.controller import Training
from workbench.runs.training.handovers import prompt_handovers
from workbench.runs.training.owner import Owner

T = TypeVar("T")

_POLL_SECONDS = 0.1

_in_background: "weakref.WeakSet[Driver]" = weakref.WeakSet()
if hasattr(os, "register_at_fork"):  # a child that ends must not pause its parent's runs
    os.register_at_fork(after_in_child=_in_background.clear)


class Driver:
    def __init__(self, training: Training) -> None:
        self._training, self._subscribers = training, training.journal.subscribers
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
        self.command(lambda: self._training.halt(state))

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

    def drive_here(self, epochs: int | None, steps: int | None) -> None:
        """Return once the run is no longer running. An interrupt pauses it."""
        self._refuse_subscribers()
        me = threading.current_thread()
        with _catching_interrupts() as interrupted:
            if self._owner.call(lambda: self._begin_as(me, epochs, steps)):
                with contextlib.suppress(KeyboardInterrupt):
                    self._drive(interrupted)
            while not self.wait(_POLL_SECONDS):  # it was already running in the background
                if interrupted.is_set():
                    self.command(self._training.let_go)

    def _refuse_subscribers(self) -> None:
        if self._subscribers.is_calling_me:
            raise RuntimeError(
                "A subscriber cannot fit or wait for its own run, which waits for it"
            )

    def _begin_as(self, thread: threading.Thread, *totals: int | None) -> bool:
        self._training.begin(*totals)
        return self._owner.hand_to(thread)

    def _drive_unattended(self) -> None:
        training = self._training
        with prompt_handovers():
            self._drive(threading.Event())
        if training.state == "failed" and not self._subscribers:
            logger.error("%s failed: %s", training.folder.path.name, training.error)

    def _drive(self, interrupted: threading.Event) -> None:
        training, subscribers = self._training, self._subscribers

        def has_work() -> bool:
            return training.state == "running" or subscribers.has_undelivered

        try:
            while has_work() or not self._owner.resign(unless=has_work):
                subscribers.deliver()
                self._owner.serve()
                if interrupted.is_set():
                    training.let_go()
                elif training.state == "running":
                    training.turn()
        except BaseException:
            try:
                while has_work() or not self._owner.resign(unless=has_work):
                    training.let_go()
                    subscribers.deliver()
            finally:
                if self._owner.is_me:
                    self._owner.resign()
            raise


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


@atexit.register
def _pause_background_runs() -> None:
    for driver in list(_in_background):
        driver.halt("paused")
