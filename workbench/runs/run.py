"""`Run`: one model, trained on one dataset, in one folder."""

import contextlib
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, Unpack

import numpy as np

from workbench.backend.devices import Device
from workbench.base.files import PathLike
from workbench.base.settings import Setting, check_range, settings_of
from workbench.data.dataset import Dataset
from workbench.data.inputs import Inputs
from workbench.data.options import Loading, Reading
from workbench.export.card import Card
from workbench.export.files import Format, pack_model, write_model
from workbench.formats.spreadsheets import as_csv
from workbench.graph.symbol import Symbol
from workbench.runs.inspection.hints import Hint, hints
from workbench.runs.inspection.inspection import Inspection
from workbench.runs.inspection.rates import RangeTest, range_test
from workbench.runs.inspection.recovery import gentler_rate, last_good
from workbench.runs.inspection.snapshot import Snapshot
from workbench.runs.inspection.suspects import corrections, suspects
from workbench.runs.inspection.weights import SizesOverTime
from workbench.runs.model.build import symbol_again
from workbench.runs.model.own_losses import loss_again
from workbench.runs.model.parts import Parts
from workbench.runs.readings import Readings
from workbench.runs.reports.console import Console
from workbench.runs.reports.script import script_of
from workbench.runs.setup.auto import usual
from workbench.runs.setup.create import create, warn_of_idle_precision
from workbench.runs.setup.data import given_again, to_evaluate
from workbench.runs.setup.matching import DEFAULT_BATCH_SIZE
from workbench.runs.step.learner import Learner, values_in
from workbench.runs.storage.bundle import files_of, unpack
from workbench.runs.storage.checkpoints import Checkpoint, Moment, find
from workbench.runs.storage.curves import Curves
from workbench.runs.storage.events import Event
from workbench.runs.storage.folder import GRAPH, RunFolder
from workbench.runs.training.controller import Controller
from workbench.runs.training.driver import Driver
from workbench.runs.training.evaluation import evaluate
from workbench.runs.training.fork import fork_folder
from workbench.runs.training.packing import (
    ENDINGS,
    PackFormat,
    file_for,
    last_to_pack,
    pack_run,
    packed_run,
)
from workbench.runs.training.recalibration import Recalibration
from workbench.trained.answers import as_returned, as_table, inputs_for
from workbench.trained.model import TrainedModel
from workbench.trained.predictor import Readout
from workbench.zoo.registries import recipe

T = TypeVar("T")

_OPTIMIZER, _EPOCHS, _FROZEN = usual("adam"), usual(10), usual(())


