"""A run's arrays, which can be read even where its graph cannot be built."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from workbench.backend.devices import cpu
from workbench.backend.transfers import copy_to
from workbench.graph.symbol import Symbol
from workbench.runs.errors import MissingDefinition
from workbench.runs.model.graph import Model
from workbench.runs.model.initialization import starting_values
from workbench.runs.model.param_groups import paces
from workbench.runs.model.parts import Parts
from workbench.runs.state.config import Config
from workbench.runs.state.manifest import Manifest
from workbench.runs.step.learner import Learner, labelled, values_in

Arrays = Mapping[str, np.ndarray]


class Network:
    """While a block or an operator is missing, or the GPU is full, a checkpoint's arrays wait."""

    def __init__(self, manifest: Manifest, parts: Parts, read_symbol: Callable[[], Symbol]) -> None:
        self.parts, self._manifest, self._read_symbol = parts, manifest, read_symbol
        self._model: Model | None = None
        self._learner: Learner | None = None
        self._waiting: Arrays | None = None

    @property
    def model(self) -> Model:
        manifest = self._manifest
        self._model = self._model or Model(self._read_symbol(), manifest.data, manifest.config.loss)
        return self._model

    @property
    def learner(self) -> Learner:
        if self._learner is None:
            self._learner, self._waiting = self.learner_with(self._waiting), None
        return self._learner

    def learner_with(self, arrays: Arrays | None, config: Config | None = None) -> Learner:
        """Another one, which holds a checkpoint's arrays, or else the starting values."""
        manifest = replace(self._manifest, config=config or self._manifest.config)
        learner = Learner(self.model, manifest, self.parts)
        learner.load(arrays or self._starting_arrays())
        return learner

    def load(self, arrays: Arrays | None, config: Config) -> None:
        self._manifest = replace(self._manifest, config=config)
        self._learner, self._waiting = None, arrays
        with contextlib.suppress(MissingDefinition, MemoryError):
            self._learner, self._waiting = self.learner_with(arrays), None

    def check(self, config: Config) -> None:
        """Raise if the network cannot learn with these settings."""
        paces(self.model, config)
        self.parts.new_optimizer(config)

    def steer(self, config: Config) -> None:
        """Go on from the same arrays, with other settings. `learner` may then be a new one."""
        self._learner = self._learner and self._learner.with_config(config)
        self._manifest = replace(self._manifest, config=config)

    def arrays(self) -> Arrays:
        """Everything that a checkpoint holds. From the CPU, it is not copied."""
        return self._waiting or self.learner.arrays()

    def copies(self) -> dict[str, np.ndarray]:
        values = values_in(self._waiting) if self._waiting else self.learner.parameters.values
        return {name: copy_to(array, cpu()) for name, array in values.items()}

    def release_plans(self) -> None:
        if self._learner is not None:
            self._learner.release_plans()

    def _starting_arrays(self) -> Arrays:
        return labelled(starting_values(self.model, self._manifest.config, {}), self.model)
