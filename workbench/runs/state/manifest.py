"""`run.json`: what is fixed when a run is made."""

import json
import math
import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.settings import Setting, check_range, from_json
from workbench.data.dataset import Dataset, fingerprint
from workbench.data.first_release import released_arguments
from workbench.data.intake import Intake
from workbench.data.iterators.loaders import Loader
from workbench.data.preprocess.scaling import Scaling
from workbench.runs.errors import RunError
from workbench.runs.state.config import Config

FORMAT_VERSION = 2


@dataclass(frozen=True)
class DataFacts:
    """Enough of the data to predict without it, to find it again, and to recognise it."""

    name: str
    origin: dict[str, Any]
    fingerprint: dict[str, str | None]
    classes: list[str]  # none, for regression
    class_counts: Shape  # in the training split
    baseline: float | None  # the accuracy of always answering its commonest class
    target_shape: Shape
    intake: Intake
    input_shape: Shape
    scaling: Scaling
    samples_per_epoch: int
    notes: list[str]
    arguments: dict[str, Any] | None = None  # `origin` without what was derived; not in version 1
    target_variance: float | None = None  # the squared error of answering the mean; likewise

    def __post_init__(self) -> None:
        check_range("samples_per_epoch", self.samples_per_epoch, at_least=1)
        if math.prod(self.intake.shape) != math.prod(self.input_shape):
            raise ValueError("a sample's shape and input_shape differ in size")
        self.scaling.check_shape(self.intake.shape)

    @classmethod
    def of(cls, data: Dataset, loader: Loader, scaling: Scaling, batch_size: int) -> "DataFacts":
        y = data.train.labels
        counts = np.bincount(y, minlength=len(data.classes)).tolist() if data.classes else []
        scored = (data.val or data.train).labels
        return cls(
            data.name,
            data._origin,
            fingerprint(data),
            list(data.classes),
            tuple(counts),
            float(np.mean(scored == np.argmax(counts))) if counts else None,
            y.shape[1:],
            data._intake,
            loader.input_shape(data.shape),
            scaling,
            loader.samples_per_epoch(len(y), batch_size),
            list(map(str, data.notes)),
            data._arguments,
            None if counts else float(y.var(axis=0, dtype=np.float64).mean()),
        )

    @property
    def asked(self) -> dict[str, Any]:
        """The `arguments`, or for version 1 the nearest to them."""
        return self.origin if self.arguments is None else self.arguments

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "DataFacts":
        intake, scaling = Intake.from_dict(values["intake"]), from_json(Scaling, values["scaling"])
        if "label_type" not in values["intake"]:  # version 1
            values = {**values, "origin": released_arguments(values["origin"], values["notes"])}
        return from_json(cls, {**values, "intake": intake, "scaling": scaling})


@dataclass(frozen=True)
class Manifest:
    """`config` holds the settings of step 0, also in a fork."""

    config: Config
    data: DataFacts
    id: str  # a name can pass to another run, once this one is deleted
    has_given_start: bool  # whether its first values come from outside, and not from its seed
    parent: dict[str, Any] | None = None  # for a fork: that run's name and id, and the step
    transfer: dict[str, Any] | None = None  # if it started from another network's arrays
    given: dict[str, Any] | None = None  # what `config` cannot tell (given.py); not in version 1

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.data.samples_per_epoch / self.config.batch_size)

    def encode(self) -> bytes:
        return json.dumps({"version": FORMAT_VERSION} | asdict(self), indent=2).encode()

    @classmethod
    def read(cls, path: Path) -> "Manifest":
        try:
            document = json.loads(path.read_bytes())
            if (version := Setting("version", int).parse(document["version"])) > FORMAT_VERSION:
                raise RunError(
                    f"{path} has format version {version}; upgrade the workbench to read it"
                )
            config, data = (
                Config.from_dict(document["config"]),
                DataFacts.from_dict(document["data"]),
            )
            rest = (document[key] for key in ("id", "has_given_start", "parent", "transfer"))
            if not isinstance(given := document.get("given"), dict | None):
                raise ValueError(f"given must be a dict, not {given!r}")
            return replace(cls(config, data, *rest), given=given)
        except KeyError as error:
            raise RunError(f"{path} is damaged: it has no {error}") from None
        except (ValueError, TypeError) as error:
            raise RunError(f"{path} is damaged: {error}") from None


def new_id() -> str:
    return uuid.uuid4().hex
