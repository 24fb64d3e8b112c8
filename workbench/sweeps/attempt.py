"""Training one trial, on whichever machine has it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from workbench.gluon.block import Block
from workbench.runs.errors import RunError
from workbench.runs.run import Run
from workbench.runs.storage.events import Event
from workbench.runs.storage.folder import MANIFEST
from workbench.runs.storage.lock import Locked
from workbench.runs.training.stopping import reason_to_stop_early
from workbench.sweeps.trial import State


class Outcome(NamedTuple):
    """`history` is None if the run could not be made or opened."""

    state: State
    message: str = ""
    history: list[dict[str, Any]] | None = None


def attempt(arguments: Mapping[str, Any], dir: Path, goes_on: Callable[[Event], bool]) -> Outcome:
    """Begin the run in `dir`, or go on with it. It stops once `goes_on` says no to an event,
    or raises, which this then does too."""
    try:
        run = reopen(arguments, dir) if (dir / MANIFEST).exists() else Run(**arguments, dir=dir)
    except (RunError, ValueError, TypeError, MemoryError) as error:
        return Outcome("failed", str(error))

    errors: list[Exception] = []

    def on_event(event: Event) -> None:
        try:
            is_wanted = not errors and goes_on(event)
        except Exception as error:  # as a mere warning, it would cost the scores and the pruning
            errors.append(error)
            is_wanted = False
        if not is_wanted and run.state == "running":
            run.stop()

    run.subscribe(on_event)
    try:
        if not _early_end(run):
            run.fit(progress=False)
    except Locked:
        return Outcome("stopped")
    except RunError as error:
        if isinstance(error.__cause__, OSError) and (dir / MANIFEST).exists():
            raise  # a full disk is no verdict on the settings
        return Outcome("diverged" if run.is_diverging else "failed", str(error), run.history)
    finally:
        if errors:
            raise errors[0]
    return outcome_of(run)


def outcome_of(run: Run) -> Outcome:
    """Of a run that is not training. One that a mishap cut short can go on, so it is "stopped"."""
    if run.error and (run.is_diverging or len(run.history) >= run.config["epochs"]):
        return Outcome("diverged" if run.is_diverging else "failed", str(run.error), run.history)
    if run.state != "finished" and not _early_end(run):
        return Outcome("stopped", "", run.history)
    if run.is_diverging:
        return Outcome("diverged", "The loss grew, and did not come down again.", run.history)
    return Outcome("finished", "" if run.state == "finished" else _early_end(run), run.history)


def reopen(arguments: Mapping[str, Any], dir: Path) -> Run:
    """A block stands in for the folder's graph, which may lack its code."""
    model = arguments.get("model")
    own = model if isinstance(model, Block) else None
    return Run.open(dir, data=arguments.get("data"), model=own)


def _early_end(run: Run) -> str:
    return (run.history and reason_to_stop_early(run.history, run.config["patience"])) or ""
