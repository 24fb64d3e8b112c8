"""How far a run has come: all of a checkpoint but its parameters and optimizer state."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from workbench.runs.state.sample_scores import SampleScores

LOST = "lost"
"""In `acts`, the method of one whose record is damaged."""

History = Sequence[Mapping[str, Any]]


@dataclass
class Position:
    step: int = 0
    batch: int = 0  # within the current epoch
    seconds: float = 0.0  # spent on this run
    epoch_seconds: float = 0.0  # spent on the current epoch's training batches
    revision: int = 0  # the number of acts since the last step
    history: list[dict[str, Any]] = field(default_factory=list)
    # The row of the epoch that just ended, or else this epoch's training metrics so far.
    scores: dict[str, float] = field(default_factory=dict)
    # The state of this epoch's training metrics, and the arrays that it refers to.
    totals: dict[str, Any] = field(default_factory=dict)
    total_arrays: dict[str, Any] = field(default_factory=dict)
    # What was done to it between steps: "step", "seconds", and the arguments of a "set" or a
    # "recalibrate_batchnorm". Beside a "set", "given" has what was left open in it.
    acts: list[dict[str, Any]] = field(default_factory=list)
    # The same settings as all those acts give: the changes up to the last of the schedule, and
    # those since. A change thus costs the same however many came before it.
    changes: list[dict[str, Any]] = field(default_factory=lambda: [{}, {}])
    sample_scores: SampleScores | None = None

    def advance(self, steps: int) -> None:
        self.step, self.batch = self.step + steps, self.batch + steps
        self.revision, self.scores = 0, {}

    def end_epoch(self, samples: int, scores: Mapping[str, float]) -> None:
        row = {"epoch": len(self.history) + 1, "samples_per_sec": samples / self.epoch_seconds}
        self.history.append({**row, **scores})
        self.batch, self.epoch_seconds, self.scores = 0, 0.0, dict(self.history[-1])
        self.totals, self.total_arrays = {}, {}

    def note(self, method: str, arguments: dict[str, Any], given: Any = None) -> None:
        act = {"step": self.step, "seconds": self.seconds, method: arguments}
        self.acts.append(act | ({"given": given} if given else {}))
        self.revision += 1
        if method == "set":
            self.merge(arguments)

    def sets_before(self, step: int) -> list[dict[str, Any]]:
        return [act["set"] for act in self.acts if "set" in act and act["step"] < step]

    def merge(self, change: Mapping[str, Any]) -> None:
        before, since = self.changes[0], {**self.changes[1], **change}
        self.changes = [before | since, {}] if "schedule" in change else [before, since]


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


def scored_split(row: Mapping[str, Any]) -> str:
    """Validation counts if there is any, and otherwise training."""
    return "val" if "val_loss" in row or "val_accuracy" in row else "train"
