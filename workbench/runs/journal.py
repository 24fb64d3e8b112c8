"""A run's events: kept in order, written to its log, and passed to subscribers."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from workbench.runs.events import Event, EventLog

Subscriber = Callable[[Event], object]

logger = logging.getLogger("workbench")

_MILESTONES = "state", "change"


class _Subscription(NamedTuple):
    subscriber: Subscriber
    every: int | None

    def wants(self, event: Event) -> bool:
        if self.every is None:
            return event.kind != "step"
        return event.kind == "step" and event.step % self.every == 0


class Journal:
    """`timeline` only grows, or else is replaced, so a reader can keep its place in it.
    `milestones` has every state and change, the superseded ones too."""

    def __init__(self, log: EventLog) -> None:
        self._log = log
        self.timeline: list[Event] = []
        self.milestones: list[Event] = []
        self._subscriptions: dict[object, _Subscription] = {}
        self._undelivered: deque[Event] = deque()
        self._delivering = threading.Lock()
        self._deliverer: threading.Thread | None = None

    @property
    def has_subscribers(self) -> bool:
        return bool(self._subscriptions)

    @property
    def has_undelivered(self) -> bool:
        return bool(self._undelivered)

    @property
    def is_calling_me(self) -> bool:
        """Whether this thread is inside a subscriber."""
        return self._deliverer is threading.current_thread()

    def catch_up(self) -> list[Event]:
        """Take in what others have logged since the last look, and return it."""
        events = self._log.read_more()
        for event in events:
            self.add(event)
        return events

    def subscribe(self, subscriber: Subscriber, every: int | None) -> Callable[[], None]:
        key = object()
        self._subscriptions[key] = _Subscription(subscriber, every)

        def unsubscribe() -> None:
            self._subscriptions.pop(key, None)

        return unsubscribe

    def awaited_steps(self, step: int) -> list[int]:
        """For each subscriber to steps, the next one after `step`."""
        intervals = (every for _, every in list(self._subscriptions.values()) if every)
        return [step + every - step % every for every in intervals]

    def record(self, event: Event) -> None:
        """Subscribers hear of the event at the next `deliver`, even if writing it fails."""
        self.add(event)
        self._log.append(event)

    def announce(self, event: Event) -> None:
        """Tell subscribers only."""
        if self._subscriptions:
            self._undelivered.append(event)

    def deliver(self) -> None:
        """Call subscribers, in order. The events that they cause wait their turn."""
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
                    except Exception:
                        logger.exception("A subscriber failed; the run goes on")
        finally:
            self._deliverer = None
            self._delivering.release()

    def add(self, event: Event) -> None:
        """Take in an event that is logged elsewhere."""
        # Training that starts again from an earlier step supersedes later events.
        if event.values.get("state") == "running":
            kept = [earlier for earlier in self.timeline if earlier.step <= event.step]
            self.timeline = kept if len(kept) < len(self.timeline) else self.timeline
        self.timeline.append(event)
        if event.kind in _MILESTONES:
            self.milestones.append(event)
        self.announce(event)


def read_milestones(log: EventLog) -> list[Event]:
    return log.read_more(*_MILESTONES)


def last_state(events: Sequence[Event]) -> Event:
    states = (e for e in reversed(events) if e.kind == "state" and "state" in e.values)
    return next(states, Event("state", 0, 0, {"state": "ready"}))


def changes_in(events: Sequence[Event]) -> list[dict[str, object]]:
    return [dict(event.values) for event in events if event.kind == "change"]
