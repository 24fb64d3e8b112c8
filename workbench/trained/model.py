"""`TrainedModel`: a network with its values, apart from any run."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.files import PathLike
from workbench.base.notes import warn_of
from workbench.data.columns import Schema
from workbench.data.dataset import Samples
from workbench.data.inputs import read_like
from workbench.data.intake import Intake
from workbench.data.options import Reading
from workbench.data.photos.records import RecordAlbum
from workbench.data.preprocess.conforming import conform
from workbench.data.preprocess.scaling import Scaling
from workbench.export.files import Format, write_model
from workbench.graph.inference import last_computation, probability_function, without_labels
from workbench.graph.symbol import Symbol, heads_of
from workbench.metrics.metric import METRICS
from workbench.metrics.scoreboard import Scoreboard
from workbench.ops.softmax import Softmax
from workbench.trained.answers import as_table, inputs_for
from workbench.trained.files import Found
from workbench.trained.predictor import Predictor

_PREDICT_TARGETS = "LinearRegressionOutput", "MAERegressionOutput"
_TOP_K = 5


class TrainedModel:
    """Made by `model.load`. To train it further, give it to `Run` as the model or as `params`."""

    def __init__(self, source: str, found: Found) -> None:
        self.source, self._found, self._card = source, found, found.card
        self._predictor: Predictor | None = None

    @property
    def symbol(self) -> Symbol | None:
        """The network, unless the files hold only arrays."""
        return self._found.symbol

    @property
    def params(self) -> dict[str, np.ndarray]:
        """Copies of the parameters and statistics."""
        return {name: array.copy() for name, array in self._found.params.items()}

    @property
    def classes(self) -> list[str] | None:
        """None if they are not known, and empty for regression."""
        return self._card.classes and list(self._card.classes)

    @property
    def shape(self) -> Shape | None:
        """That of one sample, if it is known."""
        return self._card.intake.shape if self._card.intake else None

    @property
    def columns(self) -> list[str] | None:
        """The names of the columns that it takes, if it was trained on a table."""
        return [column.name for column in self._schema.columns] if self._schema else None

    @property
    def label(self) -> str | None:
        """The name of the column that it predicts, if it was trained on a table."""
        return self._schema.label if self._schema else None

    def predict(self, x: Any, *, skip_damaged: bool = False, **reading: Unpack[Reading]) -> Any:
        """For raw samples, tables or photos, one probability for each class if the classes are
        known. Otherwise the network's own output, or a list if it has several.

        `x`, `skip_damaged` and `reading` are as in `Run.predict`.
        """
        self._preparation()
        inputs = inputs_for(self._card, x, skip_damaged, reading)
        outputs = self._predict_all(inputs.samples, bool(self.classes))
        is_list = isinstance(outputs, list)
        return list(map(inputs.for_each_row, outputs)) if is_list else inputs.for_each_row(outputs)

    def predict_table(
        self,
        x: Any,
        *,
        skip_damaged: bool = False,
        with_inputs: bool = False,
        **reading: Unpack[Reading],
    ) -> Any:
        """A DataFrame with each sample's name, label and probabilities. The arguments are as in
        `Run.predict_table`."""
        if self.classes is None and not self._is_regression:
            raise ValueError(f"{self.source} does not name its classes; load it with classes=")
        self._preparation()
        inputs = inputs_for(self._card, x, skip_damaged, reading, with_inputs)
        predictions = self._predict_all(inputs.samples, bool(self.classes))
        return as_table(self._card, inputs, predictions, with_inputs)

    def evaluate(
        self, source: Any, *, skip_damaged: bool = False, **reading: Unpack[Reading]
    ) -> dict[str, float]:
        """The metrics on a source's validation split, with a warning that says so, or without
        one on all of it. `skip_damaged` and `reading` are as in `Run.predict`."""
        intake, _ = self._preparation()
        blank = self._predict_all(np.zeros((1, *intake.shape), np.float32), not self._is_regression)
        if isinstance(blank, list):
            raise ValueError(f"{self.source} has several outputs, so it cannot be scored")
        numbers = [] if self._is_regression else list(map(str, range(blank.shape[1])))
        classes = self.classes or numbers
        data = read_like(source, intake, classes, self._card.options(skip_damaged, reading))
        warn_of(data.notes)
        own_classes, targets = data.classes, data.train.labels.shape[1:]
        if not self.classes and not all(map(str.isdecimal, own_classes)):
            if not isinstance(getattr(data.train._x, "album", None), RecordAlbum):
                raise ValueError(
                    f"{self.source} does not name its classes, so {data.name}'s cannot be matched. "
                    "Give classes (--classes), in the order of the network's outputs"
                )
            own_classes = list(map(str, range(len(own_classes))))  # records hold class numbers
        split = conform(data.train, own_classes, intake.shape, classes, () if classes else targets)
        scores, labels = _scoreboard(len(classes), *self._card.decision), split.labels
        for (predictions,) in self._predictions(split._x, bool(classes)):
            scores.update(labels[: len(predictions)], predictions, len(predictions))
            labels = labels[len(predictions) :]
        return scores.values() | {"samples": len(split)}

    def export(self, path: PathLike, format: Format | None = None) -> list[Path]:
        """Write it as files whose names start with `path`, and list those."""
        found = self._found
        return write_model(path, format, found.symbol, found.params, found.card, found.files)

    def __repr__(self) -> str:
        count = sum(array.size for array in self._found.params.values())
        return f"<TrainedModel {self.source}: {count:,} values in {len(self._found.params)} arrays>"

    @property
    def _schema(self) -> Schema | None:
        """A table of pixels counts as images."""
        schema = self._card.intake.table if self._card.intake else None
        return None if schema is None or schema.has_pixels else schema

    @property
    def _is_regression(self) -> bool:
        if self.classes is not None or self.symbol is None:
            return self.classes == []
        last = heads_of(self.symbol)[0].operator
        return last is not None and last.op_name in _PREDICT_TARGETS

    def _preparation(self) -> tuple[Intake, Scaling]:
        card = self._card
        lacks = {
            "its network: give network (--network), a zoo name or a -symbol.json file": self.symbol,
            "its input's shape: give shape (--shape), such as 3,224,224": card.intake,
            "how inputs were scaled: give mean, std or scale (--mean, --std, --scale) for "
            "(x − mean)·scale/std, or scale=1 if they were not": card.scaling,
        }
        if self.symbol is None or card.intake is None or card.scaling is None:
            questions = "".join(
                f"\n- {question}" for question, known in lacks.items() if known is None
            )
            raise ValueError(f"{self.source} does not tell{questions}")
        return card.intake, card.scaling

    def _predictions(self, x: Samples, as_probabilities: bool) -> Iterator[list[np.ndarray]]:
        intake, scaling = self._preparation()
        assert self.symbol is not None
        shape = self._card.input_shape or intake.shape
        self._predictor = self._predictor or Predictor(self.symbol, self._found.params, shape)
        last = last_computation(without_labels(heads_of(self.symbol))[0])
        has_scores = probability_function(last.operator) is None
        scaling.check_units(x.dtype)
        for outputs in self._predictor.outputs(x, scaling):
            if len(outputs) > 1:
                yield outputs
            elif as_probabilities:
                yield [_probabilities(outputs[0], has_scores, len(self.classes or ()))]
            else:
                yield [scaling.to_targets(outputs[0])]

    def _predict_all(self, x: Samples, as_probabilities: bool) -> Any:
        if not len(x):
            raise ValueError("There are no samples to predict for")
        batches = self._predictions(x, as_probabilities)
        outputs = list(map(np.concatenate, zip(*batches, strict=True)))
        return outputs if len(outputs) > 1 else outputs[0]


def _probabilities(outputs: np.ndarray, are_scores: bool, classes: int) -> np.ndarray:
    rows = outputs.reshape(len(outputs), -1)
    if rows.shape[1] == 1:  # it is for the second of two classes
        rows = np.concatenate([np.zeros_like(rows) if are_scores else 1 - rows, rows], axis=1)
    if rows.shape[1] < classes:
        raise ValueError(
            f"The network has {rows.shape[1]} outputs, but {classes} classes are named"
        )
    return np.asarray(Softmax().forward(rows)) if are_scores else rows


def _scoreboard(classes: int, positive: int | None, threshold: float | None) -> Scoreboard:
    if not classes:
        return Scoreboard(METRICS.create(name, average="micro") for name in ("mse", "mae"))
    top = [METRICS.create("top_k_accuracy", top_k=_TOP_K)] if classes > _TOP_K else []
    accuracy = METRICS.create("accuracy", positive=positive, threshold=threshold)
    return Scoreboard([accuracy, *top, METRICS.create("logloss")])
