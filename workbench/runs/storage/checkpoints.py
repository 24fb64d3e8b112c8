"""Checkpoint files: writing, listing, verifying, and keeping within a budget."""

import contextlib
import json
import math
import os
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any, Literal

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from workbench.base.files import (
    PARTIAL_SUFFIX,
    move,
    remove,
    stamp_of,
    write_atomically,
    writing_atomically,
)
from workbench.base.notes import warn
from workbench.formats.tensors import tensor_file_pieces
from workbench.runs.errors import RunError
from workbench.runs.state.manifest import Manifest, WatchManifest
from workbench.runs.state.progress import Position, scored_split
from workbench.runs.state.sample_scores import SampleScores
from workbench.runs.storage.events import Event, decode_event, encode_event
from workbench.runs.storage.history import HistoryFile, Key, stand_in

FORMAT_VERSION = 2

Saved = tuple[dict[str, np.ndarray], Position]

_RANKED_BY = {"iou": 1, "perplexity": -1, "accuracy": 1}  # with the sign that makes more better
_DAMAGE = SafetensorError, ValueError, KeyError, TypeError
_NEVER_PRUNED = "saved", "recalibrated"
_METRIC, _SAMPLES = "metric:", "samples:scores"
_LISTS = "history", "acts"  # a checkpoint has only their lengths and their last entries


@dataclass(frozen=True)
class Checkpoint:
    """One saved state of a run.

    Args:
        path: Its file.
        step: How many batches had been trained on.
        epoch: The same in epochs, which may be a fraction.
        reason: "start", "epoch", "timer", "pause", "stop", "saved", "change" or "recalibrated".
        metrics: The epoch's row of `history`, or within an epoch the training metrics so far.
        nbytes: The size of its file.
    """

    path: Path
    step: int
    epoch: float
    reason: str
    metrics: Mapping[str, float]
    nbytes: int
    _run_id: str | None = field(default=None, repr=False, kw_only=True)
    _ranks_by_loss: bool = field(default=False, repr=False, kw_only=True)
    # What is logged next. It is kept here too, in case the process dies before that.
    _events: tuple[Event, ...] = field(default=(), repr=False, compare=False, kw_only=True)


Moment = Checkpoint | int | Literal["best", "last"]
"""A checkpoint, the end of an epoch by its number, the best epoch, or the latest state."""


class DamagedCheckpoint(RunError):
    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"The checkpoint {path} is damaged ({cause})")


