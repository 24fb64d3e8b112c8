"""A quick look at the runs in a folder."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from workbench.base.files import PathLike
from workbench.data.tasks import TASKS
from workbench.runs.errors import RunError
from workbench.runs.state.changes import steered
from workbench.runs.state.manifest import WatchManifest
from workbench.runs.storage.checkpoints import best_of
from workbench.runs.storage.events import Event
from workbench.runs.storage.folder import DEFAULT_ROOT, MANIFEST, Folder
from workbench.runs.storage.journal import changes_in, last_state, read_milestones


@dataclass(frozen=True)
class RunInfo:
    """A run as its folder describes it; `epoch` is that of its newest checkpoint.

    `state` is the last one logged, or "interrupted" if it was running or paused and has no
    writer any more. `config` has the settings in force. `id` stays the same when the run is renamed
    or moved. A fork has the id of the run that it came from as `parent_id`, even if that run is
    gone, and the step at which it left as `parent_step`.

    A loop of the user's own `is_watched`. Its `data` is empty and its `epochs` 0, as neither is
    known, and its `config` has only "optimizer" and "lr". Any other run has its `main_metric`.
    `start` names the trained model that it began from, if any. With `keep_best`, `kept` has the
    number and the scores of the epoch that it answers with.
    """

    dir: Path
    name: str
    model: str
    data: str
    state: str
    epoch: float
    epochs: int
    config: dict[str, Any] = field(repr=False)
    id: str = ""
    parent_id: str | None = None
    parent_step: int | None = None
    is_watched: bool = False
    main_metric: str | None = None
    start: str | None = None
    kept: Mapping[str, float] = field(default_factory=dict, repr=False)


def list_runs(folder: PathLike = DEFAULT_ROOT) -> list[RunInfo]:
    """The runs directly under `folder`, oldest first. Those that cannot be read are left out."""

    def look_at(path: Path) -> RunInfo:
        run = Folder(path)
        return describe(run, read_milestones(run))

    return each_run(Path(folder), look_at)


def each_run(root: Path, look_at: Callable[[Path], RunInfo]) -> list[RunInfo]:
    found = []
    for manifest in root.expanduser().glob(f"*/{MANIFEST}"):
        with contextlib.suppress(RunError, OSError, ValueError):
            found.append((manifest.stat().st_mtime_ns, look_at(manifest.parent.resolve())))
    return [info for _, info in sorted(found, key=lambda entry: (entry[0], entry[1].dir))]


def describe(folder: Folder, milestones: Sequence[Event]) -> RunInfo:
    manifest = folder.manifest
    epoch = newest.epoch if (newest := folder.checkpoints.newest()) else 0.0
    state = last_state(milestones).values["state"]
    is_abandoned = state in ("running", "paused") and not folder.has_other_writer()
    if isinstance(manifest, WatchManifest):
        rates = [manifest.lr, *(c["lr"] for c in changes_in(milestones) if "lr" in c)]
        known = {"optimizer": manifest.optimizer or None, "lr": rates[-1]}
        standing = "interrupted" if is_abandoned else state, epoch, 0, known, manifest.id
        return RunInfo(folder.path, folder.name, manifest.model, "", *standing, is_watched=True)
    config = steered(manifest.config, changes_in(milestones))
    if is_abandoned:
        state = "interrupted" if epoch < config.epochs else "finished"
    elif state in ("ready", "finished") and epoch > 0:  # a fork, or one that was given more epochs
        state = "paused" if epoch < config.epochs else "finished"
    model = config.model["name"] if config.model else "Symbol"
    facts = folder.name, model, manifest.data.name, state, epoch, config.epochs
    parent = manifest.parent or {}
    lineage = manifest.id, parent.get("id"), parent.get("step")
    task = manifest.data.task
    main = TASKS.create(task).main_metric if task in TASKS else None  # it may be the user's own
    best = best_of(folder.checkpoints.listed()) if config.keep_best else None
    start, kept = manifest.start_name, best.metrics if best else {}
    return RunInfo(
        folder.path, *facts, asdict(config), *lineage, main_metric=main, start=start, kept=kept
    )
