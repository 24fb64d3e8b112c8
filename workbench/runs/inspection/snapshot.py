"""A private copy of a run at one moment."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from workbench.data.dataset import Dataset
from workbench.runs.state.changes import steered
from workbench.runs.state.config import Config
from workbench.runs.state.manifest import Manifest
from workbench.runs.state.progress import Position
from workbench.runs.step.learner import Learner
from workbench.runs.storage.checkpoints import Moment, find
from workbench.runs.training.controller import Controller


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
