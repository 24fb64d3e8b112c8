"""Bringing files from the browser's computer to the kernel's."""

import itertools
import shutil
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from workbench_widgets.browser import Scripted, script

_ROOT = "uploads"


class Upload(Scripted):
    """Each upload gets a folder of its own, so nothing is overwritten. `on_done` is given the one
    file or folder that came, or else the folder that holds them all."""

    _esm = script("upload.js")

    def __init__(self, on_done: Callable[[Path], None]) -> None:
        super().__init__()
        self._on_done = on_done
        self._unfinished: Path | None = None
        self.on_msg(self._receive)

    def _receive(self, _: object, message: Mapping[str, Any], buffers: Sequence[bytes]) -> None:
        arrived = None
        try:
            if message["type"] == "begin":
                self._begin()
            elif message["type"] == "piece":
                self._append(message["name"], buffers[0] if buffers else b"")
            else:
                arrived = self._finish()
        except (OSError, ValueError) as error:
            self._discard()
            self.send({"error": str(error)})
            return
        self.send({})
        if arrived is not None:
            self._on_done(arrived)

    def _begin(self) -> None:
        self._discard()
        Path(_ROOT).mkdir(exist_ok=True)
        self._unfinished = Path(tempfile.mkdtemp(prefix=".", dir=_ROOT)).resolve()

    def _append(self, name: str, piece: bytes) -> None:
        path = (self._folder() / name).resolve()
        if self._folder() not in path.parents:
            raise ValueError(f"{name!r} is no name for a file")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as file:
            file.write(piece)

    def _finish(self) -> Path:
        names = (Path(_ROOT, f"{number:03d}") for number in itertools.count(1))
        folder = self._folder().rename(next(name for name in names if not name.exists()))
        self._unfinished = None
        entries = list(folder.iterdir())
        return entries[0] if len(entries) == 1 else folder

    def _folder(self) -> Path:
        if self._unfinished is None:
            raise ValueError("it was interrupted")
        return self._unfinished

    def _discard(self) -> None:
        if self._unfinished is not None:
            shutil.rmtree(self._unfinished, ignore_errors=True)
        self._unfinished = None
