"""Why a run ends before its last epoch, or fails, in words."""

import errno
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from workbench.data.photos.photos import DamagedImage
from workbench.runs.errors import Diverged, RunError
from workbench.runs.state.config import Config
from workbench.runs.state.progress import scored_split

History = Sequence[Mapping[str, Any]]


class Ending(NamedTuple):
    state: str
    message: str = ""
    has_diverged: bool = False

    @property
    def values(self) -> dict[str, Any]:
        """Those of its "state" event."""
        failure = {"diverged": self.has_diverged} if self.state == "failed" else {}
        return {"state": self.state} | failure


def reason_to_stop_early(history: History, patience: int | None) -> str | None:
    if patience is None:
        return None
    name = f"{scored_split(history[-1])}_loss"
    lowest = min(history, key=lambda row: row[name])["epoch"]
    if len(history) - lowest < patience:
        return None
    return f"Stopped early: {name} has not improved since epoch {lowest}."


def ending_after(history: History, config: Config) -> Ending | None:
    """None if the run goes on after these epochs."""
    if len(history) < config.epochs:
        reason = reason_to_stop_early(history, config.patience)
        return Ending("stopped", reason) if reason else None
    name, least = f"{scored_split(history[-1])}_accuracy", config.min_score
    if least is not None and (score := history[-1][name]) < least:
        return Ending("failed", f"{name} is {score:.4f}, below the minimum score of {least:g}")
    return Ending("finished")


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
    is_worded = isinstance(cause, RunError | DamagedImage)
    return str(cause) if is_worded else f"Training failed: {cause!r}."
