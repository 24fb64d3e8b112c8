"""A run as a set of files, to take it to another machine or to a store."""

import contextlib
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from workbench.base.files import PARTIAL_SUFFIX, write_atomically
from workbench.runs.folder import CHECKPOINTS, MANIFEST, OWN_FILES, RunFolder

_CHECKPOINT = re.compile(rf"{CHECKPOINTS}/[0-9][0-9a-z-]*\.safetensors")


def files_of(folder: RunFolder) -> Iterator[tuple[str, bytes]]:
    """Names and contents. The run may be training meanwhile."""
    folder.read_manifest()
    for name in OWN_FILES:
        with contextlib.suppress(FileNotFoundError):
            yield name, (folder.path / name).read_bytes()
    seen: set[Path] = set()
    has_newest = False
    while not has_newest and (paths := sorted({*folder.checkpoints.files()} - seen)):
        seen.update(paths)
        for path in paths:
            has_newest = False
            with contextlib.suppress(FileNotFoundError):  # pruned, so there is a newer one
                yield f"{CHECKPOINTS}/{path.name}", path.read_bytes()
                has_newest = True


def unpack(files: Iterable[tuple[str, bytes]], folder: RunFolder) -> None:
    """Make `folder` that run, or bring an earlier copy up to date. Nothing changes there until
    all the files have arrived."""
    folder.path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, ".", folder.path.parent) as staging:
        arrived = RunFolder(Path(staging) / "run")
        (arrived.path / CHECKPOINTS).mkdir(parents=True)
        for name, content in files:
            if name not in OWN_FILES and not _CHECKPOINT.fullmatch(name):
                raise ValueError(f"{name!r} is no file of a run")
            write_atomically(arrived.path / name, content)
        arrived.read_manifest()
        if folder.path.exists():
            _move_into(arrived, folder)
        else:
            arrived.path.rename(folder.path)


def _move_into(arrived: RunFolder, folder: RunFolder) -> None:
    folder.lock()
    try:
        (folder.path / CHECKPOINTS).mkdir(exist_ok=True)
        checkpoints = arrived.checkpoints.files()
        kept = {path.name for path in checkpoints}
        others = [arrived.path / name for name in sorted(OWN_FILES, key=MANIFEST.__eq__)]
        for path in filter(Path.exists, checkpoints + others):
            path.replace(folder.path / path.relative_to(arrived.path))
        for pruned in (path for path in folder.checkpoints.files() if path.name not in kept):
            pruned.unlink()
    finally:
        folder.unlock()
