"""One thread at a time owns a run's arrays; the others send it commands."""

import os
import threading
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, TypeVar

T = TypeVar("T")

_LOOK_SECONDS = 0.2

_owners: "weakref.WeakSet[Owner]" = weakref.WeakSet()


class Owner:
    """While a thread drives the run, commands wait for it. Otherwise their caller runs them."""

    def __init__(self) -> None:
        self._guard = threading.Condition()
        self._thread: threading.Thread | None = None
        self._commands: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        _owners.add(self)

    @property
    def is_me(self) -> bool:
        return self._thread is threading.current_thread()

    @property
    def has_commands(self) -> bool:
        return bool(self._commands)

    def call(self, command: Callable[[], T]) -> T:
        """Run `command` as the owner, and return its result or raise its error."""
        future: Future[T] = Future()
        with self._guard:
            if self._thread is None or self.is_me:
                return command()
            self._commands.append((command, future))
            self._guard.notify_all()
        while not wait([future], _LOOK_SECONDS).done:
            self.take_over_if_ended()
        return future.result()

    def take_over_if_ended(self) -> bool:
        """Resign for a driver whose thread has ended without doing so. Returns whether it had."""
        with self._guard:
            if (thread := self._thread) is None or thread.ident is None or thread.is_alive():
                return False
            self.take_over()
            return self.resign()

    def take_over(self) -> None:
        """Make this thread the driver, whichever was before."""
        with self._guard:
            self._thread = threading.current_thread()

    def hand_to(self, thread: threading.Thread) -> bool:
        """From within a command: make `thread` the driver, unless there is one."""
        self._thread = self._thread or thread
        return self._thread is thread

    def serve(self) -> None:
        """For the driver: run the commands that are waiting."""
        while self._commands:
            command, future = self._commands.popleft()
            try:
                future.set_result(command())
            except BaseException as error:
                future.set_exception(error)
                if not isinstance(error, Exception):
                    raise

    def await_command(self) -> None:
        """For the driver: sleep until one comes, or briefly, as Windows interrupts no long wait."""
        with self._guard:
            self._guard.wait_for(lambda: self._commands, _LOOK_SECONDS)

    def resign(self, unless: Callable[[], bool] = lambda: False) -> bool:
        """For the driver: serve the last commands and step down, unless they left work."""
        with self._guard:
            self.serve()
            if unless():
                return False
            self._thread = None
            self._guard.notify_all()
            return True

    def wait(self, timeout: float | None) -> bool:
        """Whether the driver resigned within `timeout` seconds."""
        with self._guard:
            return self._guard.wait_for(lambda: self._thread is None, timeout)


def _forget_other_threads() -> None:
    """A forked child has only the thread that forked, and would wait for the others forever."""
    for owner in _owners:
        owner._guard, owner._commands = threading.Condition(), deque()
        owner._thread = owner._thread if owner.is_me else None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_other_threads)
