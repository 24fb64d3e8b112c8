"""A run's events: kept in order, written to its log, and passed to subscribers."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Sequence

from workbench.runs.events import Event, EventLog, extend_timeline

Subscriber = Callable[[Event], object]

logger = logging.getLogger("workbench")


class Journal:
    def __init__(self, log: EventLog) -> None:
        self._log = log
        self.timeline: list[Event] = []
        self._subscribers: dict[object, Subscriber] = {}
        self._undelivered: deque[Event] = deque()
        self._delivering = threading.Lock()
        self._deliverer: threading.Thread | None = None

    @property
    def has_subscribers(self) -> bool:
        return bool(self._subscribers)

    @property
    def has_undelivered(self) -> bool:
        return bool(self._undelivered)

    @property
    def is_calling_me(self) -> bool:
        """Whether this thread is inside a subscriber."""
        return self._deliverer is threading.current_thread()

    def reload(self) -> list[Event]:
        """Read the log again. Returns all of it, superseded events too."""
        events = self._log.read()
        timeline: list[Event] = []
        for event in events:
            extend_timeline(timeline, event)
        self.timeline = timeline
        return events

    def subscribe(self, subscriber: Subscriber) -> Callable[[], None]:
        key = object()
        self._subscribers[key] = subscriber

        def unsubscribe() -> None:
            self._subscribers.pop(key, None)

        return unsubscribe

    def record(self, event: Event) -> None:
        """Subscribers hear of the event at the next `deliver`, even if writing it fails."""
        extend_timeline(self.timeline, event)
        self._undelivered.append(event)
        self._log.append(event)

    def deliver(self) -> None:
        """Call subscribers, in order. The events that they cause wait their turn."""
        if not self._delivering.acquire(blocking=False):
            return
        try:
            self._deliverer = threading.current_thread()
            while self._undelivered:
                event = self._undelivered.popleft()
                for subscriber in list(self._subscribers.values()):
                    try:
                        subscriber(event)
                    except Exception:
                        logger.exception("A subscriber failed; the run goes on")
        finally:
            self._deliverer = None
            self._delivering.release()


def last_state(events: Sequence[Event]) -> tuple[str, str]:
    """The last state in `events`, with its message."""
    states = (event for event in reversed(events) if event.kind == "state")
    return next(((e.values.get("state", "ready"), e.message) for e in states), ("ready", ""))


def epochs_in(events: Sequence[Event], epochs: int) -> int:
    """The number of epochs after the changes in `events`."""
    changes = (event for event in reversed(events) if event.kind == "change")
    return int(next((e.values["epochs"] for e in changes if "epochs" in e.values), epochs))
