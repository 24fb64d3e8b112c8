"""A run as a set of files, to take it to another machine or to a store."""

import contextlib
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from workbench.base.files import PathLike, remove, write_atomically
from workbench.runs.errors import RunError
from workbench.runs.storage.folder import (
    CHECKPOINTS,
    GRAPH,
    HISTORY,
    LOG,
    MANIFEST,
    NAME,
    RunFolder,
)

_CHECKPOINT = re.compile(rf"{CHECKPOINTS}/[0-9][0-9a-z-]*\.safetensors")


def files_of(folder: RunFolder) -> Iterator[tuple[str, bytes]]:
    """Names and contents. The run may be training meanwhile."""
    seen: set[Path] = set()
    has_newest = False
    while not has_newest:
        # The log and the list of checkpoints are of one moment, so they agree.
        others = {name: _read(folder, name) for name in (MANIFEST, GRAPH, NAME, LOG)}
        paths = sorted({*folder.checkpoints.files()} - seen)
        seen.update(paths)
        has_newest = True
        for name in (f"{CHECKPOINTS}/{path.name}" for path in paths):
            content = _read(folder, name)
            has_newest = content is not None  # if it was pruned, there is a newer one
            if content is not None:
                yield name, content
    others[HISTORY] = _read(folder, HISTORY)  # last, so that it has all that they refer to
    yield from ((name, content) for name, content in others.items() if content is not None)


def unpack(names: Collection[str], read: Callable[[str], bytes], path: PathLike | None) -> Path:
    """Make a run of those files in `path`, or in a fresh folder, and return where."""
    if MANIFEST not in names:
        raise ValueError(f"These files are no run, as they lack {MANIFEST}")
    with RunFolder.creating(path, read(MANIFEST)) as folder:
        for name in names:
            if name != MANIFEST:
                _write(folder, name, read)
    return folder.path


def update(folder: RunFolder, files: Mapping[str, bytes]) -> None:
    """Bring `folder` up to date with the files of a later copy of its run."""
    if json.loads(files[MANIFEST])["id"] != folder.manifest.id:
        raise RunError(f"{folder.path} holds another run than the one that was trained for it")
    folder.lock()
    try:
        # The log leads: training again supersedes what it has too much, but fills no gap.
        for name in sorted(files.keys() - {MANIFEST}, reverse=True):
            _write(folder, name, files.__getitem__)
        for path in folder.checkpoints.files():
            if f"{CHECKPOINTS}/{path.name}" not in files:  # the copy has pruned it
                remove(path)
    finally:
        folder.unlock()


def _read(folder: RunFolder, name: str) -> bytes | None:
    content = None
    with contextlib.suppress(FileNotFoundError):
        content = (folder.path / name).read_bytes()
    folder.check()
    return content


def _write(folder: RunFolder, name: str, read: Callable[[str], bytes]) -> None:
    if name not in (GRAPH, NAME, LOG, HISTORY) and not _CHECKPOINT.fullmatch(name):
        raise ValueError(f"{name!r} is no file of a run")
    content, path = read(name), folder.path / name
    folder.check()
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, content)
