"""Where cached files go, and how any file is written so that a crash cannot tear it."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

PathLike = str | os.PathLike[str]

PARTIAL_SUFFIX = ".partial"


def cache_folder() -> Path:
    """The root of the kernel and download caches."""
    if chosen := os.environ.get("WORKBENCH_CACHE_DIR"):
        return Path(chosen)
    import platformdirs  # late, so that a checkout runs with next to nothing installed

    return Path(platformdirs.user_cache_dir("training-workbench", appauthor=False))


def write_atomically(path: Path, content: bytes) -> None:
    """Afterwards `path` holds all of `content`, or is as it was."""
    with writing_atomically(path) as file:
        file.write(content)


@contextlib.contextmanager
def writing_atomically(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once the block has ended well."""
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        with contextlib.suppress(OSError):
            partial.unlink(missing_ok=True)
    _sync_folder(path.parent)


def _sync_folder(folder: Path) -> None:
    # Makes the rename durable. Windows and some network file systems cannot open a folder.
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