class CheckpointStore:
    """A run's checkpoints. A file, once written, never changes. `check` raises if the folder is
    no longer that run's; it comes after a read, and before a write."""

    def __init__(
        self,
        folder: Path,
        history: Path,
        manifest: Manifest | WatchManifest,
        check: Callable[[], None],
    ) -> None:
        self._folder, self._check = folder, check
        keeps_best = isinstance(manifest, Manifest) and manifest.config.keep_best
        self._of_run: dict[str, Any] = {"_run_id": manifest.id, "_ranks_by_loss": keeps_best}
        self._history = HistoryFile(history, check)
        self._nbytes, self._counted_at = 0, (-1, -1)  # so that no write has to list the folder
        self._described: dict[str, Checkpoint] = {}

    def files(self) -> list[Path]:
        """Oldest first, damaged ones included."""
        return [self._folder / name for name in self._names()]

    def listed(self) -> list[Checkpoint]:
        """Oldest first, without those whose header is unreadable."""
        found = []
        for name in self._names():
            if checkpoint := self._described.get(name) or self._describe_if_intact(name):
                found.append(checkpoint)
        return found

    def newest(self) -> Checkpoint | None:
        """The last of `listed`, without reading the others."""
        return next(filter(None, map(self._describe_if_intact, self._names()[::-1])), None)

    def stored_rows(self) -> dict[int, dict[str, Any]]:
        """The intact rows of the history, by their index."""
        return {i: row for (name, i), row in self._history.read().items() if name == "history"}

    def write(
        self,
        arrays: Mapping[str, np.ndarray],
        position: Position,
        epoch: float,
        reason: str,
        events: Sequence[Event] = (),
    ) -> Checkpoint:
        path = self._folder / file_name(position, reason)
        if path.exists():
            try:
                self.read(path)
                return self._describe(path)  # the same step of the same run: the same state
            except DamagedCheckpoint:
                self.set_aside(path)
        place = dict(vars(position))
        arrays = {**arrays, **{_METRIC + key: a for key, a in place.pop("total_arrays").items()}}
        if sample_scores := place.pop("sample_scores"):
            arrays[_SAMPLES] = sample_scores.sums
        lists = {name: place[name] for name in _LISTS}
        place |= {name: {"count": len(own), "last": own[-1:]} for name, own in lists.items()}
        lines = [encode_event(event).decode() for event in events]
        record = json.dumps({"epoch": epoch, "reason": reason, "position": place, "events": lines})
        metadata = {"version": str(FORMAT_VERSION), "run": record, "crc32": _crc(record, arrays)}
        self._check()
        self._history.extend(lists)
        self._folder.mkdir(exist_ok=True)
        nbytes = self._total_bytes()
        with writing_atomically(path) as file:
            file.writelines(tensor_file_pieces(arrays, metadata))
            self._check()  # if the folder is replaced after this, the file goes with it
        checkpoint = self._describe(path)
        self._nbytes, self._counted_at = nbytes + checkpoint.nbytes, stamp_of(self._folder)
        return checkpoint

    def read(self, path: Path) -> Saved:
        try:
            metadata = _metadata(path)
            arrays = safetensors.numpy.load(path.read_bytes())
            if _crc(metadata["run"], arrays) != metadata["crc32"]:
                raise ValueError("its checksum does not match")
            totals = {
                k.removeprefix(_METRIC): arrays.pop(k)
                for k in list(arrays)
                if k.startswith(_METRIC)
            }
            position = self._position(path, metadata, totals)
            if _SAMPLES in arrays:
                position.sample_scores = SampleScores(arrays.pop(_SAMPLES).copy())
            return arrays, position
        except _DAMAGE as error:
            raise DamagedCheckpoint(path, error) from None
        finally:
            self._check()

    def newest_intact(self) -> tuple[Saved | None, list[Path]]:
        """The newest state that can be read, if any was saved, and the damaged files after it."""
        damaged: dict[Path, DamagedCheckpoint] = {}
        while candidates := [path for path in self.files() if path not in damaged]:
            try:
                arrays, position = self.read(candidates[-1])
            except DamagedCheckpoint as damage:
                damaged[candidates[-1]] = damage
            except FileNotFoundError as error:  # harmless if the writer has just pruned it
                if candidates[-1] in self.files():
                    damaged[candidates[-1]] = DamagedCheckpoint(candidates[-1], error)
            else:
                for problem in damaged.values():
                    warn(f"{problem}; using the one at step {position.step}")
                return (arrays, position), list(damaged)
        if damaged:
            raise RunError(f"{next(iter(damaged.values()))}, and no earlier one is intact")
        return None, []

    def set_aside(self, path: Path) -> None:
        """Keep a damaged file, under a name that no longer counts as a checkpoint."""
        self._check()
        with contextlib.suppress(FileNotFoundError):
            move(path, path.with_suffix(".damaged"))

    def share_start(self, other: "CheckpointStore") -> None:
        """Give `other` the checkpoint that holds the starting values."""
        for start in (checkpoint.path for checkpoint in self.listed() if is_start(checkpoint)):
            if not (copy := other._folder / start.name).exists():
                try:
                    copy.hardlink_to(start)
                except OSError:
                    write_atomically(copy, start.read_bytes())

    def prune(self, budget: int, keep_start: bool) -> None:
        """Delete old checkpoints, mid-epoch ones first, until the rest fit `budget` bytes."""
        if self._total_bytes() <= budget:
            return
        checkpoints, self._counted_at = self.listed(), (-1, -1)
        excess = sum(checkpoint.nbytes for checkpoint in checkpoints) - budget
        kept = [checkpoints[-1], best_of(checkpoints)]
        kept += [checkpoint for checkpoint in checkpoints if keep_start and is_start(checkpoint)]
        for checkpoint in sorted(checkpoints, key=lambda c: c.reason == "epoch"):
            if excess > 0 and checkpoint.reason not in _NEVER_PRUNED and checkpoint not in kept:
                self._check()
                with contextlib.suppress(OSError):  # Windows refuses while a reader has it open
                    checkpoint.path.unlink()
                    self._described.pop(checkpoint.path.name, None)
                    excess -= checkpoint.nbytes

    def _total_bytes(self) -> int:
        if (stamp := stamp_of(self._folder)) != self._counted_at:
            self._nbytes = sum(checkpoint.nbytes for checkpoint in self.listed())
            self._counted_at = stamp
        return self._nbytes

    def _position(self, path: Path, metadata: Mapping[str, str], totals: Any) -> Position:
        place = json.loads(metadata["run"])["position"]
        if isinstance(place["history"], list):  # version 1; the next write moves the lists out
            position = Position(**place, total_arrays=totals)
            for act in position.acts:
                position.merge(act.get("set", {}))
            return position
        keys = {name: [(name, i) for i in range(place[name]["count"])] for name in _LISTS}
        needed = [key for own in keys.values() for key in own]
        entries = self._history.read() | _entries_in(place)
        if not all(key in entries for key in needed):
            entries = self._entries_before(path) | entries
        if lost := [key for key in needed if key not in entries]:
            warn(
                f"{self._history.path} is damaged, and lacks {len(lost):,} earlier epochs or "
                "changes. The parameters and the settings are intact"
            )
            entries |= {key: stand_in(key, place[key[0]]["last"][0]) for key in lost}
        lists = {name: [entries[key] for key in own] for name, own in keys.items()}
        return Position(**place | lists, total_arrays=totals)

    def _entries_before(self, path: Path) -> dict[Key, Any]:
        """What the earlier checkpoints hold, to mend a damaged history with."""
        entries: dict[Key, Any] = {}
        for earlier in (file for file in self.files() if file < path):
            with contextlib.suppress(DamagedCheckpoint, OSError, *_DAMAGE):
                entries |= _entries_in(json.loads(_metadata(earlier)["run"])["position"])
        return entries

    def _names(self) -> list[str]:
        names = _names_in(self._folder)
        self._check()
        return names

    def _describe_if_intact(self, name: str) -> Checkpoint | None:
        with contextlib.suppress(DamagedCheckpoint, OSError):  # the writer may be pruning
            return self._describe(self._folder / name)
        return None

    def _describe(self, path: Path) -> Checkpoint:
        nbytes = path.stat().st_size
        try:
            run = json.loads(_metadata(path)["run"])
            facts = run["position"]["step"], run["epoch"], run["reason"]
            scores = MappingProxyType(run["position"]["scores"])
            events = tuple(filter(None, map(decode_event, run.get("events", ()))))
            checkpoint = Checkpoint(path, *facts, scores, nbytes, _events=events, **self._of_run)
        except _DAMAGE as error:
            raise DamagedCheckpoint(path, error) from None
        self._check()
        self._described[path.name] = checkpoint
        return checkpoint


