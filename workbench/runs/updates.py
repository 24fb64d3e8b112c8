"""The optimizer's part of a training step."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np

from workbench.backend.arrays import Array, library_of
from workbench.backend.devices import Device
from workbench.backend.reference import movement
from workbench.eager.ndarray import NDArray, unwrap
from workbench.ops.operator import Plan
from workbench.optim.optimizer import KernelOptimizer, Optimizer
from workbench.runs.parameters import Parameters

MOST_STEPS = 256
"""The most steps that one replay takes."""


class Update(Protocol):
    state: dict[str, Array]
    """What the optimizer remembers, under names like "fc1_w:0"."""

    def launch(self, plan: Plan, cursor: Array) -> None:
        """Add the update to a step; `cursor` counts the steps of a replay."""

    def prepare(self, steps_done: int, steps: int, rescale: float) -> None:
        """Get ready for the next replay."""


def update_for(optimizer: Optimizer, parameters: Parameters, device: Device) -> Update:
    if isinstance(optimizer, KernelOptimizer) and type(optimizer).update is KernelOptimizer.update:
        return _FusedUpdate(optimizer, parameters)
    return _UpdatePerArray(optimizer, parameters, device)


class _FusedUpdate:
    """One pass over the flat buffers. Each step reads its coefficients from a table."""

    def __init__(self, optimizer: KernelOptimizer, parameters: Parameters) -> None:
        self._optimizer, self._parameters = optimizer, parameters
        self._buffers = [parameters.new_buffer() for _ in range(optimizer._state_arrays)]
        self._xp = library_of(parameters.flat_values)
        shape = MOST_STEPS, len(parameters.groups), len(optimizer._coefficients(0, 0, 1))
        self._table = self._xp.zeros(shape, np.float32)
        self.state = {
            f"{name}:{slot}": view
            for slot, buffer in enumerate(self._buffers)
            for name, view in parameters.views(buffer).items()
        }

    def launch(self, plan: Plan, cursor: Array) -> None:
        parameters, row = self._parameters, self._table[0].copy()
        plan.launch(movement.read_row, row, self._table, cursor)
        for group, coefficients in zip(parameters.groups, row, strict=True):
            flats = parameters.flat_values, parameters.flat_gradients, *self._buffers
            weight, grad, *state = (flat[group.span] for flat in flats)
            plan.launch(type(self._optimizer)._kernel, weight, grad, coefficients, *state)

    def prepare(self, steps_done: int, steps: int, rescale: float) -> None:
        optimizer, groups = self._optimizer, self._parameters.groups
        optimizer.rescale_grad = rescale
        rates = {t: optimizer._rate_at(t) for t in range(steps_done + 1, steps_done + steps + 1)}
        rows = [
            [optimizer._coefficients(lr * g.lr_mult, optimizer.wd * g.wd_mult, t) for g in groups]
            for t, lr in rates.items()
        ]
        with np.errstate(over="ignore"):  # an absurd rate ends as divergence, which is reported
            self._table[:steps] = self._xp.array(rows, np.float32)


class _UpdatePerArray:
    """Calls the `update` method of an optimizer written in MXNet's style."""

    def __init__(self, optimizer: Optimizer, parameters: Parameters, device: Device) -> None:
        self._optimizer = optimizer
        self._arguments = []
        self.state: dict[str, Array] = {}
        scales = {name: (g.lr_mult, g.wd_mult) for g in parameters.groups for name in g.names}
        for index, (name, values) in enumerate(parameters.values.items()):
            weight, grad = NDArray(values, device), NDArray(parameters.gradients[name], device)
            state = optimizer.create_state(index, weight)
            optimizer._multipliers[index] = scales[name]
            self._arguments.append((index, weight, grad, state))
            self.state |= {f"{name}:{slot}": array for slot, array in enumerate(_arrays_in(state))}

    def launch(self, plan: Plan, cursor: Array) -> None:
        plan.launch(self._update_all)

    def prepare(self, steps_done: int, steps: int, rescale: float) -> None:
        optimizer = self._optimizer
        optimizer.rescale_grad, optimizer.num_update = rescale, steps_done
        optimizer._index_update_count = dict.fromkeys(range(len(self._arguments)), steps_done)

    def _update_all(self) -> None:
        for arguments in self._arguments:
            self._optimizer.update(*arguments)


def _arrays_in(state: Any) -> Iterator[Array]:
    if isinstance(state, tuple | list):
        for part in state:
            yield from _arrays_in(part)
    elif isinstance(state, NDArray | np.ndarray):
        yield unwrap(state)
    elif state is not None:
        raise TypeError(
            f"A checkpoint cannot hold optimizer state of type {type(state).__name__}; "
            "create_state must return None, an NDArray or a tuple of them"
        )
