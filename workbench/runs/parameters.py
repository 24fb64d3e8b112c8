"""A run's parameters and gradients, each in one flat buffer."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.memory import allocate
from workbench.optim.initializers import INITIALIZERS, Initializer, Zero, from_annotation
from workbench.runs.config import Config
from workbench.runs.model import Parameter
from workbench.runs.streams import INITIALIZATION, stream

_ALIGNMENT = 16  # elements, so that each parameter starts on a cache line


@dataclass(frozen=True)
class Group:
    """Neighbouring parameters that one kernel call updates."""

    names: tuple[str, ...]
    span: slice
    lr_mult: float
    wd_mult: float


class Parameters:
    def __init__(self, parameters: Mapping[str, Parameter], config: Config, xp: Any) -> None:
        def multipliers(parameter: Parameter) -> tuple[float, float]:
            decays = config.wd_on == "all" or parameter.role == "weight"
            notes = parameter.annotations
            return float(notes.get("__lr_mult__", 1)), float(notes.get("__wd_mult__", decays))

        self._parameters, self._xp = parameters, xp
        self._starts: dict[str, int] = {}
        self._size = 0
        self.groups: list[Group] = []
        for scales, members in groupby(sorted(parameters.values(), key=multipliers), multipliers):
            first, names = self._size, tuple(member.name for member in members)
            for name in names:
                self._starts[name] = self._size
                self._size += math.ceil(math.prod(parameters[name].shape) / _ALIGNMENT) * _ALIGNMENT
            self.groups.append(Group(names, slice(first, self._size), *scales))
        self.flat_values, self.flat_gradients = self.new_buffer(), self.new_buffer()
        self.values = self.views(self.flat_values)
        self.gradients = self.views(self.flat_gradients)

    def new_buffer(self) -> Array:
        """Zeros with room for one number per learned value."""
        return allocate(self._xp, self._size)

    def views(self, flat: Array) -> dict[str, Array]:
        """Each parameter's part of `flat`, in MXNet's layout."""
        return {
            name: flat[self._starts[name] :][: math.prod(p.shape)].reshape(p.shape)
            for name, p in self._parameters.items()
        }


def check_initializers(parameters: Mapping[str, Parameter], config: Config) -> None:
    if unknown := set(config.initializer_for) - {*parameters, "weight", "bias"}:
        raise ValueError(
            f"initializer_for names {unknown.pop()!r}; "
            f"use 'weight', 'bias' or one of {list(parameters)}"
        )
    for parameter in parameters.values():
        _initializer(parameter, config)


def starting_values(parameters: Mapping[str, Parameter], config: Config) -> dict[str, np.ndarray]:
    generator = stream(config.seed, INITIALIZATION)
    return {
        name: _initializer(parameter, config).draw(parameter.shape, generator).astype(np.float32)
        for name, parameter in parameters.items()
    }


def _initializer(parameter: Parameter, config: Config) -> Initializer:
    chosen = config.initializer_for
    if parameter.name in chosen:
        return INITIALIZERS.build(chosen[parameter.name])
    if "__init__" in parameter.annotations:
        return from_annotation(parameter.annotations["__init__"])
    if parameter.role in chosen:
        return INITIALIZERS.build(chosen[parameter.role])
    return INITIALIZERS.build(config.initializer) if parameter.role == "weight" else Zero()
