"""`run.json`: what is fixed when a run is made."""

import json
import math
import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.settings import Setting, check_range, from_json
from workbench.data.dataset import UNNAMED, Dataset, Split, fingerprint, main_input
from workbench.data.first_release import released_arguments
from workbench.data.intake import Intake
from workbench.data.iterators.loaders import Loader
from workbench.data.options import lasting_choices
from workbench.data.preprocess.inputs import Input
from workbench.data.preprocess.scaling import Scaling
from workbench.data.tasks import TASKS, Task, usual_task
from workbench.export.card import Card
from workbench.runs.errors import RunError
from workbench.runs.state.config import Config, is_users_function

FORMAT_VERSION = 2


@dataclass(frozen=True)
class DataFacts:
    """Enough of the data to predict without it, to find it again, and to recognise it."""

    name: str
    origin: dict[str, Any]
    fingerprint: dict[str, str | None]
    task: str
    classes: list[str]  # none, for numeric targets
    class_counts: Shape  # in the training split
    baseline: float | None  # the task's main metric for an answer that ignores the sample
    target_shape: Shape
    inputs: dict[str, Input]
    roles: dict[str, str]  # if its fields are named: which is the "label", and any "weight"
    samples_per_epoch: int
    notes: list[str]
    arguments: dict[str, Any] | None = None  # `origin` without what was derived; not in version 1
    target_variance: float | None = None  # the squared error of answering the mean; likewise

    def __post_init__(self) -> None:
        check_range("samples_per_epoch", self.samples_per_epoch, at_least=1)
        check_range("The number of inputs", len(self.inputs), at_least=1)

    @classmethod
    def of(cls, data: Dataset, loader: Loader, scaling: Scaling, batch_size: int) -> "DataFacts":
        y, task, scored = data.train.labels, data._bound_task, data.val or data.train
        counts = (
            np.bincount(y.ravel(), minlength=len(task.classes)).tolist() if task.classes else []
        )
        return cls(
            data.name,
            data._origin,
            fingerprint(data),
            data.task,
            list(data.classes),
            tuple(counts),
            task.baseline(y, scored.labels, scored._x),
            y.shape[1:],
            loader.inputs(data, scaling),
            data._roles,
            loader.samples_per_epoch(len(y), batch_size),
            list(map(str, data.notes)),
            data._arguments,
            None
            if counts or task.targets_are_inputs
            else float(y.var(axis=0, dtype=np.float64).mean()),
        )

    @property
    def bound_task(self) -> Task:
        """Its `task`, for these labels."""
        return TASKS.create(self.task, self.classes, self.target_shape)

    @property
    def has_usual_task(self) -> bool:
        """Whether that is the one that its labels suggest."""
        return self.task == usual_task(self.classes)

    @property
    def main(self) -> str:
        return main_input({name: own.input_shape for name, own in self.inputs.items()})

    @property
    def intake(self) -> Intake:
        return self.inputs[self.main].intake

    @property
    def scaling(self) -> Scaling:
        """Of the main input, and of the targets."""
        return self.inputs[self.main].scaling

    def with_scaling(self, name: str, scaling: Scaling) -> "DataFacts":
        """With that of one input. The targets keep theirs."""
        own = self.inputs[name]
        targets = {key: value for key, value in vars(own.scaling).items() if "target" in key}
        return replace(
            self, inputs=self.inputs | {name: replace(own, scaling=replace(scaling, **targets))}
        )

    def with_plain_targets(self) -> "DataFacts":
        """They get no scaling of their own, though they may share the input's."""
        is_shared = self.bound_task.targets_are_inputs
        scaling = replace(self.scaling, target_mean=0.0, target_std=1.0, covers_targets=is_shared)
        if self.bound_task.form == "series" and self.scaling.target_std != 1:
            levels = np.reshape([scaling.mean, scaling.std], (2, *self.intake.shape))
            levels[..., 0] = [[0], [1]]  # their own past must stay in their units
            mean, std = map(tuple, levels.reshape(2, -1).tolist())
            scaling = replace(scaling, mean=mean, std=std)
        main = replace(self.inputs[self.main], scaling=scaling)
        return replace(self, inputs=self.inputs | {self.main: main})

    @property
    def asked(self) -> dict[str, Any]:
        """The `arguments`, or for version 1 the nearest to them."""
        return self.origin if self.arguments is None else self.arguments

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "DataFacts":
        values = values if "inputs" in values else _from_version_1(values)
        inputs = {name: Input.from_dict(own) for name, own in dict(values["inputs"]).items()}
        return from_json(cls, {**values, "inputs": inputs})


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
    choice: str | None = None  # what "auto" chose, in words

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.data.samples_per_epoch / self.config.batch_size)

    @property
    def start_name(self) -> str | None:
        """That of the trained model that it began from, without the folder or the owner."""
        # The folder may come from any system, and this class parts a path at either slash.
        return PureWindowsPath(self.transfer["source"]).name if self.transfer else None

    @property
    def card(self) -> Card:
        """What an export needs beside the network."""
        data, config = self.data, self.config
        return Card(
            list(data.classes),
            data.intake,
            data.inputs[data.main].input_shape,
            data.scaling,
            lasting_choices(data.origin),
            config.positive,
            config.threshold,
            task=None if data.has_usual_task else data.task,
            raw_outputs=is_users_function(config.loss),
            fields=data.inputs if data.roles else {},
            roles=data.roles,
            target_shape=None if data.bound_task.form == "labels" else data.target_shape,
        )

    @cached_property
    def class_weights(self) -> np.ndarray | None:
        """One for each class. Balanced ones give every class the same total, and average to 1."""
        chosen, counts = self.config.class_weights, np.array(self.data.class_counts)
        if isinstance(chosen, dict):
            return np.array([chosen.get(name, 1.0) for name in self.data.classes])
        share = counts.sum() / max(1, np.count_nonzero(counts))
        return chosen and np.where(counts, share / counts.clip(1), 1)

    def weights_of(self, split: Split, rows: Any = slice(None)) -> np.ndarray | None:
        """How much those samples count in the loss, unless all count alike."""
        own = None if split.weights is None else split.weights[rows]
        if self.class_weights is None:
            return own
        return np.asarray(self.class_weights[split.labels[rows]] * (1 if own is None else own))

    def encode(self) -> bytes:
        return json.dumps({"version": FORMAT_VERSION} | asdict(self), indent=2).encode()

    @classmethod
    def from_dict(cls, document: Mapping[str, Any]) -> "Manifest":
        config, data = Config.from_dict(document["config"]), DataFacts.from_dict(document["data"])
        rest = (document[key] for key in ("id", "has_given_start", "parent", "transfer"))
        if not isinstance(given := document.get("given"), dict | None):
            raise ValueError(f"given must be a dict, not {given!r}")
        choice = Setting("choice", str, allows_none=True).parse(document.get("choice"))
        return replace(cls(config, data, *rest), given=given, choice=choice)


