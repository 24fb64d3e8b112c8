"""Making a new run folder from another run's checkpoint."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace

from workbench.base.files import PathLike
from workbench.runs.state.changes import LIMITS, Change, limits_in, steered
from workbench.runs.state.manifest import new_id
from workbench.runs.state.progress import Position
from workbench.runs.storage.checkpoints import Checkpoint, best_of
from workbench.runs.storage.events import Event
from workbench.runs.storage.folder import RunFolder
from workbench.runs.training.controller import Controller


def fork_folder(
    parent: Controller, checkpoint: Checkpoint, path: PathLike | None, change: Change
) -> contextlib.AbstractContextManager[RunFolder]:
    """Read what the fork needs, which is for the parent's owner. Any thread may then enter the
    result, and apply `change` to the folder, which has only its limits and is no run before the
    block ends. The fork owns copies of everything, so it outlives its parent."""
    first, store = parent.first_manifest, parent.folder.checkpoints
    arrays, position = store.read(checkpoint.path)
    limits = {name: getattr(parent.manifest.config, name) for name in LIMITS}
    then = steered(first.config, [*position.changes, limits])
    change = parent.checked(then, change, checkpoint.epoch)
    parent.learner.check(steered(first.config, [*position.changes, change]))
    root, holder = parent.folder.root, parent.folder.path.parent
    name = parent.folder.name if holder == root else f"{holder.name}/{parent.folder.name}"
    manifest = replace(
        first,
        config=steered(first.config, [limits, limits_in([change])]),
        id=new_id(),
        parent={"name": name, "id": first.id, "step": checkpoint.step},
    )
    best = best_of([own for own in store.listed() if own.step <= checkpoint.step])
    earlier = [best] if first.config.keep_best and best and best.step < checkpoint.step else []
    kept = [(*store.read(own.path), own.epoch, own.reason) for own in earlier]
    events = sorted(_events_until(position, parent), key=lambda event: event.step)

    @contextlib.contextmanager
    def filled() -> Iterator[RunFolder]:
        with RunFolder.creating(path, manifest.encode(), root) as folder:
            folder.write_symbol(parent.learner.model.symbol)
            for contents in (*kept, (arrays, position, checkpoint.epoch, checkpoint.reason)):
                folder.checkpoints.write(*contents)
            if first.has_given_start or first.config.keep_best:
                store.share_start(folder.checkpoints)
            folder.log.append(*events)
            folder.log.rewind()  # the fork has yet to read them
            yield folder

    return filled()


def _events_until(position: Position, parent: Controller) -> Iterator[Event]:
    for event in parent.journal.timeline:
        if event.kind in ("progress", "probe") and event.step <= position.step:
            yield event
        elif event.kind == "epoch" and 1 <= event.epoch <= len(position.history):
            yield replace(event, values=position.history[int(event.epoch) - 1])  # if recalibrated
    for act in position.acts:
        if "set" in act:
            epoch = act["step"] / parent.manifest.steps_per_epoch
            yield Event("change", act["step"], epoch, act["set"], seconds=act["seconds"])
