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
        """The run on show, or the watch."""
        return self._workspace.stage.shown


class ChartPanel(RunPanel):
    """Live training and validation curves of `run`: its loss, and a metric of your choice.
    For a watch, all that its loop logs."""

    _for_watches = (WatchCurves,)

    def __init__(self, run: Shown | None = None) -> None:
        super().__init__(run)
        self._add(Curves)
        self._open()


class CheckpointPanel(RunPanel):
    """The checkpoints of `run`, to save, load and download, and a menu of the runs beside it."""

    _for_watches = (WatchCheckpoints,)

    def __init__(self, run: Shown | None = None) -> None:
        super().__init__(run)
        self._add(Checkpoints)
        self._open()

    def _content(self) -> Child:
        return row(run_menu(self._views[0])), super()._content()


class CodePanel(RunPanel):
    """The script that trains `run` again, to read and to download."""

    def __init__(self, run: wb.Run | None = None) -> None:
        super().__init__(run)
        self._add(Code)
        self._open()


class ComparePanel(RunPanel):
    """A sortable table and overlaid curves of the runs in `folder`. By default, that is the one
    around `run`, or ./runs."""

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
    """Start, Pause, Step and Stop for `run`, with its progress and hints. Once that is over, Start
    begins the run that `new_run` makes, if that is given. For a watch, it also sets the rate."""

    _for_watches = (WatchControls,)

    def __init__(
        self, run: Shown | None = None, *, new_run: Callable[[], wb.Run] | None = None
    ) -> None:
        super().__init__(run, Workspace(new_run=new_run))
        self._add(Controls)
        self._add(Hints)
        self._open()


class InsidePanel(RunPanel):
    """Hints on `run`, and its decision boundary, weights, filters or feature maps."""

    def __init__(self, run: wb.Run | None = None) -> None:
        super().__init__(run)
        self._add(Inside)
        self._add(Hints)
        self._open()


class MistakesPanel(RunPanel):
    """The confusion matrix or the residuals of `run`, and its samples with the highest loss."""

    def __init__(self, run: wb.Run | None = None) -> None:
        super().__init__(run)
        self._add(Mistakes)
        self._open()


class PredictPanel(RunPanel):
    """The answers of `run` for a picture, a folder, a table or a typed row."""

    def __init__(self, run: wb.Run | None = None) -> None:
        super().__init__(run)
        self._add(Predict)
        self._open()


class SteerPanel(RunPanel):
    """The settings of `run` that can change between two batches, and a search for its learning
    rate. Without a run, the search takes the one that `new_run` makes, if that is given."""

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
    """Sets ranges and follows a sweep, or shows a given `sweep`. An opened trial becomes `run`.

    `settings` are the arguments of `wb.Run` that trials share, or a function that gives them.
    With a Dask `client`, they train on its cluster.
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
        """The sweep on show."""
        return self._sweeping.sweep

    def close(self) -> None:
        """Take the panel out of the notebook, and halt a sweep that it started."""
        if "_sweeping" in vars(self):
            self._sweeping.stop()
        super().close()
