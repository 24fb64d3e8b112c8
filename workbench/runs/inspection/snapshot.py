"""A private copy of a run at one moment."""

import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workbench.base.settings import Setting
from workbench.data.dataset import Dataset, Split
from workbench.runs.state.changes import steered
from workbench.runs.state.config import Config
from workbench.runs.state.corrections import relabelled
from workbench.runs.state.manifest import Manifest
from workbench.runs.state.progress import Position
from workbench.runs.step.learner import Learner
from workbench.runs.storage.checkpoints import Moment, find
from workbench.runs.training.controller import Controller

SPLITS = "val", "train", "test"


@dataclass(frozen=True)
class Snapshot:
    _controller: Controller
    manifest: Manifest
    position: Position
    arrays: dict[str, np.ndarray]

    @classmethod
    def now(cls, controller: Controller) -> "Snapshot":
        """Only for the run's owner."""
        arrays = {name: array.copy() for name, array in controller.learner.arrays().items()}
        position = replace(controller.position, history=list(controller.position.history))
        position.sample_scores = copy.deepcopy(position.sample_scores)
        return cls(controller, controller.manifest, position, arrays)

    @classmethod
    def saved(cls, controller: Controller, at: Moment) -> "Snapshot":
        store, first = controller.folder.checkpoints, controller.first_manifest
        try:
            arrays, position = store.read(find(store.listed(), at).path)
        except FileNotFoundError:  # it has just been pruned; `find` says so, or finds a new best
            arrays, position = store.read(find(store.listed(), at).path)
        config = steered(first.config, position.changes)
        return cls(controller, replace(first, config=config), position, arrays)

    @property
    def data(self) -> Dataset:
        return self._controller.loaded_data()

    @property
    def train(self) -> Split:
        """The training split, with the labels that the run learns from."""
        return relabelled(self.data.train, self.manifest.config)

    def split(self, name: str | None) -> Split:
        """By default the validation split, if there is one."""
        data = self.data
        Setting("split", str, allows_none=True, choices=SPLITS).parse(name)
        if name in ("val", "test") and not getattr(data, name):
            title = "validation" if name == "val" else name
            raise ValueError(
                f"This run has no {title} split; {name}= makes one when data is loaded"
            )
        return (
            data.test
            if name == "test" and data.test
            else (name != "train" and data.val) or self.train
        )

    @cached_property
    def learner(self) -> Learner:
        """For predicting. Whatever trains takes a `new_learner`."""
        return self.new_learner()

    def estimates(self, x: np.ndarray) -> np.ndarray:
        """The task's, for raw samples of one input."""
        outputs = self.learner.all_outputs({self.manifest.data.main: x})
        return self.learner.model.readout.estimates(outputs)

    def new_learner(self, config: Config | None = None) -> Learner:
        return self._controller.learner.another(config or self.manifest.config, self.arrays)
