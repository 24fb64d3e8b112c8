"""A run's folder: making, recognising, naming and deleting it."""

import contextlib
import glob
import itertools
import json
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import Self

from workbench.base.files import (
    PARTIAL_SUFFIX,
    PathLike,
    move,
    remove,
    stamp_of,
    sync_folder,
    write_atomically,
    writing_atomically,
)
from workbench.formats.damage import blaming
from workbench.gluon.opaque import OpaqueBlock
from workbench.graph.compose import load_json
from workbench.graph.serialize import unknown_operators
from workbench.graph.symbol import Symbol
from workbench.runs.errors import FolderGone, MissingDefinition, RunError
from workbench.runs.state.manifest import Manifest, WatchManifest, read_manifest
from workbench.runs.storage.checkpoints import CheckpointStore, delete_checkpoints
from workbench.runs.storage.events import EventLog
from workbench.runs.storage.lock import LOCK, WriterLock

DEFAULT_ROOT = "runs"
MANIFEST, GRAPH, NAME, LOG = "run.json", "graph.json", "name.json", "events.jsonl"
HISTORY, CHECKPOINTS, PICTURES = "history.jsonl", "checkpoints", "pictures"
SWEEP = "sweep.json"  # in the folder that holds a sweep's trials

# The manifest's name while a run is being made or deleted, which one rename thus decides.
_UNFINISHED = f"{MANIFEST}.unfinished"

_writers: "weakref.WeakValueDictionary[Path, Folder]" = weakref.WeakValueDictionary()


class Folder:
    """The folder of the run, or of the watched loop, that was at `path` when this was made. Should
    that go, or another take its place, whatever would read or write there raises `FolderGone`."""

    def __init__(self, path: PathLike, manifest_name: str = MANIFEST) -> None:
        self.path = Path(path).expanduser().resolve()
        self._manifest_path = self.path / manifest_name
        if not self._manifest_path.is_file():
            raise FileNotFoundError(f"{self.path} is not a run folder: it has no {MANIFEST}")
        self.manifest = read_manifest(self._manifest_path)
        self.log = EventLog(self.path / LOG, self.check)
        self.checkpoints = CheckpointStore(
            self.path / CHECKPOINTS, self.path / HISTORY, self.manifest, self.check
        )
        self._lock = WriterLock(self.path)
        self._known_stamp: tuple[int, ...] = ()
        self._name = self.path.name

    @classmethod
    @contextlib.contextmanager
    def creating(
        cls, path: PathLike | None, manifest: bytes, root: PathLike = DEFAULT_ROOT
    ) -> Iterator[Self]:
        """Claim `path`, or a fresh folder under `root`, for the block to fill as its writer. It
        becomes a run only once the block has ended well."""
        is_new = path is None or not Path(path).expanduser().exists()
        place = Path(fresh_folder(Path(root)) if path is None else path).expanduser().resolve()
        _check_vacant(place)
        place.mkdir(parents=True, exist_ok=True)
        if (earlier := _writers.get(place)) and not earlier.is_there:
            earlier.unlock()  # on Windows, deleting a paused run's folder leaves its lock
        (lock := WriterLock(place)).acquire()
        try:
            _check_vacant(place)  # another process may have been quicker
            _clear(place)
            try:
                write_atomically(place / _UNFINISHED, manifest)
                folder = cls(place, _UNFINISHED)
                folder._lock = lock
                yield folder
                folder._rename_manifest(MANIFEST)
            except BaseException:
                with contextlib.suppress(OSError):
                    if lock.is_held and not (place / MANIFEST).exists():
                        _vacate(place, lock, is_new)
                raise
        finally:
            lock.release()

    @property
    def is_there(self) -> bool:
        """Whether `run.json` still has this run's id. It is read again only if it has changed."""
        try:
            file = self._manifest_path.stat()
            stamp = file.st_ino, file.st_size, file.st_mtime_ns, file.st_ctime_ns
            if stamp != self._known_stamp:
                if json.loads(self._manifest_path.read_bytes())["id"] != self.manifest.id:
                    return False
                self._known_stamp = stamp
        except (OSError, ValueError, KeyError, TypeError):
            return False
        return True

    def check(self) -> None:
        if not self.is_there:
            raise FolderGone.at(self.path, is_taken=(self.path / MANIFEST).exists())

    @property
    def name(self) -> str:
        """The one that it was given, or else the folder's. It outlasts the folder."""
        name = _name_at(self.path)
        if self.is_there:
            self._name = name
        return self._name

    @property
    def root(self) -> Path:
        """The folder of runs that it belongs to. A trial's is that of its sweep."""
        holder = self.path.parent
        return holder.parent if (holder / SWEEP).is_file() else holder

    def rename(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f"A run's name must be text, not {name!r}")
        self.check()
        with writing_atomically(self.path / NAME) as file:
            file.write(json.dumps({"version": 1, "name": _one_line(name)}).encode())
            self.check()
        self._name = _one_line(name) or self.path.name

    def delete(self) -> None:
        """For the writer. Files that others put into the folder stay."""
        _writers.pop(self.path, None)  # it needs its lock until the last file has gone
        self._rename_manifest(_UNFINISHED)
        _vacate(self.path, self._lock, with_folder=True)

    @property
    def is_mine(self) -> bool:
        """Whether this object is the one writer."""
        return self._lock.is_held and self.is_there

    def stamp(self) -> object:
        """It differs once anyone has written a checkpoint or an event."""
        return [stamp_of(self.path / name) for name in (LOG, HISTORY, CHECKPOINTS)]

    def lock(self, seen: object = None) -> bool:
        """Become the one writer. Returns whether the `stamp` is no longer the one `seen`."""
        try:
            self.check()
            self._lock.acquire()
            self.check()  # there may have been a wait
        except BaseException:
            self.unlock()
            raise
        _writers[self.path] = self
        if seen == self.stamp():
            return False
        for leftover in self.path.rglob(f".*{PARTIAL_SUFFIX}"):
            with contextlib.suppress(OSError):
                leftover.unlink()
        return True

    def unlock(self) -> None:
        self._lock.release()

    def has_other_writer(self) -> bool:
        return self.is_there and self._lock.is_held_elsewhere  # looking would make the folder

    def move_aside(self) -> Path:
        """For the writer: make way for another, by moving from NAME to the next free NAME-001."""
        self.check()
        place = fresh_folder(self.path.parent, self.path.name)
        place.rmdir()
        self.unlock()  # Windows moves no folder with an open file
        move(self.path, place)
        sync_folder(place.parent)
        return place

    def _rename_manifest(self, name: str) -> None:
        self.check()
        move(self._manifest_path, self.path / name)
        self._manifest_path = self.path / MANIFEST
        sync_folder(self.path)


