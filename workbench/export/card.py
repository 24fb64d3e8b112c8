"""`PREFIX-info.json`: what a network's arrays and graph do not tell."""

import json
import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from workbench.backend.arrays import Shape
from workbench.base.settings import Setting, from_json
from workbench.data.dataset import UNNAMED, main_input
from workbench.data.intake import Intake
from workbench.data.options import Options
from workbench.data.preprocess.inputs import Input
from workbench.data.preprocess.scaling import Scaling
from workbench.graph.inference import data_inputs
from workbench.graph.node import Value

FORMAT_VERSION = 2

GRAPH_KEY, CARD_KEY = "symbol", "workbench"  # in the metadata of safetensors and ONNX files


@dataclass(frozen=True)
class Card:
    """Whatever is None is not known. `classes` is empty for regression."""

    classes: list[str] | None = None
    intake: Intake | None = None
    input_shape: Shape | None = None  # of one sample, as the network gets it
    scaling: Scaling | None = None
    reading: dict[str, Any] | None = None  # the `lasting_choices` among those for its data
    positive: str | None = None  # with `threshold`, how one of two classes is decided on
    threshold: float | None = None
    task: str | None = None  # unless it is the usual one for those classes
    raw_outputs: bool = False  # whether `predict` gives them, as after training on a loss function
    # If its samples have named fields: each input, of which the above describe the main one, and
    # the names of the label and of any weight.
    fields: dict[str, Input] = field(default_factory=dict)
    roles: dict[str, str] = field(default_factory=dict)
    target_shape: Shape | None = None  # for a task that gives its predictions that shape

    def __post_init__(self) -> None:
        if self.intake and self.scaling:
            self.scaling.check_shape(self.intake.shape)
        if self.intake and math.prod(self.input_shape or (0,)) != math.prod(self.intake.shape):
            raise ValueError(f"input_shape {self.input_shape} does not fit a sample's shape")
        Options.after(self.reading, {}).for_fields(self.fields, self.roles)

    @cached_property
    def inputs(self) -> dict[str, Input]:
        """Only once all of that is known."""
        assert self.intake
        assert self.input_shape
        assert self.scaling
        main = main_input({n: own.input_shape for n, own in self.fields.items()} or {UNNAMED: ()})
        return self.fields | {main: Input(self.intake, self.input_shape, self.scaling)}

    @cached_property
    def intakes(self) -> dict[str, Intake]:
        return {name: own.intake for name, own in self.inputs.items()}

    def input_shapes(self, heads: Sequence[Value], filled: Container[str]) -> dict[str, Shape]:
        """Those of one sample, for each variable of a graph that is not `filled`."""
        names = data_inputs(heads, filled, len(self.fields) or 1)
        if len(self.fields) <= 1:
            return {names[0]: self.input_shape or ()}
        if unknown := [name for name in names if name not in self.fields]:
            raise ValueError(f"The network's input {unknown[0]!r} is none of {list(self.fields)}")
        return {name: self.fields[name].input_shape for name in names}

    @property
    def decision(self) -> tuple[int | None, float | None]:
        """The positive class's number and the threshold, as the metrics take them."""
        classes = self.classes or []
        positive = classes.index(self.positive) if self.positive in classes else None
        is_yes_or_no = len(classes) == 2 or (self.intake and self.intake.tags)
        return positive, self.threshold if is_yes_or_no else None

    def options(self, skip_damaged: bool, given: Mapping[str, Any]) -> Options:
        """For reading more data, as `given` or else as in training."""
        return self._options(skip_damaged, given) if skip_damaged or given else self._usual_options

    @cached_property
    def _usual_options(self) -> Options:
        return self._options(False, {})

    def _options(self, skip_damaged: bool, given: Mapping[str, Any]) -> Options:
        skips = skip_damaged or bool((self.reading or {}).get("skip_damaged"))
        options = Options.after(self.reading, given).for_fields(self.fields, self.roles)
        return replace(options, skip_damaged=skips, task=self.task)

    def encode(self) -> str:
        return json.dumps({"version": FORMAT_VERSION} | asdict(self), indent=2)

    @classmethod
    def decode(cls, text: str | bytes) -> "Card":
        try:
            document = json.loads(text)
            if (version := Setting("version", int).parse(document.pop("version"))) > FORMAT_VERSION:
                raise ValueError(f"it has format version {version}; upgrade the workbench")
            classes, intake, scaling = (document[key] for key in ("classes", "intake", "scaling"))
            parts = {
                "classes": None if classes is None else list(map(str, classes)),
                "intake": None if intake is None else Intake.from_dict(intake),
                "scaling": None if scaling is None else from_json(Scaling, scaling),
                "fields": {
                    n: Input.from_dict(own) for n, own in document.get("fields", {}).items()
                },
            }
            return from_json(cls, document | parts)
        except KeyError as error:
            raise ValueError(f"its description of the model lacks {error}") from None
        except (TypeError, AttributeError, RecursionError) as error:
            raise ValueError(f"its description of the model is damaged: {error}") from None
