"""Hands out a sweep's trials, and keeps their records."""

import contextlib
import math
import threading
from dataclasses import replace
from typing import Any

from workbench.runs.curves import Curves
from workbench.runs.errors import RunError
from workbench.runs.events import Event
from workbench.runs.folder import RunFolder
from workbench.runs.journal import Journal
from workbench.sweeps.attempt import Outcome
from workbench.sweeps.folder import Contents, SweepFolder
from workbench.sweeps.pools import Pool
from workbench.sweeps.search import Search
from workbench.sweeps.trial import UNDONE, Record


class Coordinator:
    """One thread calls `drive`. Any may read `records` and `curves`, and set `is_stopping`."""

    def __init__(self, folder: SweepFolder) -> None:
        self._folder = folder
        self.is_stopping = False
        self._logs: dict[int, tuple[Journal, Curves]] = {}
        self._logs_lock = threading.Lock()
        self._hopeless: set[int] = set()
        self.catch_up()

    @property
    def is_done(self) -> bool:
        return len(self.records) >= self.total and all(r.state not in UNDONE for r in self.records)

    def catch_up(self) -> None:
        self.plan, self.total, records = self._folder.read()
        self.records, self._logs = list(records), {}

    def curves(self, number: int) -> Curves:
        return self._log(number)[1]

    def drive(self, pool: Pool) -> None:
        self._search, self._hopeless = Search(self.plan, self.records), set()
        try:
            while self._running() or not (self.is_stopping or self.is_done):
                while not self.is_stopping and pool.has_room() and (record := self._next()):
                    for event in self._log(record.number)[0].timeline:  # if it had begun
                        record = self._scored(record, event)
                    self._update(record, state="running")
                    self._save()
                    pool.submit(record, self._folder.of_trial(record.number))
                pool.work()
        finally:
            for record in self._running():
                self._update(record, state="stopped")

    def hear(self, number: int, event: Event, worker: str | None) -> None:
        self._log(number)[0].add(event)
        record = self._update(self._scored(self.records[number], event), worker=worker)
        if event.kind == "epoch" and self._search.report(record):
            self._hopeless.add(number)

    def wants(self, number: int) -> bool:
        return not (self.is_stopping or number in self._hopeless)

    def end(self, number: int, outcome: Outcome) -> None:
        record, (state, message, history) = self.records[number], outcome
        if state == "stopped" and number in self._hopeless and history:
            state, message = "pruned", f"Its {self.plan.metric} was worse than the median."
        if history is not None:
            scores = tuple(row.get(self.plan.metric, math.nan) for row in history)
            record = replace(record, scores=scores)
        if state != "stopped":
            self._search.report(record)
            self._search.end(replace(record, state=state))
        self._hopeless.discard(number)
        self._logs.pop(number, None)  # from here on, its folder tells
        self._update(record, state=state, message=message)
        self._save()

    def _scored(self, record: Record, event: Event) -> Record:
        """After a crash, epochs may come again, or one may be missing until the trial ends."""
        if event.kind != "epoch":
            return record
        before = (*record.scores, *[math.nan] * round(event.epoch))[: round(event.epoch) - 1]
        return replace(record, scores=(*before, event.values.get(self.plan.metric, math.nan)))

    def _running(self) -> list[Record]:
        return [record for record in self.records if record.state == "running"]

    def _next(self) -> Record | None:
        if stopped := next((r for r in self.records if r.state == "stopped"), None):
            return stopped
        if len(self.records) >= self.total:
            return None
        self.records.append(self._search.propose())
        return self.records[-1]

    def _update(self, record: Record, **changes: Any) -> Record:
        self.records[record.number] = replace(record, **changes)
        return self.records[record.number]

    def _save(self) -> None:
        self._folder.write(Contents(self.plan, self.total, self.records))

    def _log(self, number: int) -> tuple[Journal, Curves]:
        with self._logs_lock:
            if (log := self._logs.get(number)) is None:
                journal = Journal()
                # It may not have begun. If it cannot be read, opening it says why.
                with contextlib.suppress(FileNotFoundError, RunError):
                    journal.catch_up(RunFolder(self._folder.of_trial(number)))
                self._folder.check()
                log = self._logs[number] = journal, Curves(journal)
            return log
