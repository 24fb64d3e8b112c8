"""`Sweep`: one configuration, tried with many settings."""

import atexit
import contextlib
import copy
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from workbench.base import html
from workbench.base.files import PathLike
from workbench.base.settings import Setting, check_range
from workbench.runs.errors import RunError
from workbench.runs.run import Run
from workbench.runs.storage.curves import Curves
from workbench.runs.storage.folder import DEFAULT_ROOT, fresh_folder
from workbench.runs.training.stopping import explain
from workbench.sweeps.attempt import reopen
from workbench.sweeps.coordinator import Coordinator
from workbench.sweeps.folder import SweepFolder
from workbench.sweeps.plan import arguments_again, make_plan
from workbench.sweeps.pools import Pool, ThisProcess
from workbench.sweeps.space import with_settings
from workbench.sweeps.standings import as_line, as_table, headings, ranked, rows_of
from workbench.sweeps.trial import UNDONE, Trial, is_scored

_USUAL_TRIALS = 20
_POLL_SECONDS = 0.1

_in_background: "weakref.WeakSet[Sweep]" = weakref.WeakSet()


class Sweep:
    """Searches for good settings, by training many runs. `sweep` makes one and fits it.

    Args:
        model: The network, as for `Run`.
        data: What to train on, as for `Run`.
        space: For some arguments of `Run`, a list of values, a range (low, high), or (low, high,
            "log"). A name such as "model.hidden" is a setting of that argument.
        trials: How many runs to train in all. By default there are 20, or a whole grid.
        search: "tpe" learns from the results so far, "random" does not, and "grid" tries each
            combination of lists once.
        prune: Whether to give up on a trial that is worse than the median of the finished ones.
        metric: The name in `history` by which trials are ranked. By default it is the task's main
            one.
        goal: "max" or "min". By default the metric's name decides.
        dir: The sweep's folder. If that holds this very sweep, it goes on.
        **arguments: Arguments of `Run` that are the same in all trials.
    """

    _given: dict[str, Any]  # to `open`, and not yet checked
    _error: RunError | None
    _starting: threading.Lock
    _is_idle: threading.Event

    def __init__(
        self,
        model: Any,
        data: Any,
        space: Mapping[str, Any],
        *,
        trials: int | None = None,
        search: Literal["tpe", "random", "grid"] = "tpe",
        prune: bool = True,
        metric: str | None = None,
        goal: Literal["max", "min"] | None = None,
        dir: PathLike | None = None,
        **arguments: Any,
    ) -> None:
        self._asked, self._given = _checked_total(trials), {}
        how = {"search": search, "prune": prune, "metric": metric, "goal": goal}
        plan, shared = make_plan({"model": model, "data": data} | arguments, space, how)
        folder = SweepFolder(fresh_folder(Path(DEFAULT_ROOT), "sweep") if dir is None else dir)
        usual = plan.size if search == "grid" else _USUAL_TRIALS
        folder.claim(plan, int(min(self._asked or usual, plan.size)))
        self._attach(folder, shared)

    @classmethod
    def open(
        cls, dir: PathLike, *, data: Any = None, model: Any = None, params: Any = None
    ) -> Self:
        """The sweep in `dir`. Nothing is loaded until a trial must train.

        For that, pass its `data`, `model` or `params` if they were in memory or have moved.
        `fit` and `start` raise `RunError` if one is missing, or is not what the sweep began with.
        """
        given = {"data": data, "model": model, "params": params}
        sweep = cls.__new__(cls)
        sweep._asked = None
        sweep._given = {name: value for name, value in given.items() if value is not None}
        return sweep._attach(SweepFolder(dir), {})

    def fit(self, trials: int | None = None, *, client: Any = None, progress: bool = True) -> Self:
        """Train the trials, and return when they are done.

        An interrupt stops the sweep. If it fails, or all trials do, this raises `RunError`.

        Args:
            trials: How many there are to be in all, if that is more than so far.
            client: A Dask `Client`, whose workers then train. By default this process does.
            progress: Whether to print a line for each trial that ends.
        """
        told = {trial.number for trial in self.trials if trial.state not in UNDONE}
        self.start(trials, client=client)
        is_over = False
        while not is_over:
            try:
                is_over = self.wait(_POLL_SECONDS)
                for trial in self.trials if progress else ():
                    if trial.state not in UNDONE and trial.number not in told:
                        told.add(trial.number)
                        print(as_line(trial, self.metric), flush=True)
            except KeyboardInterrupt:
                if self._coordinator.is_stopping:
                    raise
                self._coordinator.is_stopping = True
        if self.error:
            raise self.error
        if progress and self.state == "stopped":
            print(f"Stopped. The sweep in {self.dir} can go on.")
            for trial in self.trials:
                if trial.state in UNDONE and trial.message:
                    print(f"trial {trial.number}: {trial.message}")
        return self

    def start(self, trials: int | None = None, *, client: Any = None) -> None:
        """Train the trials in the background, and return at once.

        Args:
            trials: How many there are to be in all, if that is more than so far.
            client: A Dask `Client`, whose workers then train. By default this process does.
        """
        with self._starting:
            if self.state == "running":
                return
            asked, coordinator = _checked_total(trials) or self._asked, self._coordinator
            self._folder.lock()
            try:
                coordinator.catch_up()
                self._set_total(asked)
                pool = _pool_for(client, self._folder, self._loaded_arguments(), coordinator)
            except BaseException:
                self._folder.unlock()
                raise
            self._asked = self._error = None
            coordinator.is_stopping = False
            self._is_idle.clear()
            _in_background.add(self)
            threading.Thread(
                target=self._drive, args=[pool], name="workbench-sweep", daemon=True
            ).start()

    def stop(self, wait: bool = True) -> None:
        """Halt the running trials, each with a checkpoint. `fit` or `start` goes on from there.

        Args:
            wait: Whether to return only when they have halted.
        """
        self._coordinator.is_stopping = True
        if wait:
            self.wait()

    def wait(self, timeout: float | None = None) -> bool:
        """Block until the sweep is no longer running. False if `timeout` seconds came first."""
        return self._is_idle.wait(timeout)

    @property
    def state(self) -> str:
        """One of "ready", "running", "stopped", "finished" and "failed"."""
        if not self._is_idle.is_set():
            return "running"
        if self._error or self._coordinator.is_done:
            return "failed" if self._error else "finished"
        return "stopped" if self._coordinator.records else "ready"

    @property
    def error(self) -> RunError | None:
        """Why the state is "failed"."""
        return self._error

    @property
    def dir(self) -> Path:
        """The folder that holds the sweep and its trials."""
        return self._folder.path

    @property
    def space(self) -> dict[str, Any]:
        """The values or the range that is searched, for each setting."""
        return {name: one.spelled() for name, one in self._coordinator.plan.space.items()}

    @property
    def arguments(self) -> dict[str, Any]:
        """A copy of the arguments of `Run` that were given for all trials, but for the data, as
        plain values. A model or params that had no name or path reads "(in memory)"."""
        plan = self._coordinator.plan
        given = plan.arguments | plan.sources
        return copy.deepcopy({name: given[name] for name in given if name not in plan.space})

    @property
    def search(self) -> Literal["tpe", "random", "grid"]:
        """How it chooses each trial's settings."""
        return self._coordinator.plan.search

    @property
    def prune(self) -> bool:
        """Whether it gives up on trials that fall behind."""
        return self._coordinator.plan.prune

    @property
    def goal(self) -> Literal["max", "min"]:
        """Whether a high or a low `metric` is good."""
        return self._coordinator.plan.goal

    @property
    def metric(self) -> str:
        """The name, in a run's `history`, of what ranks the trials."""
        return self._coordinator.plan.metric

    @property
    def total(self) -> int:
        """How many trials it is to have."""
        return self._coordinator.total

    @property
    def trials(self) -> list[Trial]:
        """Those that have begun, in order, with whatever was done to their runs since."""
        return [
            Trial(**vars(record), dir=self._folder.of_trial(record.number), _open=self._open)
            for record in self._coordinator.standings()
        ]

    @property
    def best(self) -> Trial | None:
        """Of the finished trials, the one with the best score after its last epoch."""
        finished = (t for t in self.trials if t.state == "finished" and is_scored(t))
        return next(iter(ranked(finished, self._coordinator.plan.goal)), None)

    def table(self) -> Any:
        """The leaderboard: a DataFrame by trial number, with the best trial first."""
        return as_table(self.trials, self._coordinator.plan)

    def curves(self, trial: int) -> Curves:
        """Those of the trial with that number, also while it trains elsewhere."""
        check_range("trial", trial, at_least=0, below=len(self._coordinator.records))
        return self._coordinator.curves(trial)

    def __repr__(self) -> str:
        return f"<Sweep {self.dir.name}: {self._standing}>"

    def _repr_html_(self) -> str:
        plan = self._coordinator.plan
        rows = [[number, *row] for number, row in rows_of(self.trials, plan).items()]
        facts = html.facts({"Search": self.search, "Error": self.error, "Folder": self.dir})
        leaderboard = html.table(["trial", *headings(plan)], rows)
        return html.card("Sweep", self.dir.name, self._standing, facts, leaderboard)

    @property
    def _standing(self) -> str:
        done = sum(trial.state not in UNDONE for trial in self.trials)
        return f"{self.state}, {done} of {self.total} trials"

    def _attach(self, folder: SweepFolder, arguments: dict[str, Any]) -> Self:
        self._folder, self._arguments, self._coordinator = folder, arguments, Coordinator(folder)
        self._error, self._starting, self._is_idle = None, threading.Lock(), threading.Event()
        self._is_idle.set()
        return self

    def _open(self, trial: Trial) -> Run:
        self._folder.check()
        if self._coordinator.standings()[trial.number].state == "deleted":
            raise RunError(f"The run of trial {trial.number} was deleted")
        arguments = self._arguments or self._coordinator.plan.arguments | self._given
        return reopen(with_settings(arguments, trial.settings), trial.dir)

    def _set_total(self, asked: int | None) -> None:
        coordinator = self._coordinator
        if asked is not None and asked < (begun := len(coordinator.records)):
            raise ValueError(f"trials={asked} is the total, but the sweep has begun {begun}")
        coordinator.total = int(min(asked or coordinator.total, coordinator.plan.size))

    def _loaded_arguments(self) -> dict[str, Any]:
        if not self._arguments and not self._coordinator.is_done:
            self._arguments = arguments_again(self._coordinator.plan, self._given)
        return self._arguments

    def _drive(self, pool: Pool) -> None:
        try:
            with contextlib.closing(pool):
                self._coordinator.drive(pool)
            trials = self.trials
            if self._coordinator.is_done and all(trial.state == "failed" for trial in trials):
                self._error = RunError(f"Every trial failed. The first: {trials[0].message}")
        except Exception as cause:
            self._error = RunError(explain(cause, self.dir))
            self._error.__cause__ = None if isinstance(cause, RunError) else cause
        finally:
            self._folder.unlock()
            self._is_idle.set()


