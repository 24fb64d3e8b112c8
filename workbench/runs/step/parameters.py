"""A run's parameters and gradients, each in one flat buffer."""

import math
from dataclasses import dataclass, replace
from itertools import accumulate

from workbench.backend.arrays import Array, Shape
from workbench.backend.devices import Device, library_for, new_pool, using
from workbench.backend.memory import allocate
from workbench.ops.operator import STATISTICS
from workbench.ops.plan import Mode
from workbench.runs.model.graph import Model
from workbench.runs.model.param_groups import Hyperparameters, selected, trainable
from workbench.runs.state.config import Config
from workbench.trained.compiled import Workplace

_ALIGNMENT = 16  # elements, so that each parameter starts on a cache line


@dataclass(frozen=True)
class Group:
    """Neighbouring parameters that one kernel call updates."""

    names: tuple[str, ...]
    span: slice
    hyperparameters: Hyperparameters


class Parameters:
    """`values` holds the `weights` and the statistics. Frozen weights have no `gradients`."""

    def __init__(self, model: Model, config: Config, device: Device) -> None:
        self.device, learning = device, trainable(model, config)
        self._shapes = {n: p.shape for n, p in model.parameters.items() if p.role not in STATISTICS}
        members: dict[Hyperparameters | None, list[str]] = {}
        for name in self._shapes:
            members.setdefault(learning.get(name), []).append(name)
        self._starts: dict[str, int] = {}
        self._size = 0
        self.groups: list[Group] = []
        for hyperparameters, names in members.items():
            first = self._size
            for name in names:
                self._starts[name] = self._size
                self._size += math.ceil(math.prod(self._shapes[name]) / _ALIGNMENT) * _ALIGNMENT
            if hyperparameters is not None:
                self.groups.append(Group(tuple(names), slice(first, self._size), hyperparameters))
        self.flat_values, self.flat_gradients = self.new_buffer(), self.new_buffer()
        self.weights = self.views(self.flat_values)
        self.gradients = {n: g for n, g in self.views(self.flat_gradients).items() if n in learning}
        others = {n: p.shape for n, p in model.parameters.items() if n not in self.weights}
        *starts, size = accumulate(map(math.prod, others.values()), initial=0)
        self.flat_statistics = self._zeros(size)
        statistics = _views(self.flat_statistics, others, dict(zip(others, starts, strict=True)))
        arrays = self.weights | statistics
        self.values = {name: arrays[name] for name in model.parameters}
        frozen = frozenset(id(self.values[name]) for name in selected(model, config.frozen))
        self.training_mode = Mode(is_train=True, frozen=frozen)
        precision = "tf32" if config.tf32 and config.precision == "float32" else config.precision
        self.place = Workplace(device, self.values, new_pool(device), config.threads, precision)

    def release_memory(self) -> None:
        """Let go of the pool, which the plans so far have shared."""
        self.place = replace(self.place, pool=new_pool(self.device))

    def new_buffer(self) -> Array:
        """Zeros with room for one number per weight."""
        return self._zeros(self._size)

    def views(self, flat: Array) -> dict[str, Array]:
        """Each weight's part of `flat`, in MXNet's layout."""
        return _views(flat, self._shapes, self._starts)

    def _zeros(self, size: int) -> Array:
        with using(self.device):
            return allocate(library_for(self.device), size)


def _views(flat: Array, shapes: dict[str, Shape], starts: dict[str, int]) -> dict[str, Array]:
    return {
        name: flat[starts[name] :][: math.prod(shape)].reshape(shape)
        for name, shape in shapes.items()
    }
