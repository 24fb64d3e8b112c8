"""What a run tells its subscribers, and the log that keeps it."""

import json
import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any

from workbench.base.files import append_lines, size_of

POINTS = "progress", "probe", "epoch"
"""The kinds of event whose values are all numbers."""


@dataclass(frozen=True)
class Event:
    """Something that happened after `step` batches, `epoch` epochs (a fraction), or `seconds`
    of training.

    | kind            | values                                                         |
    |-----------------|----------------------------------------------------------------|
    | "state"         | state; `message` tells why it failed or stopped early          |
    | "progress"      | train_ metrics since the last such event, samples_per_sec, lr  |
    | "probe"         | val_ metrics on a sample of the validation split, mid-epoch    |
    | "epoch"         | the new row of `history`                                       |
    | "checkpoint"    | file, reason                                                   |
    | "change"        | the settings that changed                                      |
    | "recalibration" | method, the new val_ metrics, and any epoch whose row got them |
    | "compiling"     | none; the next progress will take a while                      |
    | "picture"       | name, of a picture that a watched loop has renewed             |
    | "waiting"       | none; not logged. A paused watched loop sends five a second    |
    | "step"          | none; it is not logged, and only for `subscribe(every=...)`    |

    Later versions may add kinds and values.
    """

    kind: str
    step: int
    epoch: float
    values: Mapping[str, Any] = field(default_factory=dict)
    message: str = ""
    seconds: float = 0.0

    def __post_init__(self) -> None:
        values = {k: tuple(v) if isinstance(v, list) else v for k, v in self.values.items()}
        object.__setattr__(self, "values", MappingProxyType(values))


def rescored(event: Event) -> dict[str, float]:
    """The scores with which `event` replaces those of the epoch that ended at its step, if any."""
    if event.kind != "recalibration" or "epoch" not in event.values:
        return {}
    return {k: v for k, v in event.values.items() if k.startswith("val_") and type(v) is float}


class EventLog:
    """`events.jsonl`: one event a line, only ever appended to. `check` raises if the file that
    has just been opened may be another run's."""

    def __init__(self, path: Path, check: Callable[[], None] = lambda: None) -> None:
        self._path, self._check = path, check
        self._known_size = 0

    @property
    def growth(self) -> int:
        """By how many bytes others have changed its size since this object read or wrote it."""
        try:
            size = self._path.stat().st_size
        except FileNotFoundError:
            size = self._known_size
        self._check()
        return size - self._known_size

    def rewind(self) -> None:
        self._known_size = 0

    def read_more(self, *kinds: str) -> list[Event]:
        """The intact events that this object has neither read nor written, or those of the given
        kinds. A torn line is passed over, and an unfinished one left for next time."""
        try:
            with self._path.open("rb") as file:
                file.seek(self._known_size)
                content = file.read()
        except FileNotFoundError:
            content = b""
        self._check()
        lines = content.split(b"\n")
        if not decode_event(lines[-1]):
            content = content.removesuffix(lines.pop())
        self._known_size += len(content)
        if kinds:  # a search is far quicker than parsing
            lines = list(filter(re.compile("|".join(kinds).encode()).search, lines))
        return [e for e in map(decode_event, lines) if e and (not kinds or e.kind in kinds)]

    def append(self, *events: Event) -> None:
        try:
            append_lines(self._path, b"".join(map(encode_event, events)), self._check)
        finally:  # part of it may have been written
            self._known_size = size_of(self._path)


def encode_event(event: Event) -> bytes:
    values = {
        name: None if isinstance(value, float) and not math.isfinite(value) else value
        for name, value in event.values.items()
    }
    return json.dumps(vars(event) | {"values": values}).encode() + b"\n"


def decode_event(line: bytes | str) -> Event | None:
    try:
        fields = json.loads(line)
        null = None if fields["kind"] == "change" else math.nan
        values = {k: null if v is None else v for k, v in fields["values"].items()}
        if fields["kind"] in POINTS and not all(type(v) in (int, float) for v in values.values()):
            return None
        return Event(
            str(fields["kind"]),
            int(fields["step"]),
            float(fields["epoch"]),
            values,
            str(fields["message"]),
            float(fields["seconds"]),
        )
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError):
        return None
