"""When a run ends, and why, in words."""

import errno
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from workbench.backend.cuda_runtime import GpuError
from workbench.data.photos.photos import DamagedImage
from workbench.runs.errors import Diverged, RunError
from workbench.runs.state.config import Config
from workbench.runs.state.progress import History, scored_split


class Ending(NamedTuple):
    state: str
    message: str = ""
    has_diverged: bool = False

    @property
    def values(self) -> dict[str, Any]:
        """Those of its "state" event."""
        failure = {"diverged": self.has_diverged} if self.state == "failed" else {}
        return {"state": self.state} | failure


def _below_minimum_score(history: History, config: Config) -> Ending | None:
    if len(history) < config.epochs or config.min_score is None:
        return None
    name, least = f"{scored_split(history[-1])}_accuracy", config.min_score
    if (score := (lowest_row(history) if config.keep_best else history[-1])[name]) < least:
        return Ending("failed", f"{name} is {score:.4f}, below the minimum score of {least:g}")
    return None


def _all_epochs_done(history: History, config: Config) -> Ending | None:
    return Ending("finished") if len(history) >= config.epochs else None


def _out_of_patience(history: History, config: Config) -> Ending | None:
    reason = reason_to_stop_early(history, config.patience)
    return Ending("stopped", reason) if reason else None


RULES: list[Callable[[History, Config], Ending | None]] = [
    _below_minimum_score,
    _all_epochs_done,
    _out_of_patience,
]
"""After each epoch, the first of these that gives an ending ends the run."""


def ending_after(history: History, config: Config) -> Ending | None:
    """None if the run goes on after these epochs."""
    return next(filter(None, (rule(history, config) for rule in RULES)), None)


def reason_to_stop_early(history: History, patience: int | None) -> str | None:
    if patience is None:
        return None
    name = f"{scored_split(history[-1])}_loss"
    lowest = lowest_row(history)["epoch"]
    if len(history) - lowest < patience:
        return None
    return f"Stopped early: {name} has not improved since epoch {lowest}."


def lowest_row(history: History) -> Mapping[str, Any]:
    """By its loss. That of an epoch whose record is lost is NaN."""
    name = f"{scored_split(history[-1])}_loss"
    return min(history, key=lambda row: (math.isnan(row[name]), row[name]))


def explain(cause: Exception, folder: Path) -> str:
    if isinstance(cause, Diverged):
        return f"{cause}: training diverged. Try a lower learning rate."
    if isinstance(cause, OSError):
        is_full = cause.errno in (errno.ENOSPC, errno.EDQUOT)
        problem = "the disk is full" if is_full else cause.strerror or cause
        return (
            f"Could not write to {folder}: {problem}. Earlier checkpoints are "
            "intact; free some space or fix the cause, then resume."
        )
    if isinstance(cause, MemoryError):
        return (
            f"{str(cause) or 'Memory ran out.'} To go on with less, run.set(sub_batches=...); "
            "to go on elsewhere, run.set(device=...)."
        )
    if isinstance(cause, GpuError):
        return f'{cause} To go on without the GPU, run.set(device="cpu").'
    is_worded = isinstance(cause, RunError | DamagedImage)
    return str(cause) if is_worded else f"Training failed: {cause!r}."
