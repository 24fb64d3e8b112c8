"""A quick look at the runs in a folder."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from workbench.base.files import PathLike
from workbench.runs.errors import RunError
from workbench.runs.folder import DEFAULT_ROOT, MANIFEST, RunFolder
from workbench.runs.journal import epochs_in, last_state


@dataclass(frozen=True)
class RunInfo:
    """A run as its folder describes it; `epoch` is that of its newest checkpoint.

    `state` is the last one logged, or "interrupted" if it was running or paused and has no
    writer any more.
    """

    dir: Path
    model: str
    data: str
    state: str
    epoch: float
    epochs: int


def list_runs(folder: PathLike = DEFAULT_ROOT) -> list[RunInfo]:
    """The runs directly under `folder`, oldest first. Those that cannot be read are left out."""
    found = []
    for manifest in Path(folder).glob(f"*/{MANIFEST}"):
        with contextlib.suppress(RunError, OSError):
            found.append((manifest.stat().st_mtime_ns, _describe(RunFolder(manifest.parent))))
    return [info for _, info in sorted(found, key=lambda entry: (entry[0], entry[1].dir))]


def _describe(folder: RunFolder) -> RunInfo:
    manifest = folder.read_manifest()
    config = manifest.config
    epoch = max((checkpoint.epoch for checkpoint in folder.checkpoints.listed()), default=0.0)
    events = folder.log.read("state", "change")
    (state, _), epochs = last_state(events), epochs_in(events, config.epochs)
    if state in ("running", "paused") and not folder.has_writer():
        state = "interrupted" if epoch < epochs else "finished"
    elif state == "ready" and epoch > 0:  # a fork
        state = "paused" if epoch < epochs else "finished"
    model = config.model["name"] if config.model else "Symbol"
    return RunInfo(folder.path, model, manifest.data.name, state, epoch, epochs)