class Run(Readings):
    """Trains `model` on `data`. Any method may be called from any thread.

        run = Run("lenet", "fashion-sample", epochs=3).fit()
        print(run.history[-1]["val_accuracy"])

    `model` is "auto", which chooses whatever else is not given, or a network's name, a Symbol,
    a Block, or a trained model or its path. `data` is a dataset, an iterator or a (training,
    validation) pair of them, or anything that `datasets.load` takes, which gets `label` and any
    other `loading` arguments. Whatever comes from a registry may be given as a name, as
    `{"name": ..., **settings}`, or as an instance. `loss` may also be a function of (output, label)
    that gives one value a sample. docs/runs.md explains each argument.
    """

    def __init__(
        self,
        model: Any,
        data: Any,
        *,
        optimizer: Any = _OPTIMIZER,
        lr: float | None = None,
        momentum: float | None = None,
        wd: float | None = None,
        clip_gradient: float | None = None,
        clip_norm: float | None = None,
        optimizer_params: Mapping[str, Any] | None = None,
        wd_on: Literal["weights", "all"] = "weights",
        groups: Sequence[Mapping[str, Any]] = (),
        frozen: Sequence[str] = _FROZEN,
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
        epochs: int = _EPOCHS,
        patience: int | None = None,
        min_score: float | None = None,
        seed: int = 0,
        device: Device | str | Sequence[Device | str] = "auto",
        precision: Literal["float32", "bfloat16"] = "float32",
        tf32: bool = False,
        threads: int | None = None,
        checkpoint_seconds: float | None = 60.0,
        checkpoint_bytes: int = 200_000_000,
        dir: PathLike | None = None,
        keep_best: bool | None = None,
        exclude: Sequence[int] = (),
        relabel: Mapping[int, Any] | None = None,
        **loading: Unpack[Loading],
    ) -> None:
        arguments = {name: value for name, value in locals().items() if name != "self"}
        if unknown := sorted(loading.keys() - Loading.__optional_keys__):
            raise TypeError(f"Run got an unexpected keyword argument {unknown[0]!r}")
        self._attach(*create(arguments), Parts(loss if callable(loss) else None))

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
    def open(cls, dir: PathLike, *, data: Any = None, model: Any = None, loss: Any = None) -> Self:
        """The run in `dir`, at its newest intact checkpoint.

        Reading and predicting need no data. Training loads it again; pass `data` if it was in
        memory or has moved. `model` stands in for the folder's own graph, and `loss` for a
        function that could not be traced.
        """
        folder = RunFolder(dir)
        manifest = folder.manifest
        dataset = None if data is None else given_again(data, manifest.data)
        symbol = None if model is None else symbol_again(model, manifest, folder.path / GRAPH)
        return cls.__new__(cls)._attach(folder, dataset, symbol, Parts(loss_again(loss, manifest)))

    @classmethod
    def unpack(
        cls,
        file: PathLike,
        dir: PathLike | None = None,
        *,
        data: Any = None,
        model: Any = None,
        loss: Any = None,
    ) -> Self:
        """The run that `pack` wrote to `file`, in the new folder `dir` or the next under runs/.

        It goes on exactly as the original would. `data`, `model` and `loss` are as in `open`.
        Raises ValueError if `file` is no intact zip file of a run.
        Nothing is left behind by a failure.
        """
        with packed_run(file) as packed:
            manifest = packed.manifest
            dataset = None if data is None else given_again(data, manifest.data)
            symbol = None if model is None else symbol_again(model, manifest, packed.path / GRAPH)
            files, parts = dict(files_of(packed)), Parts(loss_again(loss, manifest))
        folder = RunFolder(unpack(files, files.__getitem__, dir))
        return cls.__new__(cls)._attach(folder, dataset, symbol, parts)

    @classmethod
    def settings(cls) -> dict[str, Setting]:
        """The arguments of `Run`, described as `catalog` describes a registry's."""
        return {**settings_of(Run), "batch_size": Setting("batch_size", int, DEFAULT_BATCH_SIZE)}

    def fit(
        self, epochs: int | None = None, *, steps: int | None = None, progress: bool = True
    ) -> Self:
        """Train on this thread until `epochs` epochs in all are done, or until paused or stopped.

        An interrupt pauses the run, as does reaching `steps` in all. A failure raises `RunError`.
        """
        steps = Setting("steps", int, allows_none=True).parse(steps)
        console = Console(lambda: self.progress, sys.stdout)
        if progress and self.choice and not self.progress.step:
            print(self.choice)
        unsubscribe = self.subscribe(console if progress else lambda event: None)
        try:
            self._driver.drive(epochs, steps)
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
        self._driver.command(self._controller.single_step)

    def stop(self) -> None:
        """Halt between two batches, with a checkpoint, and unlock the folder."""
        self._driver.halt("stopped")

    def wait(self, timeout: float | None = None) -> bool:
        """Block until the run is no longer running. False if `timeout` seconds came first."""
        return self._driver.wait(timeout)

    def save(self) -> Checkpoint:
        """Write a checkpoint that is never pruned."""
        return self._driver.command(self._controller.save)

    def set(self, **changes: Any) -> None:
        """Change settings that are `changeable`, such as lr, frozen or device, from the next batch.

        A new `lr` scales any schedule, and the groups' rates. A new `schedule` counts from the
        run's first step; without `max_update` it spans the `epochs`, also those given with it.

        `exclude` lists the training samples to leave out, and `relabel` maps others to new labels,
        all by their positions in `data.train`. Each replaces what was set before.
        """
        self._driver.command(lambda: self._controller.set(changes))
        if "precision" in changes:
            warn_of_idle_precision(self._controller.manifest.config)

    def fork(
        self, at: Moment | None = None, *, dir: PathLike | None = None, **changes: Any
    ) -> Self:
        """A new run that goes on from a checkpoint, by default the newest; this one is untouched.

        It has the settings of that moment, but for `changes`, which are those of `set`.
        """
        controller = self._controller
        making = self._driver.command(
            lambda: fork_folder(
                controller, find(controller.folder.checkpoints.listed(), at), dir, changes
            )
        )
        with making as folder:
            inherited = controller.data, self.symbol, controller.learner.parts
            fork = type(self).__new__(type(self))._attach(folder, *inherited)
            fork.set(**changes)
        return fork

    def recover(self, factor: float = 0.1, *, dir: PathLike | None = None) -> Self:
        """A fork from the last checkpoint whose loss was still good, with `factor` times the rate,
        or less if that is still above any that has worked."""
        check_range("factor", factor, above=0, below=1)

        def fork() -> Any:  # one command, so that the checkpoint is not pruned meanwhile
            checkpoint = last_good(self._controller, self._curves)
            return self.fork(
                checkpoint, dir=dir, lr=gentler_rate(self._controller, checkpoint, factor)
            )

        recovered: Self = self._driver.command(fork)
        return recovered

    def delete(self) -> None:
        """Stop, and remove the run's files for good. Its forks stay whole."""
        self._driver.command(self._controller.delete)

    def refresh(self) -> bool:
        """Catch up with another process that trains this folder; subscribers get its events.
        Returns whether such a writer is still there."""
        return self._driver.command(self._controller.refresh)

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
        leaves out the variance between batches. The other settings default to the run's.
        """
        batching = {"batch_size": batch_size, "sub_batches": sub_batches, "device": device}
        how = Recalibration.of(self._controller.manifest.config, method, batching, prefetch)
        return self._driver.command(lambda: self._controller.recalibrate(how))

    def subscribe(
        self, on_event: Callable[[Event], object], *, every: int | None = None
    ) -> Callable[[], None]:
        """Call `on_event` with each new `Event`, or instead after every `every` steps exactly.

        The next batch waits for it, so it may steer the run. If it raises, there is a warning and
        the run goes on. Returns what unsubscribes it.
        """
        every = Setting("every", int, allows_none=True).parse(every)
        check_range("every", every, at_least=1)
        return self._controller.journal.subscribers.add(on_event, every)

    def inspect(self, at: Moment | None = None) -> Inspection:
        """A copy of the network that `predict` would use with this `at`: its mistakes, its scores
        and its insides."""
        return Inspection(self._snapshot(self._meant(at)))

    def suspects(self, count: int = 50) -> Any:
        """A DataFrame of the `count` training samples whose labels are likeliest to be wrong, by
        their positions in `data.train`. Those come first that have had the highest loss and the
        lowest margin, on average over all epochs. See `set` to mend them."""
        return suspects(self._snapshot(None), count)

    def corrections_table(self) -> Any:
        """A DataFrame of the excluded and the relabelled samples, with their rows in the source."""
        return corrections(self.data, self._controller.manifest.config)

    def corrections_csv(self, path: PathLike | None = None) -> str:
        """`corrections_table` as CSV text, which is also written to `path` if that is given."""
        return as_csv(self.corrections_table().reset_index(), path)

    def find_lr(
        self, start: float = 1e-6, end: float = 10.0, steps: int = 100, *, at: Moment | None = None
    ) -> RangeTest:
        """Train a copy for `steps`, while the rate rises from `start` to `end`, and suggest one."""
        return range_test(self._snapshot(at), start, end, Setting("steps", int).parse(steps))

    def layer_history(self) -> Any:
        """`Inspection.layers` over time: now, at each earlier call, and at some checkpoints."""
        import pandas

        rows = self._sizes.until(self._snapshot(None), self.checkpoints, self._snapshot)
        return pandas.DataFrame(rows)

    def hints(self) -> list[Hint]:
        """The symptoms that the run now shows, each with its figures and what to try."""
        return hints(self._controller, self._curves, lambda: self._snapshot(None))

    def to_code(self) -> str:
        """A script that trains this run again, with every change, to bit-identical parameters."""
        return script_of(self._controller, self.settings())

    def predict(
        self,
        x: Any,
        *,
        at: Moment | None = None,
        skip_damaged: bool = False,
        **reading: Unpack[Reading],
    ) -> Any:
        """For each raw sample, one probability per class, or for regression its targets; for other
        tasks, see docs/tasks.md. If the run's loss is a function, it is the network's output as it
        is, or a list if there are several.

        `x` is an array, a dict of named fields, a DataFrame or a table's file, texts, or photos: a
        path or a PIL image, a list of those, or a folder.
        The run's own preprocessing is applied. `at` names a checkpoint. By default it is the
        present state, which is also called "last", or with `keep_best` the best epoch.

        `reading` takes `sheet`, `header`, `separator`, `decimal`, `day_first`, `encoding` and
        `as_is`, as `datasets.load` does. By default the choices made for the training data hold,
        where they fit. If that skipped damaged photos, such a photo gets a row of NaN.
        `skip_damaged` leaves it out instead.
        """
        inputs = inputs_for(self._card, x, skip_damaged, reading)
        readout, outputs = self._outputs(inputs, at)
        return as_returned(inputs, readout.predictions(outputs))

    def generate(
        self,
        prompt: str = "",
        length: int = 200,
        temperature: float = 1.0,
        seed: int | None = None,
        *,
        top_k: int | None = None,
        at: Moment | None = None,
    ) -> str:
        """`prompt` and `length` more characters, which a language model draws one by one.

        A `temperature` below 1 favours the likely ones, and 0 always takes the likeliest. `top_k`
        draws only from so many. The same `seed` gives the same text. `at` names a checkpoint.
        """
        return self.inspect(at).generate(prompt, length, temperature, seed, top_k=top_k)

    def predict_table(
        self,
        x: Any,
        *,
        at: Moment | None = None,
        skip_damaged: bool = False,
        with_inputs: bool = False,
        **reading: Unpack[Reading],
    ) -> Any:
        """Like `predict`, as a DataFrame with each sample's name, label and probabilities. It has
        the index of a DataFrame that is given, and a column "problem" if some row has no answer.

        `with_inputs` puts the table's own columns, or the photos' files, in place of the names,
        and keeps the row of every skipped photo. `attrs["answers"]` lists the other columns.
        """
        inputs = inputs_for(self._card, x, skip_damaged, reading, with_inputs)
        readout, outputs = self._outputs(inputs, at)
        return as_table(self._card, readout.task, inputs, readout.estimates(outputs), with_inputs)

    def predict_csv(
        self, x: Any, path: PathLike | None = None, *, at: Moment | None = None, **options: Any
    ) -> str:
        """`predict_table` of `x` with its inputs, as CSV text in which a spreadsheet finds no
        formula. It is also written to `path`, if given. `at` and `options` are passed on."""
        options.setdefault("with_inputs", True)
        table = self.predict_table(x, at=at, **options)
        ids = [name for name in table.index.names if name and name not in table.columns]
        return as_csv(table.reset_index(ids) if ids else table, path)

    def evaluate(
        self,
        source: Any,
        *,
        at: Moment | None = None,
        skip_damaged: bool = False,
        **reading: Unpack[Reading],
    ) -> dict[str, float]:
        """The loss and metrics on a source's validation split, with a warning that says so, or
        without one on all of it. `source` may also be a dataset's `train` or `val`. The other
        arguments are as in `predict`."""
        options = self._card.options(skip_damaged, reading)
        split = to_evaluate(source, self._controller.manifest.data, options)
        return self._with_learner(at, lambda learner: evaluate(learner, split))

    def export(
        self,
        path: PathLike,
        format: Format | None = None,
        *,
        at: Moment | None = None,
        preprocessing: bool = False,
    ) -> list[Path]:
        """Write the network as "mxnet", "safetensors" or "onnx" files whose names start with
        `path`, with its classes and preprocessing in PATH-info.json. Lists the files.

        `at` is as in `predict`. With `preprocessing`, an ONNX model takes raw columns or pixels,
        and gives what `predict` does and the classes' names."""
        params = values_in(self._snapshot(self._meant(at)).arrays)
        return write_model(path, format, self.symbol, params, self._card, (), preprocessing)

    def pack(
        self,
        path: PathLike,
        format: PackFormat = "run",
        *,
        at: Moment | None = None,
        preprocessing: bool = False,
    ) -> Path:
        """Write one file that `model.load` reads with no further arguments, and return its path.

        `format` "run" is a zip file of the run's folder, from which `unpack` goes on training.
        "safetensors", "onnx" and "mxnet" (a zip file) hold the network, its classes and its
        preprocessing. `path` is a file, which gets the suffix if it lacks it, or a folder, in which
        the file is named after the run and the step. `at` is as in `predict`, but "run"
        goes by default up to the present state, which it saves first if no checkpoint has it.
        `preprocessing` is as in `export`.
        """
        Setting("format", str, choices=tuple(ENDINGS)).parse(format)
        if format == "run" and not preprocessing:
            at = None if at == "last" else at
            last, content = self._driver.command(lambda: last_to_pack(self._controller, at))
            file = file_for(path, format, self.name, last.step)
            pack_run(file, self._controller.folder, last, content, is_present=at is None)
        else:
            snapshot = self._snapshot(self._meant(at))
            file = file_for(path, format, self.name, snapshot.position.step)
            pack_model(
                file, format, self.symbol, values_in(snapshot.arrays), self._card, preprocessing
            )
        return file

    def _attach(
        self, folder: RunFolder, data: Dataset | None, symbol: Symbol | None, parts: Parts
    ) -> Self:
        with contextlib.suppress(OSError):  # now, while it is there; whatever needs it says if not
            folder.read_graph()
        self._controller = Controller(folder, data, symbol, parts)
        self._driver = Driver(self._controller)
        self._curves, self._sizes = Curves(self._controller.journal), SizesOverTime()
        self._best: tuple[Checkpoint | None, Learner] | None = None
        return self

    @property
    def _card(self) -> Card:
        return self._controller.manifest.card

    def _outputs(self, inputs: Inputs, at: Moment | None) -> tuple[Readout, np.ndarray]:
        outputs = self._with_learner(at, lambda learner: learner.all_outputs(inputs.samples))
        return self._controller.learner.model.readout, outputs

    def _meant(self, at: Moment | None) -> Moment | None:
        """None is the present state."""
        if at is None and self._controller.manifest.config.keep_best:
            return self.best and "best"
        return None if at == "last" else at

    def _snapshot(self, at: Moment | None) -> Snapshot:
        if at is None or at == "last":
            return self._driver.command(lambda: Snapshot.now(self._controller))
        return Snapshot.saved(self._controller, at)

    def _with_learner(self, at: Moment | None, use: Callable[[Learner], T]) -> T:
        if (meant := self._meant(at)) is None:
            return self._driver.command(lambda: use(self._controller.learner))
        if at is not None:
            return use(self._snapshot(at).learner)

        def use_best() -> T:  # by the owner, who alone may use its plans again
            if self._best is None or self._best[0] != self.best:
                self._best = self.best, self._snapshot(meant).learner
            return use(self._best[1])

        return self._driver.command(use_best)