@dataclass(frozen=True)
class WatchManifest:
    """For a loop of the user's own, of which little is known."""

    id: str
    model: str  # the classes of its networks
    optimizer: str  # likewise
    lr: float | None  # at the start
    parent = None

    def encode(self) -> bytes:
        facts = asdict(self)
        document = {"version": FORMAT_VERSION, "id": facts.pop("id"), "watch": facts}
        return json.dumps(document, indent=2).encode()


def read_manifest(path: Path) -> Manifest | WatchManifest:
    try:
        document = json.loads(path.read_bytes())
        if (version := Setting("version", int).parse(document["version"])) > FORMAT_VERSION:
            raise RunError(f"{path} has format version {version}; upgrade the workbench to read it")
        if "watch" in document:
            return from_json(WatchManifest, {"id": document["id"], **document["watch"]})
        return Manifest.from_dict(document)
    except KeyError as error:
        raise RunError(f"{path} is damaged: it has no {error}") from None
    except (ValueError, TypeError) as error:
        raise RunError(f"{path} is damaged: {error}") from None


def new_id() -> str:
    return uuid.uuid4().hex


def _from_version_1(data: Mapping[str, Any]) -> dict[str, Any]:
    """Its samples were one array."""
    rest = dict(data)
    only = {key: rest.pop(key) for key in ("intake", "input_shape", "scaling")}
    origin = released_arguments(data["origin"], data["notes"])
    fields = {"task": usual_task(data["classes"]), "inputs": {UNNAMED: only}, "roles": {}}
    return rest | fields | {"origin": origin}
