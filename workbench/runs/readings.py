"""The part of `Run` that only reads."""

import contextlib
import copy
from dataclasses import asdict
from typing import Any

import numpy as np

from workbench.data.columns import Column
from workbench.data.dataset import Dataset, load_arguments
from workbench.data.iterators.loaders import LOADERS
from workbench.data.vocabulary import Vocabulary
from workbench.graph.symbol import Symbol
from workbench.runs.errors import MissingDefinition, RunError
from workbench.runs.inspection.divergence import divergence
from workbench.runs.reports.console import scores_text
from workbench.runs.setup.fine_tuning import Transfer
from workbench.runs.setup.given import arguments_of
from workbench.runs.state.changes import changeable
from workbench.runs.state.config import is_untraced
from workbench.runs.state.progress import Progress
from workbench.runs.storage.folder import Folder
from workbench.runs.storage.journal import Journal
from workbench.runs.storage.plots.chart import Measure
from workbench.runs.storage.record import Record
from workbench.runs.training.controller import Controller
from workbench.runs.training.driver import Driver


class Readings(Record):
    """Of these, only `params` waits for a batch to end."""

    _controller: Controller
    _driver: Driver

    @property
    def state(self) -> str:
        """One of "ready", "running", "paused", "stopped", "finished" and "failed"."""
        return self._controller.state

    @property
    def error(self) -> RunError | None:
        """The error that made the run fail, or else None."""
        return self._controller.error

    @property
    def is_diverging(self) -> bool:
        """Whether the loss has become NaN, stays far above where it began, or has collapsed to
        that of guessing. See `recover`."""
        return divergence(self._controller, self._curves) is not None

    @property
    def config(self) -> dict[str, Any]:
        """A copy of the run's arguments as they now stand, with every default filled in."""
        config = self._controller.manifest.config
        # An earlier release's loader lacks the settings that have come since.
        return asdict(config) | {"loader": LOADERS.spec(config.loader)}

    @property
    def arguments(self) -> dict[str, Any]:
        """Like `config`, but what was left to be derived is still open, such as `lr=None` or
        `device="auto"`. `Run(data=..., **run.arguments)` has the same `config`.

        "model" and "params" are the path or hub name of a trained model. A Symbol or a Block
        gives `symbol`, and starting values from memory are not kept.
        """
        arguments = arguments_of(self._controller.manifest, list(self._controller.position.acts))
        if arguments["model"] is None:
            with contextlib.suppress(MissingDefinition):
                arguments["model"] = self.symbol
        if is_untraced(arguments["loss"]):
            arguments["loss"] = self._controller.learner.parts.loss or arguments["loss"]
        return arguments

    @property
    def choice(self) -> str | None:
        """What the model "auto" chose, in words, or else None. `config` has the details."""
        return self._controller.manifest.choice

    @property
    def data_arguments(self) -> dict[str, Any]:
        """The arguments of `datasets.load` that gave its data. Asking loads nothing."""
        data = self._controller.data
        return data.arguments if data else load_arguments(self._controller.manifest.data.asked)

    @property
    def changeable(self) -> list[str]:
        """The settings that `set` can change in this run."""
        return changeable(self._controller.manifest.config)

    @property
    def symbol(self) -> Symbol:
        """The network, as a Symbol."""
        return self._controller.learner.model.symbol

    @property
    def data(self) -> Dataset:
        """The dataset. A reopened run loads it now, and raises `RunError` if it cannot."""
        return self._controller.loaded_data()

    @property
    def classes(self) -> list[str]:
        """The classes' names, in the order of the columns of `predict`. Regression has none."""
        return list(self._controller.manifest.data.classes)

    @property
    def tags(self) -> list[str]:
        """In a multi-label task, the names of the columns of `predict`."""
        return list(self._controller.manifest.data.intake.tags)

    @property
    def vocabulary(self) -> Vocabulary | None:
        """For a run on texts, the tokens and their numbers. Any other run has None."""
        return self._controller.manifest.data.intake.text

    @property
    def columns(self) -> list[Column]:
        """The columns that `predict` needs in a table, with their kinds and categories."""
        schema = self._controller.manifest.data.intake.table
        return list(schema.columns) if schema and not schema.has_pixels else []

    @property
    def inputs(self) -> dict[str, tuple[int, ...]]:
        """The name and the shape of each input. One without a name is called "data"."""
        return {n: own.intake.shape for n, own in self._controller.manifest.data.inputs.items()}

    @property
    def sample_shape(self) -> tuple[int, ...]:
        """The shape of one sample. Of several inputs, it is that of the largest."""
        return self._controller.manifest.data.intake.shape

    @property
    def task(self) -> str:
        """The kind of problem that it learns, such as "multiclass" or "regression"."""
        return self._controller.manifest.data.task

    @property
    def main_metric(self) -> str:
        """The metric that its task is usually judged by, such as "accuracy", or "loss"."""
        return self._controller.manifest.data.bound_task.main_metric

    @property
    def pictures(self) -> tuple[str, ...]:
        """The kinds of picture that can show its mistakes, as in `Mistakes.pictures`."""
        return self._controller.manifest.data.bound_task.pictures

    @property
    def usual_network(self) -> str | None:
        """The name of the zoo's network for its task, if the task needs one of its own."""
        return self._controller.manifest.data.bound_task.network

    @property
    def baseline(self) -> float | None:
        """The `main_metric` of an answer that takes no learning, such as the commonest training
        class or a series' last value: on the validation split, if there is one. Regression has
        None."""
        return self._controller.manifest.data.baseline

    @property
    def transfer(self) -> Transfer | None:
        """If it started from a trained model, which arrays were loaded, skipped or new."""
        stored = self._controller.manifest.transfer
        return None if stored is None else Transfer(**copy.deepcopy(stored))

    @property
    def history(self) -> list[dict[str, Any]]:
        """The scores of each finished epoch, as a list of dicts.

        Each has "epoch", "samples_per_sec", and keys such as "train_loss" and "val_accuracy".
        """
        return [dict(row) for row in self._controller.position.history]

    @property
    def params(self) -> dict[str, np.ndarray]:
        """Copies of the parameters and of BatchNorm's statistics, in MXNet's layout."""
        return self._driver.command(lambda: self._controller.learner.params())

    @property
    def progress(self) -> Progress:
        """How far the run has come, in steps, epochs and seconds, and how long it has left."""
        return self._controller.progress()

    @property
    def _folder(self) -> Folder:
        return self._controller.folder

    @property
    def _journal(self) -> Journal:
        return self._controller.journal

    @property
    def _kept(self) -> str | None:
        """The epoch that it answers with, if the last one's scores would mislead."""
        best = self.best if self._controller.manifest.config.keep_best else None
        if best is None or best.epoch == len(self._controller.position.history):
            return None
        return f"epoch {best.epoch:g}, with {scores_text(best.metrics)}"

    def __repr__(self) -> str:
        progress = self.progress
        return f"<Run {self.name}: {self.state}, epoch {progress.epoch:.4g} of {progress.epochs}>"

    def _repr_html_(self) -> str:
        manifest, progress = self._controller.manifest, self.progress
        config = manifest.config
        facts: dict[str, object] = {
            "Model": config.model["name"] if config.model else manifest.start_name or "your own",
            "Data": f"{manifest.data.name} ({self.task})",
            "Optimizer": config.optimizer,
            "Learning rate": config.lr,
            "Batch size": config.batch_size,
            "Kept": self._kept,
            "Error": self.error,
        }
        standing = f"{self.state}, epoch {progress.epoch:.4g} of {progress.epochs}"
        return self._html("Run", standing, facts)

    def _usual_metrics(self) -> list[str]:
        return [name for name in self._metrics() if name == self.main_metric != "loss"] + ["loss"]

    def _usual_measure(self) -> Measure:
        return "epoch"
