"""`PREFIX-info.json`: what a network's arrays and graph do not tell."""

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from workbench.backend.arrays import Shape
from workbench.base.settings import Setting, from_json
from workbench.data.intake import Intake
from workbench.data.options import Options
from workbench.data.preprocess.scaling import Scaling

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

    def __post_init__(self) -> None:
        if self.intake and self.scaling:
            self.scaling.check_shape(self.intake.shape)
        if self.intake and math.prod(self.input_shape or (0,)) != math.prod(self.intake.shape):
            raise ValueError(f"input_shape {self.input_shape} does not fit a sample's shape")
        Options.after(self.reading, {})

    @property
    def decision(self) -> tuple[int | None, float | None]:
        """The positive class's number and the threshold, as the metrics take them."""
        classes = self.classes or []
        positive = classes.index(self.positive) if self.positive in classes else None
        return positive, self.threshold if len(classes) == 2 else None

    def options(self, skip_damaged: bool, given: Mapping[str, Any]) -> Options:
        """For reading more data, as `given` or else as in training."""
        skips = skip_damaged or bool((self.reading or {}).get("skip_damaged"))
        return replace(Options.after(self.reading, given), skip_damaged=skips)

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
            }
            return from_json(cls, document | parts)
        except KeyError as error:
            raise ValueError(f"its description of the model lacks {error}") from None
        except (TypeError, AttributeError, RecursionError) as error:
            raise ValueError(f"its description of the model is damaged: {error}") from None
