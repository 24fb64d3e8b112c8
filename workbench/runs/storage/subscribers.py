"""Passing a run's events to callbacks, and their errors to the user."""

import logging
import threading
import traceback
import warnings
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from workbench.runs.storage.events import Event

Subscriber = Callable[[Event], object]

logger = logging.getLogger("workbench")


class _Subscription(NamedTuple):
    subscriber: Subscriber
    every: int | None

    def wants(self, event: Event) -> bool:
        if self.every is None:
            return event.kind != "step"
        return event.kind == "step" and event.step % self.every == 0


class _Failure(NamedTuple):
    message: str
    file: str
    line: int
    thread: threading.Thread

    def warn(self) -> None:
        # Unlike `warn`, this is not silenced by a like warning from an earlier run.
        warnings.warn_explicit(self.message, UserWarning, self.file, self.line)


class Subscribers:
    """One that raises does not end the run, which may have hours behind it. Each error is logged,
    and the first of its kind and place since the run was last started is also a warning."""

    def __init__(self) -> None:
        self._subscriptions: dict[object, _Subscription] = {}
        self._undelivered: deque[Event] = deque()
        self._delivering = threading.Lock()
        self._deliverer: threading.Thread | None = None
        self._failures: dict[tuple[type, str, int], _Failure] = {}
        self._unwarned: deque[_Failure] = deque()

    def __len__(self) -> int:
        return len(self._subscriptions)

    @property
    def has_undelivered(self) -> bool:
        return bool(self._undelivered or self._unwarned)

    @property
    def is_calling_me(self) -> bool:
        """Whether this thread is inside a subscriber."""
        return self._deliverer is threading.current_thread()

    def add(self, subscriber: Subscriber, every: int | None) -> Callable[[], None]:
        key = object()
        self._subscriptions[key] = _Subscription(subscriber, every)

        def unsubscribe() -> None:
            self._subscriptions.pop(key, None)

        return unsubscribe

    def awaited_steps(self, step: int) -> list[int]:
        """For each subscriber to steps, the next one after `step`."""
        intervals = (every for _, every in list(self._subscriptions.values()) if every)
        return [step + every - step % every for every in intervals]

    def announce(self, event: Event) -> None:
        """They hear of it at the next `deliver`."""
        if self._subscriptions:
            self._undelivered.append(event)

    def deliver(self, may_warn: bool = True) -> None:
        """Call them, in order. The events that they cause wait their turn. A filter may turn a
        warning into an error, so within a step the warnings must wait too."""
        if not self._delivering.acquire(blocking=False):
            return
        try:
            self._deliverer = threading.current_thread()
            while self._undelivered:
                event = self._undelivered.popleft()
                for subscription in list(self._subscriptions.values()):
                    try:
                        if subscription.wants(event):
                            subscription.subscriber(event)
                    except Exception as error:
                        logger.exception("A subscriber failed; the run goes on")
                        self._note(error, subscription.subscriber, event)
            while may_warn and self._unwarned:
                self._unwarned.popleft().warn()
        finally:
            self._deliverer = None
            self._delivering.release()

    def forget_failures(self) -> None:
        self._failures = {}

    def repeat_failures(self) -> None:
        """Warn of those on other threads, whose output a notebook may not have shown."""
        for key, failure in list(self._failures.items()):
            if failure.thread is not (me := threading.current_thread()):
                self._failures[key] = failure._replace(thread=me)
                failure.warn()

    def _note(self, error: Exception, subscriber: Subscriber, event: Event) -> None:
        frames = traceback.extract_tb(error.__traceback__)
        frame = frames[1] if len(frames) > 1 else frames[0]  # the first is that of `deliver`
        file, line = frame.filename, frame.lineno or 0
        if (key := (type(error), file, line)) in self._failures:
            return
        name = getattr(subscriber, "__name__", type(subscriber).__name__)
        message = f"The callback {name} failed at step {event.step}: {error!r}"
        self._failures[key] = _Failure(message, file, line, threading.current_thread())
        self._unwarned.append(self._failures[key])
