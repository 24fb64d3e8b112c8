"""`run.json`: what is fixed when a run is made."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.registry import Spec
from workbench.base.settings import Setting, check_range, parse_settings, settings_of
from workbench.data.dataset import Dataset, fingerprint
from workbench.data.loaders import LOADERS
from workbench.runs.config import Config
from workbench.runs.errors import RunError

FORMAT_VERSION = 1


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
    sample_shape: Shape
    input_shape: Shape
    scale: float
    samples_per_epoch: int

    def __post_init__(self) -> None:
        check_range("samples_per_epoch", self.samples_per_epoch, at_least=1)
        if math.prod(self.sample_shape) != math.prod(self.input_shape):
            raise ValueError("sample_shape and input_shape differ in size")

    @classmethod
    def of(cls, data: Dataset, loader_spec: Spec, batch_size: int) -> "DataFacts":
        loader, (x, y) = LOADERS.build(loader_spec), data.train.arrays()
        counts = np.bincount(y, minlength=len(data.classes)).tolist() if data.classes else []
        scored = (data.val or data.train).arrays()[1]
        return cls(
            data.name,
            data._origin,
            fingerprint(data),
            list(data.classes),
            tuple(counts),
            float(np.mean(scored == np.argmax(counts))) if counts else None,
            y.shape[1:],
            data.shape,
            loader.input_shape(data.shape),
            loader.scale(x.dtype),
            loader.samples_per_epoch(len(y), batch_size),
        )


@dataclass(frozen=True)
class Manifest:
    config: Config
    data: DataFacts
    parent: dict[str, Any] | None = None  # for a fork: the folder and step that it came from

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
            data = DataFacts(**parse_settings("data", settings_of(DataFacts), document["data"]))
            return cls(Config.from_dict(document["config"]), data, document["parent"])
        except KeyError as error:
            raise RunError(f"{path} is damaged: it has no {error}") from None
        except (ValueError, TypeError) as error:
            raise RunError(f"{path} is damaged: {error}") from None
