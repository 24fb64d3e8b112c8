"""A run's points as TensorBoard's event files."""

import hashlib
import time
from collections.abc import Sequence
from pathlib import Path

from workbench.runs.storage.curves import split_and_metric
from workbench.runs.storage.events import Event


def write_events(points: Sequence[tuple[str, Event, float]], folder: Path, run_id: str) -> None:
    """`points` are those of `every_point`. An earlier export of the same run is replaced."""
    from tensorboardX import SummaryWriter

    suffix = f".{hashlib.sha256(run_id.encode()).hexdigest()[:12]}"
    earlier = list(folder.glob("*tfevents*"))
    if any(file.suffix != suffix for file in earlier):
        raise FileExistsError(
            f"{folder} holds the curves of another run, which TensorBoard would mix with these. "
            "Choose another logdir, or delete that folder."
        )
    for file in earlier:
        file.unlink()
    has_steps = any(event.step for _, event, _ in points)  # a watched loop may count only epochs
    # Only the time spent training is known, so the points get a clock that ends now.
    began = time.time() - max((event.seconds for _, event, _ in points), default=0)
    with SummaryWriter(str(folder), filename_suffix=suffix) as writer:
        for name, event, value in points:
            split, metric = split_and_metric(name)
            step = event.step if has_steps else round(event.epoch)
            writer.add_scalar(f"{metric}/{split}".rstrip("/"), value, step, began + event.seconds)
