"""The sweep on show, and the commands for it."""

import weakref
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import workbench as wb
from workbench_widgets.core.tasks import Task
from workbench_widgets.core.workspace import Workspace

Settings = Mapping[str, Any]

# A sweep that runs is kept alive by its thread, and any panel can find it here.
_in_kernel: "weakref.WeakValueDictionary[Path, wb.Sweep]" = weakref.WeakValueDictionary()


def sweep_in(folder: Path) -> wb.Sweep:
    sweep = _in_kernel.get(folder)
    return sweep if sweep and sweep.state == "running" else wb.Sweep.open(folder)


class Sweeping:
    """Trials share the form's settings, or else `settings`. With a Dask `client`, they train on
    its cluster."""

    def __init__(self, workspace: Workspace) -> None:
        self.sweep: wb.Sweep | None = None
        self.settings: Settings | Callable[[], Settings] | None = None
        self.client: Any = None
        self.started: list[wb.Sweep] = []
        self._workspace = workspace

    @property
    def can_start(self) -> bool:
        return self._workspace.has_form or self.settings is not None

    def open(self, folder: Path) -> None:
        known = (sweep for sweep in (self.sweep, *self.started) if sweep and sweep.dir == folder)
        self.sweep = next(known, None) or sweep_in(folder)

    def start(self, space: Settings, **how: Any) -> None:
        def start(task: Task) -> None:
            arguments = self._shared(task)
            task.check()
            self._drive(wb.Sweep(space=space, **how, **arguments))

        self._workspace.work("Starting the sweep", start)

    def go_on(self, sweep: wb.Sweep) -> None:
        """What it had in memory before a restart comes from the form, if that is the same."""

        def go_on(task: Task) -> None:
            try:
                self._drive(sweep)
            except wb.RunError:
                if not self.can_start:
                    raise
                shared = self._shared(task)
                lost = [name for name, value in sweep.arguments.items() if value == "(in memory)"]
                self._drive(wb.Sweep.open(sweep.dir, **{n: shared.get(n) for n in ("data", *lost)}))

        self._workspace.work("Going on with the sweep", go_on)

    def stop(self) -> None:
        """Halt those that were started here, so that none trains unseen."""
        for sweep in self.started:
            sweep.stop(wait=False)

    def _shared(self, task: Task) -> Settings:
        if self.settings is None:
            return self._workspace.arguments(task)[1]
        return self.settings() if callable(self.settings) else self.settings

    def _drive(self, sweep: wb.Sweep) -> None:
        sweep.start(client=self.client)
        self.sweep = _in_kernel[sweep.dir] = sweep
        self.started = [*(other for other in self.started if other.state == "running"), sweep]
