"""One point of a sweep, and what became of it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from workbench.runs.run import Run
from workbench.runs.storage.events import Event

State = Literal[
    "running", "stopped", "finished", "pruned", "diverged", "failed", "changed", "deleted"
]

UNDONE = "running", "stopped"


@dataclass(frozen=True)
class Record:
    """What a sweep's folder keeps of a trial."""

    number: int
    settings: Mapping[str, Any]
    state: State = "running"
    scores: tuple[float, ...] = ()
    message: str = ""
    worker: str | None = None
    # Its run, and how long that one's log was when the sweep let go of it.
    _run_id: str | None = field(default=None, repr=False, compare=False)
    _log_size: int | None = field(default=None, repr=False, compare=False)

    @property
    def score(self) -> float | None:
        """The sweep's metric after the last epoch so far."""
        return self.scores[-1] if self.scores else None


@dataclass(frozen=True, kw_only=True)
class Trial(Record):
    """A trial as it stood when it was asked for. Numbers start at 0.

    `state` is "running", "stopped" (it goes on when the sweep does), "finished", "pruned",
    "diverged" or "failed"; or "changed" or "deleted", if that was done to its run outside the
    sweep. `message` tells why. `scores` has the sweep's metric for each epoch. `worker` is the
    address of the Dask worker that had it last.
    """

    dir: Path
    _open: Callable[["Trial"], Run] = field(repr=False, compare=False)

    def open(self) -> Run:
        """Its run, with the sweep's data."""
        return self._open(self)


def is_scored(record: Record) -> bool:
    return record.score is not None and math.isfinite(record.score)


def with_event(record: Record, event: Event, metric: str) -> Record:
    """After a crash, epochs may come again, or one may be missing until the trial ends."""
    if event.kind != "epoch":
        return record
    before = (*record.scores, *[math.nan] * round(event.epoch))[: round(event.epoch) - 1]
    return replace(record, scores=(*before, event.values.get(metric, math.nan)))
