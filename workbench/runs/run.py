"""`Run`: one model, trained on one dataset, in one folder."""

import contextlib
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Self, Unpack

from workbench.backend.devices import Device
from workbench.base.files import PathLike
from workbench.base.settings import Setting, check_range, settings_of
from workbench.data.dataset import Dataset
from workbench.data.options import Loading
from workbench.formats.spreadsheets import as_csv
from workbench.graph.symbol import Symbol
from workbench.runs.answers import Answers
from workbench.runs.inspection.hints import Hint, hints, keeps_statistics
from workbench.runs.inspection.rates import RangeTest, range_test
from workbench.runs.inspection.recovery import gentler_rate, last_good
from workbench.runs.inspection.suspects import corrections, suspects
from workbench.runs.inspection.weights import SizesOverTime
from workbench.runs.model.build import symbol_again
from workbench.runs.model.own_losses import loss_again
from workbench.runs.model.parts import Parts
from workbench.runs.reports.console import Console
from workbench.runs.reports.script import script_of
from workbench.runs.setup.auto import usual
from workbench.runs.setup.create import create, warn_of_idle_precision
from workbench.runs.setup.data import given_again
from workbench.runs.setup.matching import DEFAULT_BATCH_SIZE
from workbench.runs.storage.bundle import files_of, unpack
from workbench.runs.storage.checkpoints import Checkpoint, Moment, find
from workbench.runs.storage.curves import Curves
from workbench.runs.storage.events import Event
from workbench.runs.storage.folder import GRAPH, RunFolder
from workbench.runs.training.controller import Controller
from workbench.runs.training.driver import Driver
from workbench.runs.training.fork import fork_folder
from workbench.runs.training.packing import packed_run
from workbench.runs.training.recalibration import Recalibration
from workbench.trained.model import TrainedModel
from workbench.zoo.registries import recipe

_OPTIMIZER, _EPOCHS, _FROZEN = usual("adam"), usual(10), usual(())


