"""Making a new run folder from another run's checkpoint."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from workbench.base.files import PathLike
from workbench.runs.checkpoints import Checkpoint
from workbench.runs.folder import RunFolder, fresh_folder
from workbench.runs.training import Training

_CHANGEABLE = "lr", "momentum", "wd", "clip_gradient", "epochs"
_INHERITED_EVENTS = "progress", "probe", "epoch"


def fork_folder(
    parent: Training, checkpoint: Checkpoint, path: PathLike | None, changes: Mapping[str, Any]
) -> RunFolder:
    """The fork owns copies of all that it needs, so it outlives its parent."""
    if fixed := [name for name in changes if name not in _CHANGEABLE]:
        raise ValueError(f"A fork cannot change {fixed[0]}; it can change {', '.join(_CHANGEABLE)}")
    config = parent.manifest.config.changed(changes, checkpoint.epoch)
    if changes:
        parent.network.parts.new_optimizer(config)
    symbol, saved = parent.network.model.symbol, parent.folder.checkpoints.read(checkpoint.path)
    origin = {"name": parent.folder.path.name, "step": checkpoint.step}
    manifest = replace(parent.manifest, config=config, parent=origin)
    path = fresh_folder(parent.folder.path.parent) if path is None else path
    folder = RunFolder.create(path, manifest, symbol, saved, checkpoint.reason)
    timeline = parent.journal.timeline
    folder.log.append(
        *(e for e in timeline if e.kind in _INHERITED_EVENTS and e.step <= checkpoint.step)
    )
    return folder
