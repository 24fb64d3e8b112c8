"""`TrainedModel`: a network with its values, apart from any run."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.devices import cpu
from workbench.backend.memory import for_reading
from workbench.base import html
from workbench.base.files import PathLike
from workbench.base.notes import warn_of
from workbench.data.columns import Schema
from workbench.data.dataset import UNNAMED, Samples
from workbench.data.labelled import read_like
from workbench.data.options import Reading
from workbench.data.photos.records import RecordAlbum
from workbench.data.preprocess.conforming import conform
from workbench.data.tasks import TASKS, Task, usual_task
from workbench.data.vocabulary import Vocabulary
from workbench.export.files import Format, write_model
from workbench.graph.display import layers
from workbench.graph.inference import data_inputs
from workbench.graph.symbol import Symbol, heads_of
from workbench.metrics.metric import METRICS
from workbench.metrics.scoreboard import Scoreboard
from workbench.trained.answers import as_returned, as_table, inputs_for
from workbench.trained.compiled import Workplace
from workbench.trained.files import Found
from workbench.trained.generation import generate
from workbench.trained.heads import final_function
from workbench.trained.predictor import ForwardGraph, Predictor, Readout

_PREDICT_TARGETS = "LinearRegressionOutput", "MAERegressionOutput"
_TOP_K = 5
_BATCH_VALUES, _LARGEST_BATCH = 1 << 21, 256


class TrainedModel:
    """A trained network, which predicts, scores and exports.

    `model.load` makes it, from what it `found` in a `source`. To train it further, give it to `Run`
    as the model or as `params`.
    """

    def __init__(self, source: str, found: Found) -> None:
        self.source, self._found, self._card = source, found, found.card
        self._predictor: Predictor | None = None
        self._readouts: dict[tuple[str, ...], Readout] = {}  # by their classes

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
    def tags(self) -> list[str]:
        """In a multi-label task, the names of the columns of `predict`."""
        return list(self._card.intake.tags) if self._card.intake else []

    @property
    def vocabulary(self) -> Vocabulary | None:
        """If it takes texts, the numbers that their tokens have."""
        return self._card.intake.text if self._card.intake else None

    @property
    def shape(self) -> Shape | None:
        """That of one sample, if it is known."""
        return self._card.intake.shape if self._card.intake else None

    @property
    def inputs(self) -> dict[str, Shape] | None:
        """Each input's name and shape, if they are known. An only input may be named "data"."""
        if len(fields := self._card.fields) > 1:
            return {name: own.intake.shape for name, own in fields.items()}
        return None if self.shape is None else {next(iter(fields), UNNAMED): self.shape}

    @property
    def columns(self) -> list[str] | None:
        """The names of the columns that it takes, if it was trained on a table."""
        return [column.name for column in self._schema.columns] if self._schema else None

    @property
    def label(self) -> str | None:
        """The name of the column or the field that it predicts, if that had one."""
        return self._schema.label if self._schema else self._card.roles.get("label")

    def predict(self, x: Any, *, skip_damaged: bool = False, **reading: Unpack[Reading]) -> Any:
        """For raw samples, tables or photos, one probability for each class if the classes are
        known. Otherwise the network's own output, or a list if it has several.

        `x`, `skip_damaged` and `reading` are as in `Run.predict`.
        """
        self._check_known()
        inputs = inputs_for(self._card, x, skip_damaged, reading)
        if len(outputs := self._outputs(inputs.samples)) == 1:
            outputs = self._readout(self.classes).predictions(*outputs)
        return as_returned(inputs, outputs)

    def generate(
        self,
        prompt: str = "",
        length: int = 200,
        temperature: float = 1.0,
        seed: int | None = None,
        *,
        top_k: int | None = None,
    ) -> str:
        """Have a language model go on with a text, one character at a time.

        Args:
            prompt: The text to begin with. The result begins with it too.
            length: How many characters to add.
            temperature: Below 1 it favours the likely characters, and 0 always takes the likeliest.
            seed: The same seed gives the same text.
            top_k: Draw only from this many of the likeliest characters.
        """
        self._check_known()

        def probabilities(windows: np.ndarray) -> np.ndarray:
            return self._readout(self.classes).estimates(self._only_output({UNNAMED: windows}))

        return generate(probabilities, self._card.intake, prompt, length, temperature, top_k, seed)

    def predict_table(
        self,
        x: Any,
        *,
        skip_damaged: bool = False,
        with_inputs: bool = False,
        **reading: Unpack[Reading],
    ) -> Any:
        """A DataFrame with each sample's name, label and probabilities.

        `x`, `skip_damaged`, `with_inputs` and `reading` are as in `Run.predict_table`.
        """
        if self.classes is None and not self._is_regression:
            raise ValueError(f"{self.source} does not name its classes; load it with classes=")
        self._check_known()
        inputs = inputs_for(self._card, x, skip_damaged, reading, with_inputs)
        readout = self._readout(self.classes)
        estimates = readout.estimates(self._only_output(inputs.samples))
        return as_table(self._card, readout.task, inputs, estimates, with_inputs)

    def evaluate(
        self, source: Any, *, skip_damaged: bool = False, **reading: Unpack[Reading]
    ) -> dict[str, float]:
        """The metrics on a source's validation split, with a warning that says so, or without
        one on all of it. `skip_damaged` and `reading` are as in `Run.predict`."""
        self._check_known()
        intakes, classes = self._card.intakes, self.classes or []
        if not (classes or self._is_regression):
            blank = {name: np.zeros((1, *own.shape), np.float32) for name, own in intakes.items()}
            classes = list(map(str, range(max(2, self._only_output(blank).size))))
        data = read_like(source, intakes, classes, self._card.options(skip_damaged, reading))
        warn_of(data.notes)
        own_classes, targets = data.classes, data.train.labels.shape[1:]
        if not self.classes and not all(map(str.isdecimal, own_classes)):
            if not isinstance(getattr(data.train._x, "album", None), RecordAlbum):
                raise ValueError(
                    f"{self.source} does not name its classes, so {data.name}'s cannot be matched. "
                    "Give classes (--classes), in the order of the network's outputs"
                )
            own_classes = list(map(str, range(len(own_classes))))  # records hold class numbers
        targets = self._card.target_shape or (() if classes else targets)
        split = conform(data.train, own_classes, data.shape, classes, targets)
        readout = self._readout(classes)
        scores, outputs = self._scoreboard(readout.task), self._only_output(split._inputs)
        scores.update(split.labels, readout.estimates(outputs), len(split))
        return scores.values() | {"samples": len(split)}

    def export(
        self, path: PathLike, format: Format | None = None, *, preprocessing: bool = False
    ) -> list[Path]:
        """Write it as files whose names start with `path`, and list those. `format` and
        `preprocessing` are as in `Run.export`."""
        found = self._found
        return write_model(
            path, format, found.symbol, found.params, found.card, found.files, preprocessing
        )

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_predictor": None, "_readouts": {}}  # its plans hold addresses

    def __repr__(self) -> str:
        return f"<TrainedModel {self.source}: {self._size}>"

    def _repr_html_(self) -> str:
        facts = {
            "Inputs": html.listed(f"{name} {shape}" for name, shape in (self.inputs or {}).items()),
            "Columns": html.listed(self.columns or ()),
            "Label": self.label,
            "Classes": html.listed(self.classes or ()),
            "Tags": html.listed(self.tags),
        }
        arrays = [(name, array.shape) for name, array in self._found.params.items()]
        symbol = self.symbol
        parts = (
            html.table(["Array", "Shape"], arrays) if symbol is None else layers(heads_of(symbol))
        )
        return html.card("Model", self.source, self._size, html.facts(facts), parts)

    @property
    def _size(self) -> str:
        arrays = self._found.params.values()
        return f"{sum(array.size for array in arrays):,} values in {len(arrays)} arrays"

    @property
    def _schema(self) -> Schema | None:
        """A table of pixels counts as images."""
        schema = self._card.intake.table if self._card.intake else None
        return None if schema is None or schema.has_pixels else schema

    @property
    def _weight(self) -> str | None:
        return self._schema.weight if self._schema else self._card.roles.get("weight")

    @property
    def _is_regression(self) -> bool:
        if self.classes is not None or self.symbol is None:
            return self.classes == []
        last = heads_of(self.symbol)[0].operator
        return last is not None and last.op_name in _PREDICT_TARGETS

    def _check_known(self) -> None:
        card = self._card
        if self._predictor:
            return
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

    def _readout(self, classes: list[str] | None) -> Readout:
        card, classes = self._card, classes or []
        assert card.scaling is not None
        if (key := tuple(classes)) not in self._readouts:
            assert self.symbol is not None
            task = TASKS.create(card.task or usual_task(classes), classes, card.target_shape)
            gives_scores = final_function(self.symbol) is None
            self._readouts[key] = Readout(task, card.scaling, gives_scores, card.raw_outputs)
        return self._readouts[key]

    def _outputs(self, samples: Mapping[str, Samples]) -> list[np.ndarray]:
        inputs, params = self._card.inputs, self._found.params
        for name, x in samples.items():
            if not len(x):
                raise ValueError("There are no samples to predict for")
            inputs[name].scaling.check_units(x.dtype)
        if self._predictor is None:
            assert self.symbol is not None
            heads = heads_of(self.symbol)
            graph = ForwardGraph.of(heads, inputs, data_inputs(heads, params, len(inputs)))
            values = {name: for_reading(array) for name, array in params.items()}
            size = _BATCH_VALUES // sum(math.prod(own.input_shape) for own in inputs.values())
            size = min(_LARGEST_BATCH, max(1, size))
            self._predictor = Predictor(graph, Workplace(cpu(), values), size)
        return self._predictor.all_outputs(samples)

    def _only_output(self, samples: Mapping[str, Samples]) -> np.ndarray:
        """Or the first, if its run had a loss that took them all."""
        if len(outputs := self._outputs(samples)) > 1 and not self._card.raw_outputs:
            raise ValueError(f"{self.source} has several outputs, so it cannot be scored")
        return outputs[0]

    def _scoreboard(self, task: Task) -> Scoreboard:
        """A top-5 accuracy is usual for networks with many classes."""
        names = list(task.metrics)
        if len(task.classes) > _TOP_K and task.class_axis is None:
            names.insert(1, "top_k_accuracy")
        shared: dict[str, Any] = dict(
            zip(("positive", "threshold"), self._card.decision, strict=True)
        )
        shared |= {"average": "micro", "top_k": _TOP_K}
        return Scoreboard((METRICS.build_with({"name": n}, shared) for n in names), task.decisions)