def sweep(
    model: Any,
    data: Any,
    space: Mapping[str, Any],
    *,
    trials: int | None = None,
    client: Any = None,
    progress: bool = True,
    **arguments: Any,
) -> Sweep:
    """Search for good settings: make a `Sweep`, and fit it.

    Args:
        model: The network, as for `Run`.
        data: What to train on, as for `Run`.
        space: For some arguments of `Run`, a list of values, a range (low, high), or (low, high,
            "log"). A name such as "model.hidden" is a setting of that argument.
        trials: How many runs to train in all. By default there are 20, or a whole grid.
        client: A Dask `Client`, whose workers then train. By default this process does.
        progress: Whether to print a line for each trial that ends.
        **arguments: Further arguments of `Sweep`, and those of `Run` that all trials share.

    Examples:
        >>> space = {"lr": (1e-3, 1e-1, "log")}
        >>> found = wb.sweep("mlp", "moons", space, trials=2, epochs=1, progress=False)
        >>> found.best.open().state
        'finished'
    """
    made = Sweep(model, data, space, trials=trials, **arguments)
    return made.fit(client=client, progress=progress)


def _pool_for(
    client: Any, folder: SweepFolder, arguments: Mapping[str, Any], coordinator: Coordinator
) -> Pool:
    if client is None:
        return ThisProcess(arguments, coordinator)
    try:
        from workbench.sweeps.cluster import Cluster
    except ModuleNotFoundError:
        raise ModuleNotFoundError(
            'A sweep on a cluster needs Dask: pip install "dask[distributed]"'
        ) from None
    return Cluster(client, folder, arguments, coordinator)


def _checked_total(trials: Any) -> int | None:
    total: int | None = Setting("trials", int, allows_none=True).parse(trials)
    check_range("trials", total, at_least=1)
    return total


@atexit.register
def _stop_background_sweeps() -> None:
    for running in list(_in_background):
        running.stop()
