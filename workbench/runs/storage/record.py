"""What a run and a watched loop have in common: a folder, and the events that it logs."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from workbench.base import html
from workbench.base.files import PathLike
from workbench.base.settings import settings_of
from workbench.formats.spreadsheets import as_csv
from workbench.runs.errors import FolderGone
from workbench.runs.storage.checkpoints import Checkpoint, best_of
from workbench.runs.storage.curves import Curves, every_point, split_and_metric
from workbench.runs.storage.events import Event
from workbench.runs.storage.folder import Folder
from workbench.runs.storage.journal import Journal
from workbench.runs.storage.plots.chart import Chart, Measure
from workbench.runs.storage.plots.svg import as_image
from workbench.runs.storage.tensorboard import write_events

if TYPE_CHECKING:
    from workbench.runs.storage.plots.plot import Plot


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
        """The name that the panels show. It is the folder's, until you `rename` it."""
        return self._folder.name

    def rename(self, name: str) -> None:
        """Change the name that the panels show. The folder stays where it is.

        Args:
            name: The new name.
        """
        self._folder.rename(name)

    @property
    def dir(self) -> Path:
        """The folder that holds the log and the checkpoints."""
        return self._folder.path

    def history_table(self) -> Any:
        """The `history` as a pandas DataFrame, with a row for each epoch."""
        import pandas

        return pandas.DataFrame(self.history)

    def history_csv(self, path: PathLike | None = None) -> str:
        """The `history` as CSV text, for a spreadsheet.

        Args:
            path: A file to write the text to as well.
        """
        return as_csv(self.history_table(), path)

    @property
    def curves(self) -> Curves:
        """The points of each curve, to draw in your own way: `curves.get("val_loss")`."""
        return self._curves

    def plot(self, *metrics: str, by: Literal["epoch", "step", "time"] | None = None) -> "Plot":
        """A plotly figure of the curves as they now stand. It needs no widgets.

        A notebook shows it, `print` draws it in characters, and its `save` writes an SVG file.

        Args:
            *metrics: What to draw, with a chart for each, such as "accuracy", "loss" or "lr". By
                default a run has its main metric and its loss, and a watch all that it logs.
            by: What the horizontal axis counts. By default it is epochs, or steps in a watched
                loop that has ended no epoch.

        Examples:
            >>> run = wb.Run("mlp", "moons", epochs=3).fit(progress=False)
            >>> print(run.plot("loss"))  # doctest: +ELLIPSIS
            loss   . training   o validation
            ...
            >>> run.plot().save("curves.svg").name
            'curves.svg'
        """
        from workbench.runs.storage.plots.plot import Plot

        by = settings_of(Record.plot)["by"].parse(by) or self._usual_measure()
        names, known = self._curves.names, self._metrics()
        for metric in metrics:
            if names and metric not in (*names, *known):
                raise ValueError(f"{self.name} has no curve {metric!r}; it has: {', '.join(known)}")
        return Plot._of(self._charts(metrics or self._usual_metrics(), by))

    def _charts(self, metrics: Sequence[str], by: Measure) -> list[Chart]:
        return [Chart.of(self._curves, metric, by) for metric in metrics]

    def to_tensorboard(self, logdir: PathLike = "tensorboard") -> Path:
        """Write every point of the curves for TensorBoard.

        To see them, run `tensorboard --logdir tensorboard`. Runs that are written to one `logdir`
        appear side by side, and writing a run again replaces its curves.

        Args:
            logdir: The folder that TensorBoard reads.

        Returns:
            The folder within `logdir` that was written, which is named like the run's own.
        """
        folder = Path(logdir).expanduser().resolve() / self.dir.name
        write_events(every_point(self._curves), folder, self._folder.manifest.id)
        return folder

    @property
    def events(self) -> list[Event]:
        """What has happened so far, including before the run was reopened."""
        return list(self._journal.timeline)

    @property
    def checkpoints(self) -> list[Checkpoint]:
        """The saved states, oldest first. There are none once the folder is gone."""
        try:
            return self._folder.checkpoints.listed()
        except FolderGone:
            return []

    @property
    def best(self) -> Checkpoint | None:
        """The checkpoint that `at="best"` names: the epoch with the best IoU, perplexity or
        accuracy, or without those the lowest loss. With `keep_best`, only the loss counts."""
        return best_of(self.checkpoints)

    def _metrics(self) -> list[str]:
        """The curves' names, without their train_ or val_."""
        return list(dict.fromkeys(split_and_metric(name)[1] for name in self._curves.names))

    def _usual_metrics(self) -> list[str]:
        return [metric for metric in self._metrics() if metric != "lr"]

    def _usual_measure(self) -> Measure:
        return "epoch" if self.history else "step"

    def _html(self, kind: str, standing: str, facts: dict[str, object]) -> str:
        """What a notebook shows: the `facts`, the last epoch's scores and the first two charts."""
        last = history[-1] if (history := self.history) else {}
        scores = {
            title: html.listed(
                f"{name.removeprefix(prefix)} {value:.4g}"
                for name, value in last.items()
                if name.startswith(prefix)
            )
            for prefix, title in (("train_", "Training"), ("val_", "Validation"))
        }
        facts = facts | scores | {"Folder": self.dir}
        curves = as_image(self._charts(self._usual_metrics()[:2], self._usual_measure()))
        return html.card(kind, self.name, standing, html.facts(facts), curves)
