"""The part of `Run` that uses the trained network: predicting, scoring and exporting."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, Unpack

import numpy as np

from workbench.base.files import PathLike
from workbench.base.settings import Setting
from workbench.data.inputs import Inputs
from workbench.data.options import Reading
from workbench.export.card import Card
from workbench.export.files import Format, pack_model, write_model
from workbench.formats.spreadsheets import as_csv
from workbench.runs.inspection.inspection import Inspection
from workbench.runs.inspection.snapshot import SPLITS, Snapshot
from workbench.runs.readings import Readings
from workbench.runs.setup.data import to_evaluate
from workbench.runs.step.learner import Learner, values_in
from workbench.runs.storage.checkpoints import Checkpoint, Moment
from workbench.runs.training.evaluation import evaluate
from workbench.runs.training.packing import (
    ENDINGS,
    PackFormat,
    file_for,
    last_to_pack,
    pack_run,
)
from workbench.trained.answers import as_returned, as_table, inputs_for
from workbench.trained.predictor import Readout

T = TypeVar("T")


class Answers(Readings):
    """None of these changes the run."""

    _best: tuple[Checkpoint | None, Learner] | None = None

    def inspect(self, at: Moment | None = None) -> Inspection:
        """Take a copy of the network, to look at its mistakes, its scores and its insides.

        Args:
            at: The checkpoint to use: one of `checkpoints`, an epoch's number, "best" or "last".
                By default it is the one that `predict` uses.
        """
        return Inspection(self._snapshot(self._meant(at)))

    def predict(
        self,
        x: Any,
        *,
        at: Moment | None = None,
        skip_damaged: bool = False,
        **reading: Unpack[Reading],
    ) -> Any:
        """The network's answers for raw samples, which the run prepares as it did in training.

        Args:
            x: The samples: an array, a dict of named fields, a DataFrame or a table's file, texts,
                or photos. Photos are a path or a PIL image, a list of those, or a folder.
            at: The checkpoint to use: one of `checkpoints`, an epoch's number, "best" or "last".
                By default it is the present state, or with `keep_best` the best epoch.
            skip_damaged: Whether to leave out photos that cannot be read. Without it, such a photo
                gets a row of NaN if training skipped damaged ones, and is otherwise an error.
            **reading: How a table is written: `sheet`, `header`, `separator`, `decimal`,
                `day_first`, `encoding` and `as_is`, as in `datasets.load`. By default the choices
                for the training data hold, where they fit.

        Returns:
            For each sample, a probability for each of `classes`, or in regression its targets.
            Other tasks give their own answers, such as masks. If the loss is a function of your
            own, it is the network's output as it is, or a list if there are several.

        Examples:
            >>> x = np.linspace(-1, 1, 200).reshape(-1, 1)
            >>> y = np.where(x[:, 0] > 0, "right", "left")
            >>> run = wb.Run("mlp", (x, y), epochs=30).fit(progress=False)
            >>> [run.classes[best] for best in run.predict([[-0.8], [0.8]]).argmax(axis=1)]
            ['left', 'right']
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
        """Have a language model go on with a text, one character at a time.

        Args:
            prompt: The text to begin with. The result begins with it too.
            length: How many characters to add.
            temperature: Below 1 it favours the likely characters, and 0 always takes the likeliest.
            seed: The same seed gives the same text.
            top_k: Draw only from this many of the likeliest characters.
            at: The checkpoint to use: one of `checkpoints`, an epoch's number, "best" or "last".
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
        """A DataFrame of the answers, with each sample's name, label and probabilities.

        It keeps the index of a DataFrame that is given, and has a column "problem" if some row
        has no answer. Its `attrs["answers"]` lists the columns that are not inputs.

        Args:
            x: The samples, as for `predict`.
            at: The checkpoint to use: one of `checkpoints`, an epoch's number, "best" or "last".
            skip_damaged: Whether to leave out photos that cannot be read.
            with_inputs: Whether to put the table's own columns, or the photos' files, in place of
                the names. A skipped photo then keeps its row.
            **reading: How a table is written, as for `predict`.
        """
        inputs = inputs_for(self._card, x, skip_damaged, reading, with_inputs)
        readout, outputs = self._outputs(inputs, at)
        return as_table(self._card, readout.task, inputs, readout.estimates(outputs), with_inputs)

    def predict_csv(
        self, x: Any, path: PathLike | None = None, *, at: Moment | None = None, **options: Any
    ) -> str:
        """The samples and their answers as CSV text, in which a spreadsheet finds no formula.

        Args:
            x: The samples, as for `predict`.
            path: A file to write the text to as well.
            at: The checkpoint to use: one of `checkpoints`, an epoch's number, "best" or "last".
            **options: Further arguments of `predict_table`.
        """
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
        """Score the network on labelled data.

        Args:
            source: "train", "val" or "test", a split such as `run.data.val`, or anything that
                `datasets.load` takes. If that has a validation split of its own, only it is scored,
                and a warning says so.
            at: The checkpoint to use: one of `checkpoints`, an epoch's number, "best" or "last".
            skip_damaged: Whether to leave out photos that cannot be read.
            **reading: How a table is written, as for `predict`.

        Returns:
            The loss and each metric, by name.

        Examples:
            >>> run = wb.Run("mlp", "moons", epochs=5).fit(progress=False)
            >>> run.evaluate(run.data.val)["accuracy"] > 0.85
            True
        """
        if isinstance(source, str) and source in SPLITS and not Path(source).exists():
            source = self._snapshot(None).split(source)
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
        """Write the network as files for other programs, and return their paths.

        Its classes and its preprocessing go into PATH-info.json. `pack` writes one file instead.

        Args:
            path: What the files' names begin with.
            format: "mxnet", "safetensors" or "onnx". It can be left out if the suffix tells it.
            at: The checkpoint to use: one of `checkpoints`, an epoch's number, "best" or "last".
            preprocessing: Whether an ONNX model takes raw columns or pixels. It then gives what
                `predict` does, and the classes' names.
        """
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

        Args:
            path: A file, which gets the suffix if it lacks it. Or a folder, in which the file is
                named after the run and the step.
            format: "run" is a zip file of the run's folder, from which `unpack` goes on training.
                "safetensors", "onnx" and "mxnet" (a zip file) hold only the network, its classes
                and its preprocessing.
            at: The checkpoint to use: one of `checkpoints`, an epoch's number, "best" or "last".
                By default it is as for `predict`, but a "run" goes up to the present state.
            preprocessing: Whether an ONNX model takes raw columns or pixels, as for `export`.

        Examples:
            >>> run = wb.Run("mlp", "moons", epochs=1).fit(progress=False)
            >>> model = wb.model.load(run.pack("moons.safetensors", "safetensors"))
            >>> model.classes == run.classes
            True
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
