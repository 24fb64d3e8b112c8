"""A sweep's folder: `sweep.json`, a run folder for each trial, and one writer's lock."""

import contextlib
import json
import math
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from workbench.base.files import PARTIAL_SUFFIX, PathLike, writing_atomically
from workbench.base.settings import check_range, from_json
from workbench.formats import documents
from workbench.runs.errors import RunError
from workbench.runs.state.manifest import new_id
from workbench.runs.storage.folder import DEFAULT_ROOT, SWEEP
from workbench.sweeps.plan import Plan
from workbench.sweeps.trial import Record

FORMAT_VERSION = 2

_LOCK = "sweep.lock"


class Contents(NamedTuple):
    plan: Plan
    total: int
    records: Sequence[Record]


class SweepFolder:
    """That of the sweep which it first reads or begins. It never touches another at its path."""

    def __init__(self, path: PathLike) -> None:
        from filelock import FileLock  # late, because it imports asyncio

        self.path = Path(path).expanduser().resolve()
        self._lock = FileLock(self.path / _LOCK, thread_local=False)
        self._is_known = False
        self._id: str | None = None  # the first release gave none
        self._checked: bytes | None = None  # the file as it last passed `check`

    def of_trial(self, number: int) -> Path:
        return self.path / f"trial-{number:03d}"

    def claim(self, plan: Plan, total: int) -> None:
        """Begin a sweep here, unless the same one is here already."""
        self.path.mkdir(parents=True, exist_ok=True)
        if (self.path / SWEEP).exists():
            if name := self.read().plan.difference(plan):
                raise FileExistsError(
                    f"{self.path} holds a sweep whose {name} differs. Choose another dir, or look "
                    "at that one with Sweep.open."
                )
        elif any(p.name != _LOCK and p.suffix != PARTIAL_SUFFIX for p in self.path.iterdir()):
            raise FileExistsError(
                f"{self.path} is not empty, and holds no sweep; choose another dir"
            )
        else:
            self._id = new_id()
            self.write(Contents(plan, total, []))
            self._is_known = True

    def check(self) -> None:
        """Raise if the sweep is no longer there."""
        if not self._is_known:
            return
        with contextlib.suppress(FileNotFoundError, NotADirectoryError, ValueError, AttributeError):
            content = (self.path / SWEEP).read_bytes()
            if content == self._checked or json.loads(content).get("id") == self._id:
                self._checked = content
                return
        successor = ", and another has taken its place" * (self.path / SWEEP).exists()
        raise RunError(
            f"The sweep in {self.path} no longer exists{successor}. If it was moved, open it there."
        )

    def lock(self) -> None:
        self.check()
        try:
            self._lock.acquire(blocking=False)
        except TimeoutError:
            raise RunError(f"{self.path} is locked: that sweep is running elsewhere") from None

    def unlock(self) -> None:
        self._lock.release(force=True)

    def write(self, contents: Contents) -> None:
        plan, total, records = contents
        document = {"version": FORMAT_VERSION, "id": self._id, "plan": asdict(plan), "total": total}
        trials = [_as_json(record) for record in records]
        self.check()
        with writing_atomically(self.path / SWEEP) as file:
            file.write(json.dumps(document | {"trials": trials}, indent=1).encode())
            self.check()

    def read(self) -> Contents:
        """Trials that were running count as stopped."""
        self.check()
        if not (path := self.path / SWEEP).is_file():
            raise FileNotFoundError(f"{self.path} is not a sweep's folder: it has no {SWEEP}")
        try:
            documents.check_version(document := documents.decode(path.read_bytes()), FORMAT_VERSION)
            self._id, self._is_known = document.get("id"), True
            plan = Plan.from_dict(documents.member(document, "plan", dict))
            check_range("total", total := documents.member(document, "total", int), at_least=1)
            trials = enumerate(documents.member(document, "trials", list))
            return Contents(plan, total, [_record(plan, *trial) for trial in trials])
        except KeyError as error:
            raise RunError(f"{path} cannot be read: it has no {error}") from None
        except (ValueError, TypeError, AttributeError) as error:
            raise RunError(f"{path} cannot be read: {error}") from None


def list_sweeps(folder: PathLike | None = None) -> list[Path]:
    """The folders of the sweeps directly under `folder`, by default "runs", in order of name.
    Each is for `Sweep.open`; those that cannot be read are left out."""
    found = []
    for file in Path(DEFAULT_ROOT if folder is None else folder).expanduser().glob(f"*/{SWEEP}"):
        with contextlib.suppress(RunError, OSError):
            (sweep := SweepFolder(file.parent)).read()
            found.append(sweep.path)
    return sorted(found)


def _record(plan: Plan, number: int, values: Any) -> Record:
    scores = tuple(math.nan if score is None else float(score) for score in values["scores"])
    record = replace(from_json(Record, {**values, "scores": ()}), scores=scores)
    fits = record.settings.keys() == plan.space.keys() and all(
        dimension.holds(record.settings[name]) for name, dimension in plan.space.items()
    )
    if record.number != number or not fits:
        raise ValueError(f"trial {number} does not belong to this sweep")
    record = replace(record, settings={name: record.settings[name] for name in plan.space})
    return replace(record, state="stopped") if record.state == "running" else record


def _as_json(record: Record) -> dict[str, Any]:
    values = {name: value for name, value in asdict(record).items() if name != "_losses"}
    return values | {"scores": [score if math.isfinite(score) else None for score in record.scores]}
