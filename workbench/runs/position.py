"""How far a run has come: the part of a checkpoint that is not arrays."""

from dataclasses import dataclass, field
from typing import Any


@dataclass
class Position:
    step: int = 0
    batch: int = 0  # within the current epoch
    seconds: float = 0.0  # spent on this run
    epoch_seconds: float = 0.0  # spent on the current epoch's training batches
    totals: dict[str, Any] = field(default_factory=dict)  # of the current epoch's metrics
    history: list[dict[str, Any]] = field(default_factory=list)

    def metrics(self) -> dict[str, float]:
        """The row of the epoch that just ended, or else this epoch's training metrics so far."""
        if self.batch == 0:
            return self.history[-1] if self.history else {}
        scores = {f"train_{name}": total / n for name, (total, n) in self.totals.items() if n}
        return {"train_loss": scores["train_logloss"]} | scores


@dataclass(frozen=True)
class Progress:
    """Where a run stands. `epoch` is a fraction; the rates are None before the first batch."""

    step: int
    steps: int
    epoch: float
    epochs: int
    seconds: float
    samples_per_sec: float | None
    seconds_left: float | None
