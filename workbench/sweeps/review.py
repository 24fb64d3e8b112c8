"""What has become of a trial since its sweep let go of it. It is an ordinary run, which anyone
may train on, change or delete, so only its folder can tell."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from workbench.runs.errors import RunError
from workbench.runs.run import Run
from workbench.runs.storage.curves import Curves
from workbench.runs.storage.folder import LOG, RunFolder
from workbench.runs.storage.journal import Journal, changes_in, last_state
from workbench.sweeps.attempt import outcome_of
from workbench.sweeps.plan import Plan
from workbench.sweeps.trial import UNDONE, Record, with_event

_HELD = "It is paused outside the sweep, which passes it over. Stop it there first."
_BY_HAND = "It is training outside the sweep."


class Review:
    """Follows one trial's folder. `check` raises `RunError` if the whole sweep is gone."""

    def __init__(self, path: Path, plan: Plan, check: Callable[[], None]) -> None:
        self._path, self._plan, self._check = path, plan, check
        self._last: Record | None = None
        self._evidence: object = None  # what `_last` follows from
        self._follow(None)

    def standing(self, record: Record) -> Record:
        """`record`, brought up to date. It stays as it last was if the folder cannot be read."""
        with contextlib.suppress(RunError, OSError, ValueError):
            run = self._find(record)
            evidence = record, run, run and self._log_size(), run and self._is_in_use(run, record)
            if evidence != self._evidence:
                self._last, self._evidence = self._judged(record, run), evidence
        return self._last or record

    def catch_up(self, record: Record) -> None:
        """Bring `journal` and `curves` up to date."""
        try:
            if run := self._find(record):
                self.journal.catch_up(run)
        except (RunError, OSError):  # opening the trial says why
            if not self.journal.timeline:
                self._check()

    def is_held(self) -> bool:
        """Whether someone else is its writer."""
        return self._run is not None and self._run.has_other_writer()

    def noted(self, record: Record) -> Record:
        """`record`, with what later tells whether its run has been touched."""
        with contextlib.suppress(RunError, OSError):
            return replace(
                record,
                _run_id=record._run_id or RunFolder(self._path).manifest.id,
                _log_size=self._log_size(),
            )
        return record

    def _follow(self, run: RunFolder | None) -> None:
        self._run, self.journal = run, Journal()
        self.curves = Curves(self.journal)

    def _find(self, record: Record) -> RunFolder | None:
        if not (self._run and self._run.is_there):
            self._check()
            run = None
            with contextlib.suppress(FileNotFoundError):
                run = RunFolder(self._path)
            self._follow(run if run and record._run_id in (None, run.manifest.id) else None)
        return self._run

    def _log_size(self) -> int:
        with contextlib.suppress(FileNotFoundError):
            return (self._path / LOG).stat().st_size
        return 0

    def _is_in_use(self, run: RunFolder, record: Record) -> bool:
        """A writer logs that it has begun, so an untouched log spares a look at the lock."""
        if self._log_size() == record._log_size:
            return False
        self.journal.catch_up(run)
        state = last_state(self.journal.milestones).values["state"]
        return state in ("running", "paused") and run.has_other_writer()

    def _judged(self, record: Record, run: RunFolder | None) -> Record:
        if run is None:
            deleted = replace(record, state="deleted", message="Its run was deleted.")
            return deleted if _had_run(record) else record
        if self._log_size() == record._log_size:
            return record
        now = replace(record, scores=())
        for event in self.journal.timeline:
            now = with_event(now, event, self._plan)
        has_gone_on = len(now.scores) > len(record.scores)
        if change := self._change(run):
            return replace(now, state="changed", message=change)
        if record.state == "finished" and has_gone_on:
            return replace(now, state="changed", message="It was trained on after its end.")
        if self._is_in_use(run, record):
            if last_state(self.journal.milestones).values["state"] == "running":
                return replace(now, state="running", message=_BY_HAND)
            return replace(now, message=_HELD) if record.state in UNDONE else now
        if record.state not in UNDONE and not has_gone_on:
            return record
        state, message, _ = outcome_of(Run.open(self._path))
        return now if state == "stopped" else replace(now, state=state, message=message)

    def _change(self, run: RunFolder) -> str:
        """What makes its score no longer that of its settings. A device does not."""
        changes = {k: v for one in changes_in(self.journal.milestones) for k, v in one.items()}
        changes.pop("device", None)
        if changes.get("epochs") == run.manifest.config.epochs:  # that was undone in time
            del changes["epochs"]
        if changes:
            return f"Changed outside the sweep: {', '.join(changes)}."
        is_recalibrated = any(event.kind == "recalibration" for event in self.journal.timeline)
        return "It was recalibrated outside the sweep." * is_recalibrated


def _had_run(record: Record) -> bool:
    """A trial may fail before it has one, and a worker's arrives only at the end. The first
    release noted no id."""
    has_verdict = record.state in ("finished", "pruned", "diverged")
    return bool(record._run_id or has_verdict or (record.scores and not record.worker))
