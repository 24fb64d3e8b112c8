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
from workbench.data.dataset import Dataset, task_of
from workbench.data.inputs import read_inputs
from workbench.data.notes import warn_of
from workbench.export.files import Format, write_model
from workbench.graph.symbol import Symbol
from workbench.runs.checkpoints import Checkpoint, Moment, best_of, find
from workbench.runs.console import Console
from workbench.runs.creation import create
from workbench.runs.driver import Driver
from workbench.runs.errors import RunError
from workbench.runs.events import Event
from workbench.runs.folder import RunFolder
from workbench.runs.forking import fork_folder
from workbench.runs.graphs import graph_for
from workbench.runs.importing import card_of
from workbench.runs.learner import Learner, values_in
from workbench.runs.matching import DEFAULT_BATCH_SIZE
from workbench.runs.network import Network
from workbench.runs.parts import Parts
from workbench.runs.position import Progress
from workbench.runs.recalibration import Recalibration
from workbench.runs.scoring import evaluate
from workbench.runs.sources import given_again, to_evaluate
from workbench.runs.training import Training
from workbench.runs.transfer import Transfer
from workbench.trained.answers import as_table
from workbench.trained.model import TrainedModel
from workbench.zoo.registries import recipe


class Run:
    """Trains `model` on `data`. Any method may be called from any thread.

        run = Run("lenet", "fashion-sample", epochs=3).fit()
        print(run.history[-1]["val_accuracy"])

    `model` is a network's name, a Symbol, a Block, or a trained model or its path. `data` is a
    dataset, anything that `datasets.load` takes, or an iterator or (training, validation) pair of
    them. Whatever comes from a registry may be given as a name, as `{"name": ..., **settings}`, or
    as an instance. docs/runs.md explains each argument.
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
        groups: Sequence[Mapping[str, Any]] = (),
        frozen: Sequence[str] = (),
        schedule: Any = None,
        initializer: Any = "xavier",
        initializer_for: Mapping[str, Any] | None = None,
        params: Mapping[str, Any] | TrainedModel | PathLike | None = None,
        new_head: bool | None = None,
        loss: Any = None,
        reduction: Literal["mean", "sum"] = "mean",
        class_weights: Any = None,
        metrics: Sequence[Any] = (),
        positive: Any = None,
        threshold: float | None = None,
        loader: Any = None,
        batch_size: int | None = None,
        sub_batches: int = 1,
        epochs: int = 10,
        min_score: float | None = None,
        seed: int = 0,
        device: Device | str | Sequence[Device | str] = "auto",
        threads: int | None = None,
        checkpoint_seconds: float | None = 60.0,
        checkpoint_bytes: int = 200_000_000,
        dir: PathLike | None = None,
    ) -> None:
        arguments = {name: value for name, value in locals().items() if name != "self"}
        self._attach(*create(arguments), Parts())

    @classmethod
    def from_recipe(cls, name: str, data: Any = None, **changes: Any) -> Self:
        """A reference program of the zoo, with `changes` to any of its arguments."""
        arguments = recipe(name) | ({} if data is None else {"data": data})
        if "data" not in arguments:
            raise TypeError(f"The recipe {name} has no data of its own; give it some")
        if "optimizer" in changes and changes["optimizer"] not in ("sgd", "ccsgd", "nag"):
            arguments.pop("momentum", None)
        return cls(**arguments | changes)

    @classmethod
    def open(cls, dir: PathLike, *, data: Any = None, model: Any = None) -> Self:
        """The run in `dir`, at its newest intact checkpoint.

        Reading and predicting need no data. Training loads it again; pass `data` if it was in
        memory or has moved. `model` stands in for the folder's own graph.
        """
        folder = RunFolder(dir)
        manifest = folder.read_manifest()
        dataset = None if data is None else given_again(data, manifest.data)
        symbol = (
            None if model is None else graph_for(model, manifest.data, manifest.config.loss).symbol
        )
        return cls.__new__(cls)._attach(folder, dataset, symbol, Parts())

    @classmethod
    def settings(cls) -> dict[str, Setting]:
        """The arguments of `Run`, described as `catalog` describes a registry's."""
        return {**settings_of(Run), "batch_size": Setting("batch_size", int, DEFAULT_BATCH_SIZE)}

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
        inherited = training.data, self.symbol, training.network.parts
        return type(self).__new__(type(self))._attach(folder, *inherited)

    def recalibrate_batchnorm(
        self,
        method: Literal["population", "matconvnet"] = "population",
        *,
        batch_size: int | None = None,
        sub_batches: int | None = None,
        device: Device | str | Sequence[Device | str] | None = None,
        prefetch: bool = False,
    ) -> Checkpoint:
        """Measure BatchNorm's statistics anew on all the training data, and save a checkpoint.

        "population" gives the exact variance. "matconvnet" averages the batches' sigmas, which
        leaves out the spread between batches. The other settings default to the run's.
        """
        batching = {"batch_size": batch_size, "sub_batches": sub_batches, "device": device}
        how = Recalibration.of(self._training.manifest.config, method, batching, prefetch)
        return self._driver.command(lambda: self._training.recalibrate(how))

    def subscribe(self, on_event: Callable[[Event], object]) -> Callable[[], None]:
        """Call `on_event` with each new `Event`, between batches. Returns what unsubscribes it."""
        return self._training.journal.subscribe(on_event)

    def predict(
        self, x: Any, *, at: Moment | None = None, skip_damaged: bool = False
    ) -> np.ndarray:
        """For each raw sample, one probability per class, or for regression its targets.

        `x` is an array, a DataFrame or a table's file, or photos: a path, a list of paths or a
        folder. The run's own preprocessing is applied.
        """
        return self._predict(x, at, skip_damaged)[1]

    def predict_table(self, x: Any, *, at: Moment | None = None, skip_damaged: bool = False) -> Any:
        """Like `predict`, as a DataFrame with each sample's name, label and probabilities."""
        names, predictions = self._predict(x, at, skip_damaged)
        config, classes = self._training.manifest.config, self.classes
        positive = None if config.positive is None else classes.index(config.positive)
        return as_table(names, predictions, classes, positive, config.threshold)

    def evaluate(
        self, source: Any, *, at: Moment | None = None, skip_damaged: bool = False
    ) -> dict[str, float]:
        """The loss and metrics on a source's validation split, or without one on all of it."""
        split = to_evaluate(source, self._training.manifest.data, skip_damaged)
        return self._driver.command(lambda: evaluate(self._learner(at), split))

    def export(
        self, path: PathLike, format: Format | None = None, *, at: Moment | None = None
    ) -> list[Path]:
        """Write the network as "mxnet", "safetensors" or "onnx" files whose names start with
        `path`, with its classes and preprocessing in PATH-info.json. Lists the files."""
        params = (
            self.params if at is None else values_in(self._driver.command(lambda: self._saved(at)))
        )
        return write_model(path, format, self.symbol, params, card_of(self._training.manifest.data))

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
        return self._training.network.model.symbol

    @property
    def data(self) -> Dataset:
        """The dataset. A reopened run loads it now, and raises `RunError` if it cannot."""
        return self._training.loaded_data()

    @property
    def classes(self) -> list[str]:
        """The names of the columns of `predict`; none for regression."""
        return list(self._training.manifest.data.classes)

    @property
    def task(self) -> str:
        """One of "multiclass", "binary" and "regression"."""
        return task_of(self._training.manifest.data.classes)

    @property
    def baseline(self) -> float | None:
        """The accuracy of always answering the commonest training class: on the validation
        split, if there is one. None for regression."""
        return self._training.manifest.data.baseline

    @property
    def transfer(self) -> Transfer | None:
        """If it started from another network: which arrays were loaded, skipped or new."""
        stored = self._training.manifest.transfer
        return None if stored is None else Transfer(**copy.deepcopy(stored))

    @property
    def history(self) -> list[dict[str, Any]]:
        """One dict per finished epoch: epoch, samples_per_sec, and train_ and val_ metrics."""
        return [dict(row) for row in self._training.position.history]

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
        """The checkpoint that `at="best"` names: the most accurate epoch, or for regression that
        with the lowest loss."""
        return best_of(self.checkpoints)

    @property
    def params(self) -> dict[str, np.ndarray]:
        """Copies of the parameters and of BatchNorm's statistics, in MXNet's layout."""
        return self._driver.command(self._training.network.copies)

    @property
    def progress(self) -> Progress:
        return self._training.progress()

    def __repr__(self) -> str:
        progress = self.progress
        return (
            f"<Run {self.dir.name}: {self.state}, epoch {progress.epoch:.4g} of {progress.epochs}>"
        )

    def _attach(
        self, folder: RunFolder, data: Dataset | None, symbol: Symbol | None, parts: Parts
    ) -> Self:
        manifest = folder.read_manifest()
        network = Network(
            manifest, parts, (lambda: symbol) if symbol is not None else folder.read_symbol
        )
        self._training = Training(folder, manifest, network, data)
        self._driver = Driver(self._training)
        return self

    def _predict(self, x: Any, at: Moment | None, skip_damaged: bool) -> tuple[Any, np.ndarray]:
        samples, names, notes = read_inputs(x, self._training.manifest.data.intake, skip_damaged)
        warn_of(notes, stacklevel=4)
        return names, self._driver.command(lambda: self._learner(at).predict_all(samples))

    def _learner(self, at: Moment | None) -> Learner:
        network = self._training.network
        return network.learner if at is None else network.learner_with(self._saved(at))

    def _saved(self, at: Moment) -> dict[str, np.ndarray]:
        return self._training.folder.checkpoints.read(find(self.checkpoints, at).path)[0]