def file_name(position: Position, reason: str) -> str:
    """It sorts by time: a state saved during validation precedes its epoch's end."""
    count = position.revision  # its letter sorts after any reason
    revision = "" if not count else f"v{count:04d}-" if count < 10_000 else f"w{count:010d}-"
    return f"{position.step:010d}-epoch-{len(position.history):04d}-{revision}{reason}.safetensors"


def delete_checkpoints(folder: Path) -> None:
    """With the folder, unless it has other files."""
    leftovers = *folder.glob("[0-9]*.damaged"), *folder.glob(f".*{PARTIAL_SUFFIX}")
    for path in (*(folder / name for name in _names_in(folder)), *leftovers):
        remove(path)
    with contextlib.suppress(OSError):
        folder.rmdir()


def is_start(checkpoint: Checkpoint) -> bool:
    return checkpoint.reason == "start"


def best_of(checkpoints: list[Checkpoint]) -> Checkpoint | None:
    """The epoch with the best of the first of `_RANKED_BY` that it has, and then the lowest loss.
    A run with `keep_best` goes by the loss alone, which chance sways less. An epoch that was
    recalibrated counts as it was afterwards. One with none of those scores, as a watched loop may
    have, does not count."""

    def rank(checkpoint: Checkpoint) -> tuple[bool, float, float]:
        split = scored_split(checkpoint.metrics)
        scores = {name: s for name, s in checkpoint.metrics.items() if math.isfinite(s)}
        ranked_by = {} if checkpoint._ranks_by_loss else _RANKED_BY
        names = ((f"{split}_{name}", sign) for name, sign in ranked_by.items())
        score = next((sign * scores[name] for name, sign in names if name in scores), -math.inf)
        return split == "val", score, -scores.get(f"{split}_loss", math.inf)

    epochs: dict[int, Checkpoint] = {}
    for checkpoint in (c for c in checkpoints if "epoch" in c.metrics):
        if int(checkpoint.epoch) not in epochs or checkpoint.reason == "recalibrated":
            epochs[int(checkpoint.epoch)] = checkpoint
    scored = (c for c in epochs.values() if max(rank(c)[1:]) > -math.inf)
    return max(scored, key=rank, default=None)


