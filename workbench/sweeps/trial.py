"""One point of a sweep, and what became of it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from workbench.runs.run import Run
from workbench.runs.state.progress import scored_split
from workbench.runs.storage.events import Event
from workbench.sweeps.plan import Plan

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
    # Not stored, since a trial that goes on reads its log again.
    _losses: tuple[float, ...] = field(default=(), repr=False, compare=False)

    @property
    def score(self) -> float | None:
        """The sweep's metric after the last epoch so far."""
        return self.scores[-1] if self.scores else None


@dataclass(frozen=True, kw_only=True)
class Trial(Record):
    """One run of a sweep, as it stood when it was asked for.

    Args:
        number: Its place in the sweep, from 0.
        settings: The values that the search chose for it.
        state: "running", "stopped" (it goes on when the sweep does), "finished", "pruned",
            "diverged" or "failed". It is "changed" or "deleted" if that was done to its run outside
            the sweep.
        scores: The sweep's metric after each epoch. With `keep_best`, it is that of the best epoch
            until then.
        message: Why it is in that state.
        worker: The address of the Dask worker that had it last.
        dir: Its run's folder.
    """

    dir: Path
    _open: Callable[["Trial"], Run] = field(repr=False, compare=False)

    def open(self) -> Run:
        """Its run, with the sweep's data."""
        return self._open(self)


def is_scored(record: Record) -> bool:
    return record.score is not None and math.isfinite(record.score)


def with_event(record: Record, event: Event, plan: Plan) -> Record:
    is_epoch = event.kind == "epoch"
    return with_epoch(record, round(event.epoch), event.values, plan) if is_epoch else record


def with_epoch(record: Record, epoch: int, row: Mapping[str, Any], plan: Plan) -> Record:
    """After a crash, epochs may come again, or one may be missing until the trial ends."""
    scores, losses = (
        (*own, *[math.nan] * epoch)[: epoch - 1] for own in (record.scores, record._losses)
    )
    loss = row.get(f"{scored_split(row)}_loss", math.nan)
    is_passed_over = plan.keeps_best and any(earlier <= loss for earlier in losses)
    score = scores[-1] if is_passed_over else row.get(plan.metric, math.nan)
    return replace(record, scores=(*scores, score), _losses=(*losses, loss))
