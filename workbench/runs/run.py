"""`Run`: one model, trained on one dataset, in one folder."""

import copy
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from workbench.backend.devices import Device
from workbench.base.files import PathLike
from workbench.base.settings import Setting, settings_of
from workbench.data.arrays import as_samples, shaped_like
from workbench.data.dataset import Dataset
from workbench.graph.symbol import Symbol
from workbench.metrics.scoreboard import Scoreboard
from workbench.runs.checkpoints import Checkpoint, Moment, best_of, find
from workbench.runs.config import resolve
from workbench.runs.console import Console
from workbench.runs.driver import Driver
from workbench.runs.errors import RunError
from workbench.runs.events import Event
from workbench.runs.folder import RunFolder
from workbench.runs.forking import fork_folder
from workbench.runs.learner import Learner
from workbench.runs.manifest import DataFacts, Manifest
from workbench.runs.model import Model, symbol_for
from workbench.runs.parameters import check_initializers
from workbench.runs.position import Progress
from workbench.runs.scoring import evaluate
from workbench.runs.sources import given_again, take_in, to_evaluate
from workbench.runs.training import Training
from workbench.zoo.registries import recipe

_DEFAULT_BATCH_SIZE = 128


class Run:
    """Trains `model` on `data`. Any method may be called from any thread.

        run = Run("lenet", "fashion-sample", epochs=3).fit()
        print(run.history[-1]["val_accuracy"])

    `model` is a network's name or a Symbol. `data` is a dataset, anything that `datasets.load`
    takes, or an iterator or (training, validation) pair of them. Whatever comes from a registry
    may be given as a name, as `{"name": ..., **settings}`, or as an instance.
    docs/runs.md explains each argument.
    """

    def __init__(
        self,
        model: Any,
        data: Any,
        *,
        optimizer: Any = "adam",
        lr: float | None = None,
        momentum: float | None = None,
        wd: float | None = None,
        clip_gradient: float | None = None,
        optimizer_params: Mapping[str, Any] | None = None,
        wd_on: Literal["weights", "all"] = "weights",
        schedule: Any = None,
        initializer: Any = "xavier",
        initializer_for: Mapping[str, Any] | None = None,
        loss: Literal["softmax_cross_entropy"] = "softmax_cross_entropy",
        reduction: Literal["mean", "sum"] = "mean",
        metrics: Sequence[Any] = (),
        loader: Any = None,
        batch_size: int | None = None,
        epochs: int = 10,
        min_score: float | None = None,
        seed: int = 0,
        device: Device | str = "auto",
        threads: int | None = None,
        checkpoint_seconds: float | None = 60.0,
        checkpoint_bytes: int = 200_000_000,
        dir: PathLike | None = None,
    ) -> None:
        arguments = {k: v for k, v in locals().items() if k not in ("self", "data", "dir")}
        dataset, implied = take_in(data)
        for name, value in ({"batch_size": _DEFAULT_BATCH_SIZE} | implied).items():
            arguments[name] = value if arguments[name] is None else arguments[name]
        config = resolve(arguments)
        manifest = Manifest(config, DataFacts.of(dataset, config))
        classes = len(dataset.classes)
        network = Model(symbol_for(model, classes), manifest.data.input_shape, classes)
        check_initializers(network.parameters, config)
        Scoreboard(config.metrics)  # every check comes before a folder is claimed
        self._attach(RunFolder.create(dir, manifest, network.symbol), dataset)

    @classmethod
    def from_recipe(cls, name: str, data: Any, **changes: Any) -> Self:
        """A reference program of the zoo, with `changes` to any of its arguments."""
        arguments = recipe(name)
        if "optimizer" in changes and changes["optimizer"] not in ("sgd", "ccsgd"):
            arguments.pop("momentum", None)
        return cls(data=data, **arguments | changes)

    @classmethod
    def open(cls, dir: PathLike, *, data: Any = None, model: Any = None) -> Self:
        """The run in `dir`, at its newest intact checkpoint.

        Reading and predicting need no data. Training loads it again; pass `data` if it was in
        memory or has moved. `model` stands in for the folder's own graph.
        """
        folder = RunFolder(dir)
        dataset = None if data is None else given_again(data, folder.read_manifest().data)
        return cls.__new__(cls)._attach(folder, dataset, model)

    @classmethod
    def settings(cls) -> dict[str, Setting]:
        """The arguments of `Run`, described as `catalog` describes a registry's."""
        return {**settings_of(Run), "batch_size": Setting("batch_size", int, _DEFAULT_BATCH_SIZE)}

    def fit(self, epochs: int | None = None, *, progress: bool = True) -> Self:
        """Train on this thread until `epochs` epochs in all are done, or until paused or stopped.

        An interrupt pauses the run. A failure raises `RunError`.
        """
        console = Console(lambda: self.progress, sys.stdout)
        unsubscribe = self.subscribe(console if progress else lambda event: None)
        try:
            self._driver.drive_here(epochs)
        finally:
            unsubscribe()
            console.close()
        if self.error is not None:
            raise self.error
        return self

    def start(self) -> None:
        """Train in the background, from wherever the run stands."""
        self._driver.start()

    resume = start

    def pause(self) -> None:
        """Halt between two batches, with a checkpoint. The folder stays locked."""
        self._driver.halt("paused")

    def step(self) -> None:
        """Train on one batch, and be paused."""
        self._driver.command(self._training.single_step)

    def stop(self) -> None:
        """Halt between two batches, with a checkpoint, and unlock the folder."""
        self._driver.halt("stopped")

    def wait(self, timeout: float | None = None) -> bool:
        """Block until the run is no longer running. False if `timeout` seconds came first."""
        return self._driver.wait(timeout)

    def save(self) -> Checkpoint:
        """Write a checkpoint that is never pruned."""
        return self._driver.command(self._training.save)

    def fork(
        self, at: Moment | None = None, *, dir: PathLike | None = None, **changes: Any
    ) -> Self:
        """A new run that goes on from a checkpoint, by default the newest; this one is untouched.

        `changes` may set lr, momentum, wd, clip_gradient and epochs.
        """
        training = self._training
        folder = self._driver.command(
            lambda: fork_folder(training, find(self.checkpoints, at), dir, changes)
        )
        return type(self).__new__(type(self))._attach(folder, training.data)

    def subscribe(self, on_event: Callable[[Event], object]) -> Callable[[], None]:
        """Call `on_event` with each new `Event`, between batches. Returns what unsubscribes it."""
        return self._training.journal.subscribe(on_event)

    def predict(self, x: Any, *, at: Moment | None = None) -> np.ndarray:
        """Class probabilities, one row per raw sample; the run's own scaling is applied."""
        samples = shaped_like(as_samples(x), self._training.manifest.data.sample_shape)
        none = np.zeros((0, self._training.learner.model.outputs), np.float32)
        return self._driver.command(
            lambda: np.concatenate([none, *self._learner(at).predict(samples)])
        )

    def evaluate(self, source: Any, *, at: Moment | None = None) -> dict[str, float]:
        """The loss and metrics on a source's validation split, or without one on all of it."""
        manifest = self._training.manifest
        split = to_evaluate(source, manifest.data)
        return self._driver.command(
            lambda: evaluate(self._learner(at), split, manifest.config.metrics)
        )

    @property
    def state(self) -> str:
        """One of "ready", "running", "paused", "stopped", "finished" and "failed"."""
        return self._training.state

    @property
    def error(self) -> RunError | None:
        """Why the state is "failed"."""
        return self._training.error

    @property
    def dir(self) -> Path:
        return self._training.folder.path

    @property
    def config(self) -> dict[str, Any]:
        """A copy of the run's arguments, with every default filled in."""
        return asdict(self._training.manifest.config)

    @property
    def symbol(self) -> Symbol:
        """The network."""
        return self._training.learner.model.symbol

    @property
    def data(self) -> Dataset:
        """The dataset. A reopened run loads it now, and raises `RunError` if it cannot."""
        return self._training.loaded_data()

    @property
    def classes(self) -> list[str]:
        """The names of the columns of `predict`."""
        return list(self._training.manifest.data.classes)

    @property
    def history(self) -> list[dict[str, Any]]:
        """One dict per finished epoch: epoch, samples_per_sec, and train_ and val_ metrics."""
        return copy.deepcopy(self._training.position.history)

    @property
    def events(self) -> list[Event]:
        """What has happened so far, including before the run was reopened."""
        return list(self._training.journal.timeline)

    @property
    def checkpoints(self) -> list[Checkpoint]:
        """Oldest first."""
        return self._training.folder.checkpoints.listed()

    @property
    def best(self) -> Checkpoint | None:
        """The checkpoint of the most accurate epoch, which `at="best"` names."""
        return best_of(self.checkpoints)

    @property
    def params(self) -> dict[str, np.ndarray]:
        """Copies of the parameters, in MXNet's layout."""
        values = self._training.learner.parameters.values
        return self._driver.command(lambda: {name: np.array(v) for name, v in values.items()})

    @property
    def progress(self) -> Progress:
        return self._training.progress()

    def __repr__(self) -> str:
        progress = self.progress
        return (
            f"<Run {self.dir.name}: {self.state}, epoch {progress.epoch:.4g} of {progress.epochs}>"
        )

    def _attach(self, folder: RunFolder, data: Dataset | None, model: Any = None) -> Self:
        manifest = folder.read_manifest()
        classes = len(manifest.data.classes)
        symbol = folder.read_symbol() if model is None else symbol_for(model, classes)
        network = Model(symbol, manifest.data.input_shape, classes)
        self._training = Training(folder, manifest, network, data)
        self._driver = Driver(self._training)
        return self

    def _learner(self, at: Moment | None) -> Learner:
        training = self._training
        if at is None:
            return training.learner
        manifest = training.manifest
        learner = Learner(training.learner.model, manifest.config, manifest.data.scale)
        learner.load(training.folder.checkpoints.read(find(self.checkpoints, at).path)[0])
        return learner
