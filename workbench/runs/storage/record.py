"""What a run and a watched loop have in common: a folder, and the events that it logs."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from workbench.base.files import PathLike
from workbench.formats.spreadsheets import as_csv
from workbench.runs.errors import FolderGone
from workbench.runs.storage.checkpoints import Checkpoint, best_of
from workbench.runs.storage.curves import Curves
from workbench.runs.storage.events import Event
from workbench.runs.storage.folder import Folder
from workbench.runs.storage.journal import Journal


class Record(ABC):
    """None of this waits for training."""

    _curves: Curves

    @property
    @abstractmethod
    def _folder(self) -> Folder: ...

    @property
    @abstractmethod
    def _journal(self) -> Journal: ...

    @property
    @abstractmethod
    def history(self) -> list[dict[str, Any]]: ...

    @property
    def name(self) -> str:
        """That of the folder, until `rename`."""
        return self._folder.name

    def rename(self, name: str) -> None:
        """Set `name`. The folder stays where it is."""
        self._folder.rename(name)

    @property
    def dir(self) -> Path:
        return self._folder.path

    def history_table(self) -> Any:
        """`history` as a DataFrame."""
        import pandas

        return pandas.DataFrame(self.history)

    def history_csv(self, path: PathLike | None = None) -> str:
        """`history` as CSV text, which is also written to `path` if that is given."""
        return as_csv(self.history_table(), path)

    @property
    def curves(self) -> Curves:
        return self._curves

    @property
    def events(self) -> list[Event]:
        """What has happened so far, including before the run was reopened."""
        return list(self._journal.timeline)

    @property
    def checkpoints(self) -> list[Checkpoint]:
        """Oldest first. There are none once the run's folder is gone."""
        try:
            return self._folder.checkpoints.listed()
        except FolderGone:
            return []

    @property
    def best(self) -> Checkpoint | None:
        """The checkpoint that `at="best"` names: the epoch with the best IoU, perplexity or
        accuracy, or without those the lowest loss. With `keep_best`, only the loss counts."""
        return best_of(self.checkpoints)
