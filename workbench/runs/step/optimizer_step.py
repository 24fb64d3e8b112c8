"""The optimizer's part of a training step."""

from typing import Any, NamedTuple, Protocol

import numpy as np

from workbench.backend.arrays import Array, is_on_gpu
from workbench.backend.devices import zeros_on
from workbench.backend.reference import movement, updates
from workbench.backend.transfers import copy_to, write
from workbench.eager.ndarray import NDArray
from workbench.ops.plan import Plan
from workbench.optim.optimizer import KernelOptimizer, Optimizer
from workbench.optim.updater import arrays_in
from workbench.runs.step.parameters import Parameters
from workbench.trained.compiled import MOST_STEPS


class Update(Protocol):
    optimizer: Optimizer
    state: dict[str, Array]
    """What the optimizer remembers, under names like "fc1_w:0"."""

    def launch(self, plan: Plan, cursor: Array) -> None:
        """Add the update to a step; `cursor` counts the steps of a replay."""

    def prepare(self, steps_done: int, steps: int, rescale: float, alike: int) -> None:
        """Get ready for a replay of `steps`, the first of `alike` with this `rescale`."""


class ClippedUpdate(NamedTuple):
    """An update, after any clipping of the `gradients`, which the optimizer will `rescale`."""

    update: Update
    gradients: Array
    clip_norm: float | None
    rescale: float

    def launch(self, plan: Plan, cursor: Array) -> None:
        if self.clip_norm is not None:
            plan.launch(updates.clip_by_norm, self.gradients, self.clip_norm, self.rescale)
        self.update.launch(plan, cursor)


def update_for(optimizer: Optimizer, parameters: Parameters) -> Update:
    _set_hyperparameters(optimizer, parameters)
    if isinstance(optimizer, KernelOptimizer) and type(optimizer).update is KernelOptimizer.update:
        return _FusedUpdate(optimizer, parameters)
    return _UpdatePerArray(optimizer, parameters)


def swap_optimizer(update: Update, optimizer: Optimizer, parameters: Parameters) -> bool:
    """Give `update` the same optimizer with other settings, if its plans can stay as they are."""
    if not isinstance(update, _FusedUpdate):  # its state may depend on the settings
        return False
    _set_hyperparameters(optimizer, parameters)
    update.optimizer, update.known_steps = optimizer, range(0)
    return True


def _set_hyperparameters(optimizer: Optimizer, parameters: Parameters) -> None:
    for group in parameters.groups:
        optimizer.lr_mult |= dict.fromkeys(group.names, group.hyperparameters.lr_mult)
        optimizer.wd_mult |= dict.fromkeys(group.names, group.hyperparameters.wd_mult)
        optimizer.set_group(group.names, group.hyperparameters.lr, group.hyperparameters.wd)


class _FusedUpdate:
    """One pass over the flat buffers. Each step reads its coefficients from a table.

    For a GPU they are worked out far ahead, so that few steps need anything from the host.
    """

    optimizer: Any

    def __init__(self, optimizer: KernelOptimizer, parameters: Parameters) -> None:
        self.optimizer, self._parameters = optimizer, parameters
        self._buffers = [parameters.new_buffer() for _ in range(optimizer._state_arrays)]
        shape = MOST_STEPS, len(parameters.groups), len(optimizer._coefficients(0, 0, 1))
        self._table = zeros_on(parameters.device, shape)
        self.known_steps, self._known = range(0), self._table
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
            plan.launch(type(self.optimizer)._kernel, weight, grad, coefficients, *state)

    def prepare(self, steps_done: int, steps: int, rescale: float, alike: int) -> None:
        is_known = steps_done in self.known_steps and steps_done + steps - 1 in self.known_steps
        if not is_known or rescale != self.optimizer.rescale_grad:
            count = min(alike, MOST_STEPS) if is_on_gpu(self._table) else steps
            self._work_out(range(steps_done, steps_done + count), rescale)
        write(self._table[:steps], self._known[steps_done - self.known_steps.start :][:steps])

    def _work_out(self, steps: range, rescale: float) -> None:
        optimizer = self.optimizer
        optimizer.rescale_grad = rescale
        decays = {g.names[0]: optimizer._get_wd(g.names[0]) for g in self._parameters.groups}
        rows, groups, latest = [], [], None
        for update in range(steps.start + 1, steps.stop + 1):
            if (rate := optimizer._rate_at(update)) != latest:  # most runs keep one for long
                latest, groups = rate, [(optimizer._rate_of(n, update), decays[n]) for n in decays]
            rows.append([optimizer._coefficients(lr, wd, update) for lr, wd in groups])
        with np.errstate(over="ignore"):  # an absurd rate ends as divergence, which is reported
            self._known = copy_to(rows, self._parameters.device, np.float32)
        self.known_steps = steps


class _UpdatePerArray:
    """Calls the `update` method of an optimizer written in MXNet's style."""

    def __init__(self, optimizer: Optimizer, parameters: Parameters) -> None:
        self.optimizer, device = optimizer, parameters.device
        self._arguments = []
        self.state: dict[str, Array] = {}
        for name, values in parameters.weights.items():
            weight = NDArray(values, device)
            state = optimizer.create_state(name, weight)
            self.state |= {f"{name}:{slot}": array for slot, array in enumerate(arrays_in(state))}
            if name in parameters.gradients:
                grad = NDArray(parameters.gradients[name], device)
                self._arguments.append((name, weight, grad, state))

    def launch(self, plan: Plan, cursor: Array) -> None:
        plan.launch(self._update_all)

    def prepare(self, steps_done: int, steps: int, rescale: float, alike: int) -> None:
        optimizer = self.optimizer
        optimizer.rescale_grad, optimizer.num_update = rescale, steps_done
        optimizer._index_update_count = {name: steps_done for name, *_ in self._arguments}

    def _update_all(self) -> None:
        for arguments in self._arguments:
            self.optimizer.update(*arguments)
