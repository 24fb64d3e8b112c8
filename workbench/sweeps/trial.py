"""One point of a sweep, and what became of it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from workbench.runs.run import Run

State = Literal["running", "stopped", "finished", "pruned", "diverged", "failed"]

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

    @property
    def score(self) -> float | None:
        """The sweep's metric after the last epoch so far."""
        return self.scores[-1] if self.scores else None


@dataclass(frozen=True, kw_only=True)
class Trial(Record):
    """A trial as it stood when it was asked for. Numbers start at 0.

    `state` is "running", "stopped" (it goes on when the sweep does), "finished", "pruned",
    "diverged" or "failed", and `message` tells why. `scores` has the sweep's metric for each epoch.
    `worker` is the address of the Dask worker that had it last.
    """

    dir: Path
    _open: Callable[["Trial"], Run] = field(repr=False, compare=False)

    def open(self) -> Run:
        """Its run, with the sweep's data."""
        return self._open(self)


def is_scored(record: Record) -> bool:
    return record.score is not None and math.isfinite(record.score)
