"""A run's folder: claiming, naming and deleting it, and the lock that admits one writer."""

import contextlib
import itertools
import json
from pathlib import Path

from workbench.base.files import PARTIAL_SUFFIX, PathLike, write_atomically
from workbench.gluon.opaque import OpaqueBlock
from workbench.graph.compose import load
from workbench.graph.serialize import unknown_operators
from workbench.graph.symbol import Symbol
from workbench.runs.checkpoints import CheckpointStore, Saved
from workbench.runs.errors import MissingDefinition, RunError
from workbench.runs.events import EventLog
from workbench.runs.manifest import Manifest

DEFAULT_ROOT = "runs"
MANIFEST, GRAPH, _NAME, _LOCK = "run.json", "graph.json", "name.json", "writer.lock"
_LOG, CHECKPOINTS = "events.jsonl", "checkpoints"
OWN_FILES = MANIFEST, GRAPH, _NAME, _LOG

_LOCK_PATIENCE_SECONDS = 0.5  # outlasts another process that only looks at the lock


class RunFolder:
    def __init__(self, path: PathLike) -> None:
        from filelock import FileLock  # late, because it imports asyncio

        self.path = Path(path).expanduser().resolve()
        self.log = EventLog(self.path / _LOG)
        self.checkpoints = CheckpointStore(self.path / CHECKPOINTS)
        self._lock = FileLock(self.path / _LOCK, thread_local=False)

    @classmethod
    def create(
        cls,
        path: PathLike | None,
        manifest: Manifest,
        symbol: Symbol,
        first: Saved | None,
        reason: str = "start",
    ) -> "RunFolder":
        """Claim `path`, or a fresh folder under ./runs, for a new run. `first` is the state that
        it starts from, unless that follows from its seed."""
        folder = cls(fresh_folder(Path(DEFAULT_ROOT)) if path is None else path)
        folder.check_vacant()
        folder.path.mkdir(parents=True, exist_ok=True)
        folder.lock()
        try:
            folder.check_vacant()  # another process may have been quicker
            write_atomically(folder.path / GRAPH, symbol.tojson().encode())
            if first is not None:
                folder.checkpoints.write(*first, first[1].step / manifest.steps_per_epoch, reason)
            write_atomically(folder.path / MANIFEST, manifest.encode())  # this makes it a run
        finally:
            folder.unlock()
        return folder

    @property
    def name(self) -> str:
        """The one that it was given, or else the folder's."""
        with contextlib.suppress(OSError, ValueError, KeyError, TypeError):
            return str(json.loads((self.path / _NAME).read_bytes())["name"] or self.path.name)
        return self.path.name

    def rename(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f"A run's name must be text, not {name!r}")
        document = {"version": 1, "name": " ".join(name.split())}
        write_atomically(self.path / _NAME, json.dumps(document).encode())

    def delete(self) -> None:
        """For the writer. Files that others put into the folder stay."""
        for name in OWN_FILES:  # without the first, it is no run any more
            (self.path / name).unlink(missing_ok=True)
        self.checkpoints.delete()
        self.unlock()
        with contextlib.suppress(OSError):
            (self.path / _LOCK).unlink(missing_ok=True)
            self.path.rmdir()

    def read_manifest(self) -> Manifest:
        if not (self.path / MANIFEST).is_file():
            raise FileNotFoundError(f"{self.path} is not a run folder: it has no {MANIFEST}")
        return Manifest.read(self.path / MANIFEST)

    def holds(self, manifest: Manifest) -> bool:
        """Whether that run is still the one here."""
        return (self.path / MANIFEST).is_file() and self.read_manifest().id == manifest.id

    def read_symbol(self) -> Symbol:
        """Raises `MissingDefinition` if the graph uses something from a notebook."""
        unknown = {}
        with contextlib.suppress(ValueError):  # loading says what is wrong
            unknown = unknown_operators((self.path / GRAPH).read_bytes())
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
        return load(self.path / GRAPH)

    @property
    def is_mine(self) -> bool:
        return self._lock.is_locked

    def lock(self) -> None:
        """Become the one writer. The system frees the lock if this process dies."""
        if not self.path.is_dir():
            raise self.gone()
        try:
            self._lock.acquire(timeout=_LOCK_PATIENCE_SECONDS)
        except TimeoutError:
            raise RunError(
                f"{self.path} is locked: another writer, in this process or another, has this "
                "run running or paused. Stop it there first, or fork it."
            ) from None
        for leftover in self.path.rglob(f".*{PARTIAL_SUFFIX}"):
            with contextlib.suppress(OSError):
                leftover.unlink()

    def gone(self) -> RunError:
        return RunError(f"The run in {self.path} no longer exists. If it was moved, open it there.")

    def unlock(self) -> None:
        self._lock.release(force=True)

    def has_other_writer(self) -> bool:
        if self.is_mine or not (self.path / MANIFEST).exists():  # looking would make the folder
            return False
        try:
            with self._lock.acquire(blocking=False):
                return False
        except TimeoutError:
            return True
        except OSError:  # a read-only folder
            return False

    def check_vacant(self) -> None:
        if (self.path / MANIFEST).exists():
            raise FileExistsError(
                f"{self.path} already holds a run. Continue it with Run.open, or pick another dir."
            )
        names = {entry.name for entry in self.path.iterdir()} if self.path.exists() else set()
        if _LOCK in names:  # a creation that was cut short leaves these
            names = {n for n in names if n not in (_LOCK, GRAPH) and not n.endswith(PARTIAL_SUFFIX)}
        if names:
            raise FileExistsError(
                f"{self.path} is not empty, and holds no run for Run.open; choose another dir"
            )


def fresh_folder(root: Path, stem: str = "run") -> Path:
    """Make the next of run-001, run-002 and so on. Only one caller can win each name."""
    root.mkdir(parents=True, exist_ok=True)
    numbers = (path.name.removeprefix(f"{stem}-") for path in root.glob(f"{stem}-*"))
    candidates = itertools.count(max((int(n) for n in numbers if n.isdecimal()), default=0) + 1)
    while True:
        folder = root / f"{stem}-{next(candidates):03d}"
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            return folder
