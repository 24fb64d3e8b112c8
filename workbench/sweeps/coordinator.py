"""Hands out a sweep's trials, and keeps their records."""

import threading
from dataclasses import replace
from typing import Any

from workbench.runs.storage.curves import Curves
from workbench.runs.storage.events import Event
from workbench.sweeps.attempt import Outcome
from workbench.sweeps.folder import Contents, SweepFolder
from workbench.sweeps.pools import Pool
from workbench.sweeps.review import Review
from workbench.sweeps.search import Search
from workbench.sweeps.trial import UNDONE, Record, with_epoch, with_event


class Coordinator:
    """One thread calls `drive`. Any may read `records`, `standings` and `curves`, and set
    `is_stopping`. A record is what the sweep saw of a trial, and a standing what is true now."""

    def __init__(self, folder: SweepFolder) -> None:
        self._folder = folder
        self.is_stopping = False
        self._reviews: dict[int, Review] = {}
        self._lock = threading.RLock()  # a journal hears events or reads its folder, never both
        self._hopeless: set[int] = set()
        self.catch_up()

    @property
    def is_done(self) -> bool:
        has_begun_all = len(self.records) >= self.total
        return has_begun_all and all(record.state not in UNDONE for record in self._results())

    def catch_up(self) -> None:
        with self._lock:
            self.plan, self.total, records = self._folder.read()
            self.records, self._reviews = list(records), {}

    def standings(self) -> list[Record]:
        return [self._standing(number) for number in range(len(self.records))]

    def curves(self, number: int) -> Curves:
        with self._lock:
            review, record = self._review(number), self.records[number]
            if record.state != "running":
                review.catch_up(record)
            return review.curves

    def drive(self, pool: Pool) -> None:
        self._search, self._hopeless = Search(self.plan, self._results()), set()
        try:
            while True:
                while not self.is_stopping and pool.has_room() and (record := self._next()):
                    self._begin(record)
                    pool.submit(record, self._folder.of_trial(record.number))
                if not self._running():
                    break
                pool.work()
        finally:
            for record in self._running():
                self._let_go(record, state="stopped")

    def hear(self, number: int, event: Event, worker: str | None) -> None:
        (review := self._review(number)).journal.add(event)
        record = with_event(self.records[number], event, self.plan)
        record = self._update(record, worker=worker)
        if event.kind == "state" and not (worker or record._run_id):
            self._update(review.noted(record), _log_size=None)
            self._save()
        if event.kind == "epoch" and self._search.report(record):
            self._hopeless.add(number)

    def wants(self, number: int) -> bool:
        return not (self.is_stopping or number in self._hopeless)

    def end(self, number: int, outcome: Outcome) -> None:
        record, (state, message, history) = self.records[number], outcome
        if state == "stopped" and number in self._hopeless and history:
            state, message = "pruned", f"Its {self.plan.metric} was worse than the median."
        if history is not None:
            record = replace(record, scores=())
            for epoch, row in enumerate(history, 1):
                record = with_epoch(record, epoch, row, self.plan)
        if state != "stopped":
            self._search.report(record)
            self._search.end(replace(record, state=state))
        self._hopeless.discard(number)
        self._let_go(self._review(number).noted(record), state=state, message=message)
        self._save()

    def _begin(self, record: Record) -> None:
        with self._lock:
            (review := self._review(record.number)).catch_up(record)
            for event in review.journal.timeline:  # if it had begun
                record = with_event(record, event, self.plan)
            self._update(record, state="running", _log_size=None)
        self._save()

    def _let_go(self, record: Record, **changes: Any) -> None:
        """From here on, its folder tells."""
        with self._lock:
            self._reviews.pop(record.number, None)
            self._update(record, **changes)

    def _standing(self, number: int) -> Record:
        with self._lock:
            record = self.records[number]
            return record if record.state == "running" else self._review(number).standing(record)

    def _results(self) -> list[Record]:
        """What the search goes by. A trial that the sweep saw end counts as it was then."""
        return [self._standing(r.number) if r.state in UNDONE else r for r in list(self.records)]

    def _running(self) -> list[Record]:
        return [record for record in self.records if record.state == "running"]

    def _next(self) -> Record | None:
        for record in self.records:
            if record.state == "stopped" and self._can_go_on(record.number):
                return record
        if len(self.records) >= self.total:
            return None
        self.records.append(self._search.propose())
        return self.records[-1]

    def _can_go_on(self, number: int) -> bool:
        with self._lock:
            is_undone = self._search.awaits(number) and self._standing(number).state == "stopped"
            return is_undone and not self._review(number).is_held()

    def _update(self, record: Record, **changes: Any) -> Record:
        self.records[record.number] = replace(record, **changes)
        return self.records[record.number]

    def _save(self) -> None:
        self._folder.write(Contents(self.plan, self.total, self.records))

    def _review(self, number: int) -> Review:
        with self._lock:
            if number not in self._reviews:
                path = self._folder.of_trial(number)
                self._reviews[number] = Review(path, self.plan, self._folder.check)
            return self._reviews[number]
