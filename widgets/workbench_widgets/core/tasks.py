"""Slow work, done on a thread so that the kernel still hears of a click on Pause or Cancel."""

import threading
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import workbench as wb

_WORDED_FOR_USERS = wb.RunError, ValueError, OSError, MemoryError, ModuleNotFoundError
_POLL_SECONDS = 0.05


class Cancelled(Exception):
    def __init__(self) -> None:
        super().__init__("Cancelled.")


class Progress(NamedTuple):
    what: str
    done: int
    total: int | None


def explained(error: BaseException) -> str:
    return str(error) if isinstance(error, (*_WORDED_FOR_USERS, Cancelled)) else repr(error)


class Task:
    """Calls `work` with itself. `on_news` is called on its thread, with progress and at the end."""

    def __init__(self, work: Callable[["Task"], Any], on_news: Callable[[], None]) -> None:
        self.value: Any = None
        self.error: Exception | None = None
        self.cautions: list[str] = []
        self.progress: Progress | None = None
        self.seconds = 0.0
        self._on_news, self._done = on_news, threading.Event()
        threading.Thread(target=self._work, args=[work], name="workbench-task").start()

    @property
    def is_done(self) -> bool:
        return self._done.is_set()

    def report(self, what: str, done: int, total: int | None) -> None:
        """For the engine's `progress=`, through which a cancelled task ends."""
        self.check()
        self.progress = Progress(what, done, total)
        self._on_news()

    def check(self) -> None:
        if self.is_done or not threading.main_thread().is_alive():
            raise Cancelled

    def cancel(self) -> None:
        if not self.is_done:
            self.error = Cancelled()
            self._done.set()

    def result(self, within: "Task | None" = None) -> Any:
        """Wait for the value. The task that waits shows this one's progress, and may cancel it."""
        while not self._done.wait(_POLL_SECONDS):
            if within and within.is_done:
                self.cancel()
            elif within:
                within.progress = self.progress
        if self.error:
            raise self.error
        return self.value

    def _work(self, work: Callable[["Task"], Any]) -> None:
        started = time.monotonic()
        try:
            with wb.cautions() as self.cautions:
                value = work(self)
            self.check()
            self.value = value
        except Exception as error:
            self.error = self.error or error
        self.seconds = time.monotonic() - started
        self._done.set()
        self._on_news()


class Latest:
    """One task at a time, known by what it was asked. An answer thus goes with its question."""

    def __init__(self, on_news: Callable[[], None]) -> None:
        self._on_news, self._lock = on_news, threading.Lock()
        self._asked: tuple[object, Task] | None = None

    def get(self, question: object, work: Callable[[Task], Any]) -> Task:
        """The task for `question`. If that is new, it begins now and the last one is cancelled."""
        with self._lock:
            if (task := self.peek(question)) is None:
                self.forget()
                self._asked = question, (task := Task(work, self._on_news))
            return task

    def peek(self, question: object) -> Task | None:
        asked = self._asked
        return asked[1] if asked and asked[0] == question else None

    def forget(self) -> None:
        asked, self._asked = self._asked, None
        if asked:
            asked[1].cancel()
