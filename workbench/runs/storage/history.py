"""`history.jsonl`: each epoch's row and each act, stored once for all of a run's checkpoints."""

import contextlib
import json
import math
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from workbench.base.files import append_lines, size_of
from workbench.runs.state.progress import LOST

FORMAT_VERSION = 2

Key = tuple[str, int]
"""Which of a position's lists an entry is in, "history" or "acts", and where."""


class HistoryFile:
    """It is only appended to, and of two lines with one key the later counts. Lines that no
    checkpoint has come to refer to do no harm. `check` raises if it may be another run's."""

    def __init__(self, path: Path, check: Callable[[], None]) -> None:
        self.path, self._check = path, check
        self._lines: dict[Key, bytes] = {}
        self._size: int | None = None  # after this object's last write

    def read(self) -> dict[Key, Any]:
        """The intact entries."""
        entries = {}
        with contextlib.suppress(FileNotFoundError):
            for line in self.path.read_bytes().splitlines(keepends=True):
                with contextlib.suppress(ValueError, TypeError, KeyError):
                    stored = json.loads(line)
                    key = stored["list"], stored["index"]
                    if stored["crc32"] == _crc(key, stored["entry"]):
                        entries[key] = stored["entry"]
        return entries

    def extend(self, lists: Mapping[str, list[Any]]) -> None:
        """Store what it lacks of `lists`. Between two calls, only their ends can have changed."""
        is_known = self._size == size_of(self.path)
        if not is_known:
            self._lines = {key: _line(key, entry) for key, entry in self.read().items()}
        new: dict[Key, bytes] = {}
        for name, entries in lists.items():
            for index in reversed(range(len(entries))):
                if (line := _line((name, index), entries[index])) != self._lines.get((name, index)):
                    new[name, index] = line
                elif is_known:
                    break
        self._size = None
        if new:
            lines = b"".join(new[key] for key in sorted(new))
            append_lines(self.path, lines, self._check, sync=True)
        self._lines |= new
        self._size = size_of(self.path)


def stand_in(key: Key, last: Mapping[str, Any]) -> dict[str, Any]:
    """For an entry that is nowhere to be found. `last` is the newest of its list."""
    name, index = key
    if name == "history":
        return dict.fromkeys(last, math.nan) | {"epoch": index + 1}
    return {"step": 0, "seconds": 0.0, LOST: {}}


def _line(key: Key, entry: Any) -> bytes:
    place = {"version": FORMAT_VERSION, "list": key[0], "index": key[1]}
    return json.dumps(place | {"entry": entry, "crc32": _crc(key, entry)}).encode() + b"\n"


def _crc(key: Key, entry: Any) -> int:
    return zlib.crc32(json.dumps([*key, entry]).encode())
