"""What a run tells its subscribers, and the log that keeps it."""

import json
import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any


@dataclass(frozen=True)
class Event:
    """Something that happened after `step` batches, or `epoch` epochs (a fraction).

    | kind            | values                                                         |
    |-----------------|----------------------------------------------------------------|
    | "state"         | state; `message` gives the cause of a failure                  |
    | "progress"      | train_ metrics since the last such event, samples_per_sec      |
    | "probe"         | val_ metrics on a sample of the validation split, mid-epoch    |
    | "epoch"         | the new row of `history`                                       |
    | "checkpoint"    | file, reason                                                   |
    | "change"        | the settings that changed                                      |
    | "recalibration" | method, and the val_ metrics afterwards                        |
    | "compiling"     | none; the next progress will take some seconds                 |

    Later versions may add kinds and values.
    """

    kind: str
    step: int
    epoch: float
    values: Mapping[str, Any] = field(default_factory=dict)
    message: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", MappingProxyType(dict(self.values)))


class EventLog:
    """`events.jsonl`: one event a line, only ever appended to."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._known_size = 0

    def read(self, *kinds: str) -> list[Event]:
        """Every intact event, or those of the given kinds. A torn line is passed over."""
        try:
            content = self._path.read_bytes()
        except FileNotFoundError:
            content = b""
        self._known_size = len(content)
        lines = content.splitlines()
        if kinds:  # a search is far quicker than parsing
            lines = list(filter(re.compile("|".join(kinds).encode()).search, lines))
        return [e for e in map(_decode, lines) if e and (not kinds or e.kind in kinds)]

    def changed_by_others(self) -> bool:
        return (self._path.stat().st_size if self._path.exists() else 0) != self._known_size

    def append(self, *events: Event) -> None:
        lines = b"".join(map(_encode, events))
        with self._path.open("a+b", buffering=0) as file:
            try:
                if file.seek(0, os.SEEK_END):
                    file.seek(-1, os.SEEK_END)
                    lines = lines if file.read(1) == b"\n" else b"\n" + lines
                while lines:
                    lines = lines[file.write(lines) :]
            finally:
                self._known_size = file.seek(0, os.SEEK_END)


def extend_timeline(timeline: list[Event], event: Event) -> None:
    """Append `event`. Training that starts again from an earlier step supersedes later events."""
    if event.values.get("state") == "running":
        timeline[:] = [earlier for earlier in timeline if earlier.step <= event.step]
    timeline.append(event)


def _encode(event: Event) -> bytes:
    values = {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in event.values.items()
    }
    return json.dumps(vars(event) | {"values": values}).encode() + b"\n"


def _decode(line: bytes) -> Event | None:
    try:
        fields = json.loads(line)
        values = {k: math.nan if v is None else v for k, v in fields["values"].items()}
        return Event(
            str(fields["kind"]),
            int(fields["step"]),
            float(fields["epoch"]),
            values,
            str(fields["message"]),
        )
    except (ValueError, TypeError, KeyError, AttributeError):
        return None