def find(checkpoints: list[Checkpoint], at: Moment | None) -> Checkpoint:
    """The checkpoint that `at` names; None is the newest."""
    if not checkpoints:
        raise ValueError("This run has no checkpoint yet; start it, or call save()")
    epochs = {int(c.epoch): c for c in checkpoints[::-1] if "epoch" in c.metrics or c.step == 0}
    if isinstance(at, Checkpoint):
        if at._run_id not in (None, checkpoints[0]._run_id):
            raise ValueError(f"This run has no checkpoint at {at.path}: that is another run's")
        found = next((c for c in checkpoints if c.path == at.path), None)
    elif at is None or at == "last":
        found = checkpoints[-1]
    else:
        found = best_of(checkpoints) if at == "best" else epochs.get(at)
    if found is None:
        wanted = at.path if isinstance(at, Checkpoint) else at
        raise ValueError(
            f"This run has no checkpoint at {wanted}; its epochs with one: {sorted(epochs)}"
        )
    return found


def _entries_in(place: Mapping[str, Any]) -> dict[Key, Any]:
    """Those that a stored position holds itself: the last of each list, or in version 1 all."""
    entries: dict[Key, Any] = {}
    for name in _LISTS:
        own = place[name]
        count, last = (len(own), own) if isinstance(own, list) else (own["count"], own["last"])
        entries |= {(name, i): entry for i, entry in enumerate(last, count - len(last))}
    return entries


def _names_in(folder: Path) -> list[str]:
    try:
        names = os.listdir(folder)  # noqa: PTH208 (asked often, and paths are slow)
    except (FileNotFoundError, NotADirectoryError):
        return []
    return sorted(n for n in names if n[0].isdecimal() and n.endswith(".safetensors"))


def _metadata(path: Path) -> dict[str, Any]:
    try:
        with safe_open(path, "np") as file:
            metadata = dict(file.metadata())
        if (version := int(metadata["version"])) < 1:
            raise ValueError(f"there is no format version {version}")
    except _DAMAGE as error:
        raise DamagedCheckpoint(path, error) from None
    if version > FORMAT_VERSION:
        raise RunError(f"{path} has format version {version}; upgrade the workbench to read it")
    return metadata


def _crc(record: str, arrays: Mapping[str, np.ndarray]) -> str:
    crc = zlib.crc32(record.encode())
    for name, array in sorted(arrays.items()):
        crc = zlib.crc32(
            array.data, zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), crc)
        )
    return str(crc)
