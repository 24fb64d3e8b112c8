"""Files on their way between the browser's computer and the kernel's.

The page asks for each piece by its place, so it can ask again after a lost connection.
"""

import itertools
import shutil
import tempfile
import uuid
from pathlib import Path
from typing import NamedTuple

PIECE_BYTES = 1 << 20  # Jupyter's server drops a connection that carries a message above 10 MB
_UPLOADS = "uploads"


class Download(NamedTuple):
    """A file that waits for the `page` whose button was clicked."""

    path: Path
    size: int
    page: str


class Transfers:
    """Each upload gets a folder of its own under ./uploads, so nothing is overwritten."""

    def __init__(self) -> None:
        self.downloads: dict[str, Download] = {}
        self._arriving: dict[str, Path] = {}
        self._ended: set[str] = set()
        self._outbox: tempfile.TemporaryDirectory[str] | None = None

    def fresh_folder(self) -> Path:
        """For a file that is to be offered. It goes when that has been fetched."""
        self._outbox = self._outbox or tempfile.TemporaryDirectory(prefix="workbench-")
        return Path(tempfile.mkdtemp(dir=self._outbox.name))

    def offer(self, path: Path, page: str) -> None:
        self.downloads = self.downloads | {
            uuid.uuid4().hex: Download(path, path.stat().st_size, page)
        }

    def read(self, id: str, start: int) -> bytes:
        if id not in self.downloads:
            raise ValueError("the kernel no longer has the file")
        with self.downloads[id].path.open("rb") as file:
            file.seek(start)
            return file.read(PIECE_BYTES)

    def write(self, id: str, name: str, start: int, piece: bytes) -> None:
        if id in self._ended:  # a piece that was sent twice, and came late
            return
        if id not in self._arriving:
            Path(_UPLOADS).mkdir(exist_ok=True)
            self._arriving[id] = Path(tempfile.mkdtemp(prefix=".", dir=_UPLOADS)).resolve()
        path = (self._arriving[id] / name).resolve()
        if self._arriving[id] not in path.parents:
            raise ValueError(f"{name!r} is no name for a file")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        with path.open("r+b") as file:
            file.seek(start)
            file.write(piece)

    def finish(self, id: str) -> Path | None:
        """The one file or folder that came, or else the folder that holds them all. It is None
        if the upload has ended before."""
        self._ended.add(id)
        if (arrived := self._arriving.pop(id, None)) is None:
            return None
        names = (Path(_UPLOADS, f"{number:03d}") for number in itertools.count(1))
        folder = arrived.rename(next(name for name in names if not name.exists()))
        entries = list(folder.iterdir())
        return entries[0] if len(entries) == 1 else folder

    def discard(self, id: str) -> None:
        self._ended.add(id)
        download = self.downloads.get(id)
        self.downloads = {key: other for key, other in self.downloads.items() if key != id}
        if folder := download.path.parent if download else self._arriving.pop(id, None):
            shutil.rmtree(folder, ignore_errors=True)

    def close(self) -> None:
        for id in list(self._arriving):
            self.discard(id)
        if self._outbox:
            self._outbox.cleanup()