class RunFolder(Folder):
    """That of a `Run`, which also holds its network."""

    manifest: Manifest

    def __init__(self, path: PathLike, manifest_name: str = MANIFEST) -> None:
        super().__init__(path, manifest_name)
        if isinstance(self.manifest, WatchManifest):
            raise RunError(
                f"{self.path} is the record of a loop that wb.watch watched, and holds no network. "
                "Read it with wb.Watch.open(dir), or put its values back into your own network "
                "with wb.watch(net, dir=dir).load()."
            )
        self._graph: bytes | None = None

    def write_symbol(self, symbol: Symbol) -> None:
        write_atomically(self.path / GRAPH, symbol.tojson().encode())

    def read_graph(self) -> bytes:
        """It is kept, for the run may outlast its folder."""
        if self._graph is None:
            self.check()
            self._graph = (self.path / GRAPH).read_bytes()
        return self._graph

    def read_symbol(self) -> Symbol:
        """Raises `MissingDefinition` if the graph uses something from a notebook."""
        unknown = {}
        with contextlib.suppress(ValueError):  # loading says what is wrong
            unknown = unknown_operators(self.read_graph())
        if block := unknown.get(OpaqueBlock.op_name):
            raise MissingDefinition(
                f"This run's network is the block {block}, whose code is not stored. Define it "
                f"again, and pass it: Run.open(dir, model={block}(...))"
            )
        if unknown:
            raise MissingDefinition(
                f"This run's network uses the operator {min(unknown)}, which is not registered "
                "here. Run the code that registers it, and try again."
            )
        with blaming(self.path / GRAPH):
            return load_json(self.read_graph().decode("utf-8-sig"))


def fresh_folder(root: Path, stem: str = "run") -> Path:
    """Make the next of run-001, run-002 and so on. Only one caller can win each name."""
    root.mkdir(parents=True, exist_ok=True)
    numbers = (path.name.removeprefix(f"{stem}-") for path in root.glob(f"{glob.escape(stem)}-*"))
    candidates = itertools.count(max((int(n) for n in numbers if n.isdecimal()), default=0) + 1)
    taken = _names_in(root)
    while True:
        folder = root / f"{stem}-{next(candidates):03d}"
        with contextlib.suppress(FileExistsError):
            if folder.name not in taken:
                folder.mkdir()
                return folder


def _name_at(path: Path) -> str:
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
        if name := _one_line(str(json.loads((path / NAME).read_bytes())["name"] or "")):
            return name
    return path.name


def _names_in(root: Path) -> dict[str, Path]:
    """The folders of the runs in `root`, by the runs' names."""
    return {_name_at(file.parent): file.parent for file in root.glob(f"*/{MANIFEST}")}


def _check_vacant(path: Path) -> None:
    names = {entry.name for entry in path.iterdir()} if path.exists() else set()
    if MANIFEST in names:
        raise FileExistsError(
            f"{path} already holds a run. Continue it with Run.open, or pick another dir."
        )
    # What is left of a creation or a deletion that was cut short.
    if _UNFINISHED in names:
        names -= {_UNFINISHED, GRAPH, NAME, LOG, HISTORY, CHECKPOINTS, PICTURES}
    if LOCK in names:
        names = {n for n in names if n not in (LOCK, GRAPH) and not n.endswith(PARTIAL_SUFFIX)}
    if names:
        raise FileExistsError(
            f"{path} is not empty, and holds no run for Run.open; choose another dir"
        )


def _clear(path: Path) -> None:
    """Remove the files of a run that is unfinished. The one that says so goes last."""
    delete_checkpoints(path / CHECKPOINTS)
    own = (path / name for name in (GRAPH, NAME, LOG, HISTORY))
    patterns = f".*{PARTIAL_SUFFIX}", f"{PICTURES}/.*{PARTIAL_SUFFIX}", f"{PICTURES}/*.png"
    for file in (*(file for pattern in patterns for file in path.glob(pattern)), *own):
        if not file.is_dir():
            remove(file)
    with contextlib.suppress(OSError):
        (path / PICTURES).rmdir()
    remove(path / _UNFINISHED)


def _vacate(path: Path, lock: WriterLock, with_folder: bool) -> None:
    _clear(path)
    lock.release()
    with contextlib.suppress(OSError):
        remove(path / LOCK)
        if with_folder:
            path.rmdir()


def _one_line(text: str) -> str:
    return " ".join(text.split()).encode(errors="replace").decode()
