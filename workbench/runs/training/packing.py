"""A run, or its network, as one file."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from workbench.base.files import PathLike
from workbench.formats.archives import extracted, is_zip, write_zip
from workbench.runs.model.parts import Parts
from workbench.runs.setup.loading import standing_for
from workbench.runs.storage.bundle import files_of
from workbench.runs.storage.checkpoints import Checkpoint, Moment, find, is_start
from workbench.runs.storage.events import decode_event
from workbench.runs.storage.folder import CHECKPOINTS, GRAPH, LOG, MANIFEST, RunFolder
from workbench.runs.training.controller import Controller

PackFormat = Literal["run", "safetensors", "onnx", "mxnet"]

ENDINGS = {"run": ".zip", "safetensors": ".safetensors", "onnx": ".onnx", "mxnet": "-mxnet.zip"}

_LONGEST_NAME = 60


def file_for(path: PathLike, format: str, name: str, step: int) -> Path:
    """`path` with the format's suffix, or a name in it if it is a folder. Makes its folder."""
    file, ending = Path(path).expanduser(), ENDINGS[format]
    suffix = ending[ending.index(".") :]
    if file.is_dir() or str(path).endswith(("/", "\\")):
        stem = re.sub(r"[^\w.-]+", "-", name)[:_LONGEST_NAME].strip("-.") or "run"
        file /= f"{stem}-step-{step}{ending}"
    elif file.suffix.lower() != suffix:
        if file.suffix.lower() in (*ENDINGS.values(), ".params"):
            raise ValueError(f"{path} is no name for the format {format}, which ends in {suffix}")
        file = file.with_name(file.name + suffix)
    file.parent.mkdir(parents=True, exist_ok=True)
    return file


def last_to_pack(controller: Controller, at: Moment | None) -> tuple[Checkpoint, bytes]:
    """For the run's owner, so that it is not pruned before it is read. A present state that no
    checkpoint holds is saved."""
    store = controller.folder.checkpoints
    if at is None and (
        (newest := store.newest()) is None or newest.step < controller.position.step
    ):
        checkpoint = controller.save()
    else:
        checkpoint = find(store.listed(), at)
    return checkpoint, checkpoint.path.read_bytes()


def pack_run(
    path: Path, folder: RunFolder, last: Checkpoint, content: bytes, is_present: bool
) -> None:
    """The folder as it was when `last`, which has that `content`, was its newest checkpoint."""
    own = f"{CHECKPOINTS}/{last.path.name}"
    starts = {f"{CHECKPOINTS}/{c.path.name}" for c in folder.checkpoints.listed() if is_start(c)}

    def files() -> Iterator[tuple[str, bytes]]:
        yield own, content
        is_whole = is_present
        for name, held in files_of(folder):  # the checkpoints come first
            if name.startswith(CHECKPOINTS) and name > own and name not in starts:
                is_whole = False
            elif name != own:
                yield name, _log_until(last, held) if name == LOG and not is_whole else held

    write_zip(path, files())


@contextlib.contextmanager
def packed_run(file: PathLike) -> Iterator[RunFolder]:
    """A temporary copy of the run in a zip file. Raises ValueError unless that is intact."""
    path = Path(file).expanduser()
    refusal = f"{path} is no zip file of a run. To start from a trained model, give it to Run"
    if path.is_dir() or not is_zip(path):
        raise ValueError(refusal)
    with extracted(path) as copy:
        if not ((copy / MANIFEST).is_file() and (copy / GRAPH).is_file()):
            raise ValueError(refusal)
        with standing_for(str(path), copy):
            folder = RunFolder(copy)
            Controller(folder, None, None, Parts())
        yield folder


def _log_until(last: Checkpoint, log: bytes) -> bytes:
    """Whatever came after the checkpoint is cut off. What came before it may have later steps, if
    the run was killed and went back."""
    lines, name = log.splitlines(keepends=True), last.path.name
    written = max((n for n, line in enumerate(lines) if name.encode() in line), default=0)
    for number, event in enumerate(map(decode_event, lines[written:]), written):
        file = str(event.values.get("file", "")) if event and event.kind == "checkpoint" else ""
        if event and (event.step > last.step or file > name):
            return b"".join(lines[:number])
    return log
