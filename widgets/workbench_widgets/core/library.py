"""What is on disk: runs, with forks under their parents and trials under their sweeps."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import workbench as wb


class Entry(NamedTuple):
    """A line of the list. `info` is that of `wb.list_runs`, or None for a sweep."""

    dir: Path
    name: str
    depth: int
    info: Any = None
    sweep: Path | None = None

    @property
    def key(self) -> str:
        """A copy of a run has its id, and a later run may have its folder, but none has both."""
        return f"{self.dir} {self.info and self.info.id}"


def network_of(info: Any) -> str:
    return str(info.model if info.config["model"] else info.start or "own network")


def folder_around(run: wb.Run | wb.Watch) -> Path:
    """The folder that lists it. For a trial, that is the one around its sweep."""
    parent = run.dir.parent
    return parent.parent if parent in wb.list_sweeps(parent.parent) else parent


def entries_in(
    folders: Iterable[Path], runs_in: Callable[[Path], Sequence[Any]] = wb.list_runs
) -> list[Entry]:
    """The newest family comes first, and sweeps follow the runs. No two have one name."""
    runs = [info for folder in folders for info in runs_in(folder)]
    trials = {sweep: runs_in(sweep) for folder in folders for sweep in wb.list_sweeps(folder)}
    ids = {info.id for group in (runs, *trials.values()) for info in group}
    forks: dict[str, list[Any]] = {}
    for info in runs:
        forks.setdefault(info.parent_id, []).append(info)

    def family(info: Any, depth: int, sweep: Path | None = None) -> Iterator[Entry]:
        yield Entry(info.dir, info.name, depth, info, sweep)
        for fork in forks.pop(info.id, ()):
            yield from family(fork, depth + 1)

    found = [entry for i in reversed(runs) if i.parent_id not in ids for entry in family(i, 0)]
    for sweep, own in reversed(trials.items()):
        found.append(Entry(sweep, sweep.name, 0))
        found += (entry for info in own for entry in family(info, 1, sweep))
    names = [entry.name for entry in found]
    return [
        entry._replace(name=_in_full(entry)) if names.count(entry.name) > 1 else entry
        for entry in found
    ]


def _in_full(entry: Entry) -> str:
    if entry.name != entry.dir.name:
        return f"{entry.name} ({entry.dir.name})"
    return f"{entry.dir.parent.name}/{entry.name}"
