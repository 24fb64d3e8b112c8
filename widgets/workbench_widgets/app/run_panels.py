"""The panels that each show one side of a run."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import workbench as wb
from workbench_widgets.core import library
from workbench_widgets.core.panel import Panel
from workbench_widgets.core.stage import Shown
from workbench_widgets.core.sweeping import Settings
from workbench_widgets.core.view import View
from workbench_widgets.core.workspace import Workspace
from workbench_widgets.markup.elements import row
from workbench_widgets.markup.nodes import Child
from workbench_widgets.results.checkpoints import Checkpoints
from workbench_widgets.results.code import Code
from workbench_widgets.results.controls import Controls, run_menu
from workbench_widgets.results.curves import Curves
from workbench_widgets.results.hints import Hints
from workbench_widgets.results.inside import Inside
from workbench_widgets.results.mistakes import Mistakes
from workbench_widgets.results.predict import Predict
from workbench_widgets.results.rate import RateSearch
from workbench_widgets.results.runs import Runs
from workbench_widgets.results.sweep import SweepView
from workbench_widgets.results.watched import WatchCheckpoints, WatchControls, WatchCurves
from workbench_widgets.setup.changes import difference
from workbench_widgets.setup.training import SteeringSection

_USUAL_SWEEP = {"model": "mlp", "data": "fashion-sample", "epochs": 3}


class RunPanel(Panel):
    """A panel with a run on show. It takes a watch too, if it names the views `_for_watches`."""

    _for_watches: tuple[type[View], ...] = ()

    def __init__(self, run: Shown | None, workspace: Workspace | None = None) -> None:
        if not isinstance(run, Shown | None if self._for_watches else wb.Run | None):
            wanted = "a wb.Run" + " or a wb.Watch" * bool(self._for_watches)
            raise TypeError(f"{type(self).__name__} shows {wanted}, not {type(run).__name__}")
        super().__init__(workspace or Workspace())
        self._watch_views = [self._new(kind) for kind in self._for_watches]
        if run is not None:
            self._workspace.show(run)

    @property
    def run(self) -> Shown | None:
        """The run or the watch on show, or None if there is none yet."""
        return self._workspace.stage.shown


class ChartPanel(RunPanel):
    """Live training and validation curves of the loss, and of a metric that you choose.

    For a watched loop, it draws all that the loop logs.

    Args:
        run: The `wb.Run` to show, or what `wb.watch` gave.

    Examples:
        >>> from workbench_widgets import ChartPanel
        >>> charts = ChartPanel(wb.Run("mlp", "moons", epochs=2))  # show it, and then train
        >>> charts.run.fit(progress=False).state
        'finished'
    """

    _for_watches = (WatchCurves,)

    def __init__(self, run: Shown | None = None) -> None:
        super().__init__(run)
        self._add(Curves)
        self._open()


class CheckpointPanel(RunPanel):
    """A run's checkpoints, to save, load and download, and a menu of the runs beside it.

    Args:
        run: The `wb.Run` to show, or what `wb.watch` gave.
    """

    _for_watches = (WatchCheckpoints,)

    def __init__(self, run: Shown | None = None) -> None:
        super().__init__(run)
        self._add(Checkpoints)
        self._open()

    def _content(self) -> Child:
        return row(run_menu(self._views[0])), super()._content()


class CodePanel(RunPanel):
    """The script that trains a run again, to read and to download.

    Args:
        run: The `wb.Run` to show.
    """

    def __init__(self, run: wb.Run | None = None) -> None:
        super().__init__(run)
        self._add(Code)
        self._open()


class ComparePanel(RunPanel):
    """The runs of a folder, as a table to sort and as curves in one chart.

    Args:
        run: The `wb.Run` to show, or what `wb.watch` gave.
        folder: The folder that holds the runs. By default it is the one around `run`, or ./runs.
    """

    _for_watches = (Runs,)

    def __init__(
        self, run: Shown | None = None, *, folder: str | os.PathLike[str] | None = None
    ) -> None:
        super().__init__(run)
        if folder is not None:
            self._workspace.folders = [Path(folder).expanduser().resolve()]
        elif run is not None:
            self._workspace.folders = [library.folder_around(run)]
        self._workspace.adds_folders = False
        self._views = self._watch_views
        self._open()


class ControlPanel(RunPanel):
    """The buttons Start, Pause, Step and Stop, with a run's progress and hints.

    For a watched loop, it also sets the learning rate.

    Args:
        run: The `wb.Run` to show, or what `wb.watch` gave.
        new_run: A function that makes a `wb.Run`. Start calls it if there is no run to go on with.
    """

    _for_watches = (WatchControls,)

    def __init__(
        self, run: Shown | None = None, *, new_run: Callable[[], wb.Run] | None = None
    ) -> None:
        super().__init__(run, Workspace(new_run=new_run))
        self._add(Controls)
        self._add(Hints)
        self._open()


class InsidePanel(RunPanel):
    """A network's decision boundary, weights, filters or feature maps, with hints on its run.

    Args:
        run: The `wb.Run` to show.
    """

    def __init__(self, run: wb.Run | None = None) -> None:
        super().__init__(run)
        self._add(Inside)
        self._add(Hints)
        self._open()


class MistakesPanel(RunPanel):
    """A run's confusion matrix or residuals, and the samples with the highest loss.

    Args:
        run: The `wb.Run` to show.
    """

    def __init__(self, run: wb.Run | None = None) -> None:
        super().__init__(run)
        self._add(Mistakes)
        self._open()


class PredictPanel(RunPanel):
    """A run's answers for a picture, a folder, a table or a row that you type.

    Args:
        run: The `wb.Run` to show.
    """

    def __init__(self, run: wb.Run | None = None) -> None:
        super().__init__(run)
        self._add(Predict)
        self._open()


class SteerPanel(RunPanel):
    """The settings that can change while a run trains, and a search for its learning rate.

    Args:
        run: The `wb.Run` to show, or what `wb.watch` gave.
        new_run: A function that makes a `wb.Run`. The search calls it if no run is on show.
    """

    _for_watches = WatchControls, WatchCurves

    def __init__(
        self, run: Shown | None = None, *, new_run: Callable[[], wb.Run] | None = None
    ) -> None:
        super().__init__(run, Workspace(new_run=new_run))
        curves, fields, hints = self._add(Curves), self._add(SteeringSection), self._add(Hints)
        curves.metric, curves.visitor = "lr", (search := self._new(RateSearch))
        fields.find_rate = hints.find_rate = search.begin
        self._open()

    def _content(self) -> Child:
        return super()._content(), difference(self._workspace)


class SweepPanel(RunPanel):
    """Set ranges for hyperparameters, start a sweep over them, and follow its trials.

    A trial that you open becomes the panel's `run`.

    Args:
        sweep: A `wb.Sweep` to show.
        settings: The arguments of `wb.Run` that all trials share, or a function that gives them.
        client: A Dask client, on whose cluster the trials then train.
    """

    def __init__(
        self,
        sweep: wb.Sweep | None = None,
        *,
        settings: Settings | Callable[[], Settings] | None = None,
        client: Any = None,
    ) -> None:
        if not isinstance(sweep, wb.Sweep | None):
            raise TypeError(f"SweepPanel shows a wb.Sweep, not {type(sweep).__name__}")
        super().__init__(None)
        view = self._add(SweepView)
        self._sweeping = view.sweeping
        self._sweeping.settings = _USUAL_SWEEP if settings is None and sweep is None else settings
        self._sweeping.client = client
        if sweep is not None:
            view.show(sweep)
        self._open()

    @property
    def sweep(self) -> wb.Sweep | None:
        """The sweep on show, or None if there is none yet."""
        return self._sweeping.sweep

    def close(self) -> None:
        """Take the panel out of the notebook, and halt a sweep that it started."""
        if "_sweeping" in vars(self):
            self._sweeping.stop()
        super().close()
