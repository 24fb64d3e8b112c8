"""The runs of a folder, side by side."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from workbench.base.files import PathLike
from workbench.formats.spreadsheets import as_csv
from workbench.runs.state.config import is_function
from workbench.runs.state.corrections import CORRECTIONS
from workbench.runs.state.manifest import WatchManifest
from workbench.runs.storage.curves import Curves
from workbench.runs.storage.events import rescored
from workbench.runs.storage.folder import DEFAULT_ROOT, Folder
from workbench.runs.storage.journal import Journal
from workbench.runs.storage.listing import RunInfo, describe, each_run

_STANDING = "name", "state", "epoch", "epochs", "kept_epoch"
_SCORES = "val_accuracy", "val_mae", "val_loss", "train_loss"
_NO_SETTINGS = "epochs", "checkpoint_seconds", "checkpoint_bytes"
_WIDEST_CELL = 40


class Origin(NamedTuple):
    """Where a fork came from. `dir` is None if that run is not in the folder, or not any more."""

    name: str
    dir: Path | None
    step: int


class Comparison:
    """Reads the logs of the runs in `folder`, without loading any network."""

    def __init__(self, folder: PathLike = DEFAULT_ROOT) -> None:
        self.folder = Path(folder).expanduser().resolve()
        self.runs: list[RunInfo] = []
        self._logs: dict[Path, _Log] = {}
        self.refresh()

    def refresh(self) -> Self:
        """Take in new runs, and what any process has logged since."""
        runs = each_run(self.folder, self._look_at)
        self.runs, self._logs = runs, {info.dir: self._logs[info.dir] for info in runs}
        return self

    def table(self) -> Any:
        """A DataFrame with a row for each run, by its folder's name: the last epoch's scores, and
        the settings that differ between runs. With `keep_best`, the scores are those of the
        "kept_epoch". A watched loop adds all the scores that it logs."""
        import pandas

        settings = [_flat(info) for info in self.runs]
        names = dict.fromkeys(name for own in settings for name in own)
        differing = [n for n in names if len({str(own[n]) for own in settings if n in own}) > 1]
        rows = [
            self._standing(info) | {name: own.get(name) for name in differing}
            for info, own in zip(self.runs, settings, strict=True)
        ]
        logged = [self._logs[info.dir].history[-1:] for info in self.runs if info.is_watched]
        mains = [f"val_{info.main_metric}" for info in self.runs if info.main_metric]
        usual = [*dict.fromkeys([*(name for name in mains if name not in _SCORES), *_SCORES])]
        scores = [*usual, *(name for last in logged for row in last for name in row)]
        columns = [*dict.fromkeys([*_STANDING, *scores, *differing, "forked_from"])]
        frame = pandas.DataFrame(rows, [info.dir.name for info in self.runs], columns)
        optional = *usual, "kept_epoch", "forked_from"
        return frame.drop(columns=[name for name in optional if frame[name].isna().all()])

    def history_table(self) -> Any:
        """A DataFrame with every run's `history`, after a column with its name."""
        import pandas

        logs = ((info.name, self._logs[info.dir]) for info in self.runs)
        return pandas.DataFrame([{"run": name, **row} for name, log in logs for row in log.history])

    def history_csv(self, path: PathLike | None = None) -> str:
        """`history_table` as CSV text, which is also written to `path` if that is given."""
        return as_csv(self.history_table(), path)

    def curves(self, run: PathLike) -> Curves:
        """Those of the run in that folder, given by its name or its path."""
        return self._log(run).curves

    def origin(self, run: PathLike) -> Origin | None:
        """The name, folder and step of the run from which `run` was forked, or else None."""
        if (parent := self._log(run).manifest.parent) is None:
            return None
        found = (i for i in self.runs if self._logs[i.dir].manifest.id == parent["id"])
        if info := next(found, None):
            return Origin(info.name, info.dir, parent["step"])
        return Origin(parent["name"], None, parent["step"])

    def __repr__(self) -> str:
        if not self.runs:
            return f"<No runs in {self.folder}>"
        return str(self.table().to_string(max_colwidth=_WIDEST_CELL))

    def _log(self, run: PathLike) -> "_Log":
        for path in (self.folder / run, Path(run)):
            if log := self._logs.get(path.resolve()):
                return log
        names = ", ".join(info.dir.name for info in self.runs)
        raise ValueError(f"{self.folder} has no run {str(run)!r}; it has: {names}")

    def _look_at(self, path: Path) -> RunInfo:
        log = self._logs.get(path)
        if log is None or not log.folder.is_there or log.folder.log.growth < 0:
            log = self._logs[path] = _Log(Folder(path))
        log.catch_up()
        return describe(log.folder, log.journal.milestones)

    def _standing(self, info: RunInfo) -> dict[str, Any]:
        history, origin = self._logs[info.dir].history, self.origin(info.dir)
        own = {
            "name": info.name,
            "state": info.state,
            "epoch": info.epoch,
            "epochs": info.epochs or None,
            "kept_epoch": info.kept.get("epoch"),
        }
        forked = {"forked_from": f"{origin.name}, step {origin.step:,}"} if origin else {}
        return {**(history[-1] if history else {}), **info.kept, **own, **forked}


class _Log:
    def __init__(self, folder: Folder) -> None:
        self.folder, self.manifest = folder, folder.manifest
        self.journal = Journal()
        self.curves = Curves(self.journal, isinstance(self.manifest, WatchManifest))
        self.history: list[Mapping[str, Any]] = []

    def catch_up(self) -> None:
        for event in self.journal.catch_up(self.folder):
            if event.kind == "epoch":  # one that is trained again replaces the first attempt
                self.history[int(event.epoch) - 1 :] = [event.values]
            elif scores := rescored(event):
                self.history = [
                    {**row, **scores} if row.get("epoch") == event.values["epoch"] else row
                    for row in self.history
                ]


def _flat(info: RunInfo) -> dict[str, Any]:
    """A registry's entry gives its name, and a column for each of its settings."""
    model = info.model if info.config.get("model") else info.start or info.model
    flat: dict[str, Any] = {"model": model, "data": info.data or None}
    for name, value in info.config.items():
        if name == "loss" and is_function(value):
            flat[name] = value["name"]
        elif name in CORRECTIONS:
            flat[name] = len(value)
        elif isinstance(value, dict) and ("name" in value or name == "optimizer_params"):
            prefix = name.removesuffix("_params")
            flat |= {f"{prefix}.{k}".removesuffix(".name"): _plain(v) for k, v in value.items()}
        elif name not in (*_NO_SETTINGS, "model"):
            flat[name] = _plain(value)
    return flat


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return ", ".join(str(v.get("name", v) if isinstance(v, dict) else v) for v in value) or None
    return (str(value) if value else None) if isinstance(value, dict) else value
