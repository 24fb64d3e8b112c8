"""A run's events: kept in order, written to its log, and made to agree with its checkpoints."""

import itertools
from collections import deque
from collections.abc import Sequence

from workbench.runs.storage.events import Event, encode_event
from workbench.runs.storage.folder import Folder
from workbench.runs.storage.subscribers import Subscribers

_MILESTONES = "state", "change"


class Journal:
    """`timeline` only grows, or else is replaced, so a reader can keep its place in it.
    `milestones` has every state and change, the superseded ones too."""

    def __init__(self) -> None:
        self.timeline: list[Event] = []
        self.milestones: list[Event] = []
        self.subscribers = Subscribers()
        self._unlogged: deque[Event] = deque()
        self._furthest_step = 0

    def catch_up(self, folder: Folder) -> list[Event]:
        """Take in what others have logged since the last look, or were killed before they could,
        and return it."""
        events = self._read(folder)
        if _lacking(folder, self.timeline) and not folder.has_other_writer():
            events += self._read(folder)  # the writer may have ended well a moment ago
            lacking = _lacking(folder, self.timeline)
            self.record(*lacking)
            events += lacking
        return events

    def start_over(self) -> None:
        """Forget all events, but no subscriber."""
        self.timeline, self.milestones, self._unlogged = [], [], deque()
        self._furthest_step = 0

    def record(self, *events: Event) -> None:
        """Take in events that `flush` is to log."""
        for event in events:
            self.add(event)
        self._unlogged.extend(events)

    def flush(self, folder: Folder) -> None:
        """What cannot be logged now, for a full disk or a lost lock, waits for the next time."""
        while self._unlogged and folder.is_mine:
            # Only points go in together: were that cut short, to repeat some would do no harm.
            points = [*itertools.takewhile(lambda event: event.kind == "progress", self._unlogged)]
            folder.log.append(*(events := points or [self._unlogged[0]]))
            for _ in events:
                self._unlogged.popleft()

    def add(self, event: Event) -> None:
        """Take in an event that is logged elsewhere."""
        # Training that starts again from an earlier step supersedes later events.
        if event.values.get("state") == "running" and event.step < self._furthest_step:
            self.timeline = [earlier for earlier in self.timeline if earlier.step <= event.step]
            self._furthest_step = 0
        self._furthest_step = max(self._furthest_step, event.step)
        self.timeline.append(event)
        if event.kind in _MILESTONES:
            self.milestones.append(event)
        self.subscribers.announce(event)

    def _read(self, folder: Folder) -> list[Event]:
        if folder.log.growth < 0:  # an earlier copy of the run has been put back
            folder.log.rewind()
            self.start_over()
        events = []
        for event in folder.log.read_more():
            if self._unlogged and encode_event(self._unlogged.popleft()) == encode_event(event):
                continue  # the next writer found it lacking too
            self._unlogged.clear()
            self.add(event)
            events.append(event)
        return events


def read_milestones(folder: Folder) -> list[Event]:
    """Those of a `Journal`, far more quickly."""
    logged = folder.log.read_more(*_MILESTONES)
    return logged + [event for event in _lacking(folder, logged) if event.kind in _MILESTONES]


def last_state(events: Sequence[Event]) -> Event:
    states = (e for e in reversed(events) if e.kind == "state" and "state" in e.values)
    return next(states, Event("state", 0, 0, {"state": "ready"}))


def changes_in(events: Sequence[Event]) -> list[dict[str, object]]:
    return [dict(event.values) for event in events if event.kind == "change"]


def _lacking(folder: Folder, known: Sequence[Event]) -> list[Event]:
    """Of the events that the newest checkpoint holds, those that are not `known`."""
    if (newest := folder.checkpoints.newest()) is None:
        return []
    since = itertools.takewhile(lambda event: event.step >= newest.step, reversed(known))
    lines = {encode_event(event) for event in since if event.step == newest.step}
    return [event for event in newest._events if encode_event(event) not in lines]