class Run(Answers):
    """Trains a model on a dataset, and keeps its curves and checkpoints in a folder.

    Making a run checks the arguments and trains nothing yet. `fit` trains until the end, and
    `start` trains in the background. Any method may be called from any thread.

    An optimizer, a schedule, an initializer or a metric may be given by its name, as
    `{"name": ..., **settings}`, or as an instance. `wb.catalog` lists those of each kind.

    Args:
        model: The name of a network such as "mlp" or "lenet", a Symbol, a Gluon Block, or a
            trained model or its path. "auto" chooses a network, and whatever else you leave open.
        data: A dataset, or anything that `datasets.load` takes, such as a name, a file, a folder
            or a pair of arrays. It may also be an iterator, or one for training and one for
            validation.
        optimizer: How the gradients change the weights, such as "adam" or "sgd".
        lr: The learning rate. This and the next three default to the optimizer's own.
        momentum: The share of the last update that carries over into the next.
        wd: The weight decay, which draws the weights towards zero.
        clip_gradient: The largest size that any one value of a gradient may have.
        clip_norm: The largest norm that the whole gradient may have.
        optimizer_params: The optimizer's other settings, such as `{"beta1": 0.8}`.
        wd_on: Whether only the weights and BatchNorm's gammas decay, or all parameters.
        groups: Own settings for some layers, such as `[{"params": ["fc2"], "lr": 0.01}]`.
        frozen: The names of layers or parameters that do not learn.
        schedule: How the learning rate changes from batch to batch, such as "cosine".
        initializer: How the starting weights are drawn.
        initializer_for: Exceptions by a parameter's name or role, such as `{"bias": "uniform"}`.
        params: Starting values for some or all parameters: a dict of arrays, or a trained model
            or its path.
        new_head: Whether a trained model's last layer starts anew. By default it does if the
            classes differ.
        loss: A name, a Gluon loss, or a function of (output, label) that gives one value for each
            sample. By default it is the model's own, or the usual one for the task.
        reduction: Whether the gradient is that of a batch's mean loss, or of its sum.
        class_weights: What each class counts in the loss: a list, a dict by name, or "balanced".
        metrics: Further metrics to count beside the task's usual ones, such as `["f1"]`.
        positive: The class that F1, ROC AUC and `threshold` refer to.
        threshold: Of two classes, the positive one is answered above this probability.
        loader: Settings for shuffling, scaling and augmenting the samples, as a dict.
        batch_size: The number of samples in one step. By default it is 128, or the iterator's.
        sub_batches: Into how many parts a batch is cut, so that it needs less memory.
        epochs: How many times training goes through the data.
        patience: Stop early after this many epochs without a lower loss.
        min_score: The run fails if its accuracy in the end is below this.
        seed: Decides the starting weights, the order of the samples, dropout and augmentation.
        device: "cpu", "gpu", a list of devices or "all". "auto" takes a GPU if one works.
        precision: "bfloat16" multiplies more coarsely, which is quicker on recent hardware.
        tf32: Whether a GPU may multiply more coarsely and quickly.
        threads: How many CPU threads train. By default there is one for each usable core.
        checkpoint_seconds: The longest time between two checkpoints. With None, the clock
            causes none.
        checkpoint_bytes: Once the checkpoints take more than this, old ones are deleted.
        dir: The run's folder, which must be absent or empty. By default it is new, under ./runs.
        keep_best: Whether the run predicts with its best epoch instead of its last. By default
            only "auto" does.
        exclude: Training samples to leave out, by their positions in `data.train`.
        relabel: New labels for some training samples, by the same positions.
        **loading: Arguments for `datasets.load`, such as `label="price"` or `val=0.1`.

    Examples:
        >>> run = wb.Run("mlp", "moons", epochs=5).fit(progress=False)
        >>> run.history[-1]["val_accuracy"] > 0.85
        True
        >>> run.predict([[0.0, 1.0]]).shape
        (1, 2)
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
        """Make a run with the settings of one of the zoo's reference programs.

        Args:
            name: The recipe's name, such as "gluon-mlp". `wb.catalog("recipe")` lists them.
            data: What to train on, in place of the recipe's own data.
            **changes: Arguments of `Run` that replace the recipe's.
        """
        arguments = recipe(name) | ({} if data is None else {"data": data})
        if "data" not in arguments:
            raise TypeError(f"The recipe {name} has no data of its own; give it some")
        if "optimizer" in changes and changes["optimizer"] not in ("sgd", "ccsgd", "nag"):
            arguments.pop("momentum", None)
        return cls(**arguments | changes)

    @classmethod
    def open(cls, dir: PathLike, *, data: Any = None, model: Any = None, loss: Any = None) -> Self:
        """Open a run from its folder, at its newest intact checkpoint.

        Reading and predicting need no data. To train on, the run loads its data again by itself.

        Args:
            dir: The run's folder, such as "runs/run-001".
            data: The same data again, if it was in memory or has moved.
            model: The same network again, to stand in for the graph in the folder.
            loss: The same loss function again, if it could not be stored as a graph.

        Examples:
            >>> folder = wb.Run("mlp", "moons", epochs=2).fit(progress=False).dir
            >>> len(wb.Run.open(folder).history)
            2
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
        """Restore a run from the file that `pack` wrote. It goes on exactly as the original would.

        Args:
            file: The zip file.
            dir: A new folder for the run. By default it is the next one under ./runs.
            data: The same data again, if it was in memory or has moved.
            model: The same network again, to stand in for the stored graph.
            loss: The same loss function again, if it could not be stored as a graph.

        Raises:
            ValueError: If `file` is not an intact zip file of a run. Nothing is left behind.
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
        """Describe each argument of `Run`, with its type, its default and its choices."""
        return {**settings_of(Run), "batch_size": Setting("batch_size", int, DEFAULT_BATCH_SIZE)}

    def fit(
        self, epochs: int | None = None, *, steps: int | None = None, progress: bool = True
    ) -> Self:
        """Train until the last epoch, or until the run is paused or stopped.

        Interrupting it, as with Ctrl-C, pauses the run with a checkpoint. Call it again to go on.

        Args:
            epochs: A new total of epochs, which includes those that are done.
            steps: Pause once the run has trained on this many batches in all.
            progress: Whether to print the progress and the scores.

        Returns:
            The run itself.

        Raises:
            RunError: If the run fails, as when its loss is no longer a number.

        Examples:
            >>> run = wb.Run("mlp", "moons", epochs=2)
            >>> run.fit(steps=10, progress=False).state
            'paused'
            >>> run.fit(progress=False).state
            'finished'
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
        if progress and self.state in ("finished", "stopped"):
            self._explain_last_scores()
        return self

    def start(self) -> None:
        """Train in the background, from wherever the run stands, and return at once.

        Examples:
            >>> run = wb.Run("mlp", "moons", epochs=2)
            >>> run.start()
            >>> run.wait(), run.state
            (True, 'finished')
        """
        self._driver.start()

    resume = start

    def pause(self) -> None:
        """Halt between two batches, with a checkpoint. The folder stays locked."""
        self._driver.halt("paused")

    def step(self) -> None:
        """Train on one batch, and then stay paused."""
        self._driver.command(self._controller.single_step)

    def stop(self) -> None:
        """Halt between two batches, with a checkpoint, and unlock the folder."""
        self._driver.halt("stopped")

    def wait(self, timeout: float | None = None) -> bool:
        """Wait until the run is no longer running. Look at `state` and `error` afterwards.

        Args:
            timeout: The most seconds to wait.

        Returns:
            False if the time ran out first, and otherwise True.
        """
        return self._driver.wait(timeout)

    def save(self) -> Checkpoint:
        """Write a checkpoint that is kept however many follow it, and return it."""
        return self._driver.command(self._controller.save)

    def set(self, **changes: Any) -> None:
        """Change settings from the next batch on, even while the run trains.

        A new `lr` scales any schedule, and the groups' rates. A new `schedule` counts from the
        run's first step; without `max_update` it spans the `epochs`, also those given with it.
        `frozen`, `exclude` and `relabel` each replace what was set before.

        Args:
            **changes: New values for arguments of `Run`, such as `lr`, `epochs` or `device`.
                `changeable` lists those that this run allows.

        Examples:
            >>> run = wb.Run("mlp", "moons", epochs=1).fit(progress=False)
            >>> run.set(lr=0.0001, epochs=2)
            >>> len(run.fit(progress=False).history)
            2
        """
        self._driver.command(lambda: self._controller.set(changes))
        if "precision" in changes:
            warn_of_idle_precision(self._controller.manifest.config)

    def fork(
        self, at: Moment | None = None, *, dir: PathLike | None = None, **changes: Any
    ) -> Self:
        """Make a new run that goes on from a checkpoint. This run stays as it is.

        Args:
            at: One of `checkpoints`, an epoch's number or "best". By default it is the newest.
            dir: The new run's folder. By default it is a new one beside this run's.
            **changes: Settings that differ from those of that moment, as `set` takes them.

        Examples:
            >>> run = wb.Run("mlp", "moons", epochs=3).fit(progress=False)
            >>> run.fork(at=1, lr=0.01).progress.epoch
            1.0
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
        """Fork a diverging run from its last good checkpoint, with a lower learning rate.

        Args:
            factor: What the learning rate is multiplied by. The rate is lowered further if it
                would still be above any that has worked.
            dir: The new run's folder. By default it is a new one beside this run's.
        """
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
        """Catch up with another process that trains in this folder. Subscribers get its events.

        Returns:
            Whether that process is still there.
        """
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

        Args:
            method: "population" gives the exact variance. "matconvnet" averages the batches'
                standard deviations, which leaves out the variance between batches.
            batch_size: The number of samples in one batch. By default it is the run's.
            sub_batches: Into how many parts a batch is cut. By default it is as in training.
            device: Where to compute. By default it is where the run trains.
            prefetch: Whether to read the next samples on a thread meanwhile.
        """
        batching = {"batch_size": batch_size, "sub_batches": sub_batches, "device": device}
        how = Recalibration.of(self._controller.manifest.config, method, batching, prefetch)
        return self._driver.command(lambda: self._controller.recalibrate(how))

    def subscribe(
        self, on_event: Callable[[Event], object], *, every: int | None = None
    ) -> Callable[[], None]:
        """Have a function called with each new `Event`, such as the end of an epoch.

        The next batch waits for the function, so it may steer the run. If it raises an error,
        there is a warning and the run goes on.

        Args:
            on_event: The function, which takes the event.
            every: Call it instead after every so many steps exactly.

        Returns:
            A function that ends the subscription.

        Examples:
            >>> run, steps = wb.Run("mlp", "moons"), []
            >>> unsubscribe = run.subscribe(lambda event: steps.append(event.step), every=10)
            >>> run = run.fit(steps=25, progress=False)
            >>> steps
            [10, 20]
        """
        every = Setting("every", int, allows_none=True).parse(every)
        check_range("every", every, at_least=1)
        return self._controller.journal.subscribers.add(on_event, every)

    def suspects(self, count: int = 50) -> Any:
        """List the training samples whose labels are likeliest to be wrong. `set` can mend them.

        Those come first that have had the highest loss and the lowest margin, on average over
        all epochs.

        Args:
            count: How many samples to list.

        Returns:
            A DataFrame, indexed by the samples' positions in `data.train`.
        """
        return suspects(self._snapshot(None), count)

    def corrections_table(self) -> Any:
        """A DataFrame of the excluded and the relabelled samples, with their rows in the source."""
        return corrections(self.data, self._controller.manifest.config)

    def corrections_csv(self, path: PathLike | None = None) -> str:
        """The `corrections_table` as CSV text.

        Args:
            path: A file to write the text to as well.
        """
        return as_csv(self.corrections_table().reset_index(), path)

    def find_lr(
        self, start: float = 1e-6, end: float = 10.0, steps: int = 100, *, at: Moment | None = None
    ) -> RangeTest:
        """Suggest a learning rate, by training a copy of the network while the rate rises.

        Args:
            start: The first and lowest rate.
            end: The last and highest rate. The search ends sooner if the loss blows up.
            steps: The number of batches on the way from `start` to `end`.
            at: A checkpoint or an epoch's number to begin at, instead of the present state.

        Returns:
            The `rates`, their `losses`, and a `suggestion` that you can give to `set(lr=...)`.
        """
        return range_test(self._snapshot(at), start, end, Setting("steps", int).parse(steps))

    def layer_history(self) -> Any:
        """A DataFrame of how each layer's weights and gradients have changed.

        It has the rows of `inspect().layers()` for now, each earlier call and some checkpoints.
        """
        import pandas

        rows = self._sizes.until(self._snapshot(None), self.checkpoints, self._snapshot)
        return pandas.DataFrame(rows)

    def hints(self) -> list[Hint]:
        """The problems that the run now shows, such as overfitting, each with what to try."""
        return hints(self._controller, self._curves, lambda: self._snapshot(None))

    def to_code(self) -> str:
        """A script that trains this run again, with every change, to the very same weights."""
        return script_of(self._controller, self.settings())

    def _explain_last_scores(self) -> None:
        """Where they would mislead. Other problems show in those scores."""
        if kept := self._kept:
            print(f"It keeps the best: {kept}.")
        may_lag = self.state == "finished" and keeps_statistics(self._controller)
        if may_lag and (lag := dict(self.hints()).get("lagging statistics")):
            print(f"{lag} Call run.recalibrate_batchnorm().")

    def _attach(
        self, folder: RunFolder, data: Dataset | None, symbol: Symbol | None, parts: Parts
    ) -> Self:
        with contextlib.suppress(OSError):  # now, while it is there; whatever needs it says if not
            folder.read_graph()
        self._controller = Controller(folder, data, symbol, parts)
        self._driver = Driver(self._controller)
        self._curves, self._sizes = Curves(self._controller.journal), SizesOverTime()
        return self
