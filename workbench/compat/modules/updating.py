"""How a module's optimizer changes its weights: by a call of its own, or within a compiled step."""

import weakref
from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench.backend.arrays import Array
from workbench.backend.devices import new_pool, zeros_on
from workbench.backend.memory import Pool
from workbench.backend.randomness import draw_seed, shared_generator
from workbench.backend.reference import movement
from workbench.backend.transfers import write
from workbench.compat.modules.executor_group import ExecutorGroup
from workbench.compat.modules.weights import Weights
from workbench.eager.ndarray import unwrap
from workbench.graph.executor import Executor
from workbench.graph.passes import ForwardPass
from workbench.graph.trace import Trace
from workbench.ops.plan import Mode, Plan
from workbench.optim.optimizer import KernelOptimizer, Optimizer
from workbench.optim.updater import Updater, arrays_in
from workbench.runs.step.compiled_step import CompiledStep
from workbench.trained.compiled import Workplace

_ONE_BATCH = np.zeros(1, np.int64)


class Updating:
    """An optimizer and its state, which buckets share. Both ways of updating use that one state,
    so a program may mix them."""

    def __init__(self, optimizer: Optimizer, names: Sequence[str]) -> None:
        self.updater = Updater(optimizer)
        self._indices = {name: index for index, name in enumerate(names)}
        self._first_states = self.updater.get_states()
        self._forget_steps()

    def index_of(self, name: str) -> int:
        return self._indices.setdefault(name, len(self._indices))

    def update(self, group: ExecutorGroup) -> None:
        """With the sum of the gradients that the group's devices hold."""
        weights, devices = group.weights, len(group.execs)
        self.updater._update_all(
            [
                (self.index_of(n), weights.total_gradient(n, devices), weights.values[n][0])
                for n in group.learned
            ]
        )
        if len(weights.devices) > 1:
            for name in group.learned:
                weights.spread(name)

    def step_for(self, group: ExecutorGroup) -> "BoundStep | None":
        """The group's forward pass, backward pass and update as one plan, if they can be."""
        if self.updater.states is not self._planned_states:  # others have been loaded
            self._forget_steps()
        if group not in self._steps:
            self._steps[group] = self._new_step(group) if self._can_compile(group) else None
        return self._steps[group]

    def set_states(self, states: bytes | None, weights: Weights) -> None:
        """Go on from what the updater's `get_states` gave, or with None from the first state."""
        self.updater.set_states(self._first_states if states is None else states)
        for name, index in self._indices.items():
            if index in self.updater._waiting and name in weights.values:
                self._state_of(name, weights.values[name][0])  # refuses a misfit now

    def __getstate__(self) -> dict[str, Any]:
        """Without the plans, which hold the addresses of these arrays."""
        return vars(self) | dict.fromkeys(("_steps", "_planned_states", "_pool"))

    def _forget_steps(self) -> None:
        self._steps = weakref.WeakKeyDictionary[ExecutorGroup, BoundStep | None]()
        self._planned_states = self.updater.states
        self._pool: Pool | None = None

    def _state_of(self, name: str, weight: Any) -> Any:
        states, index = self.updater.states, self.index_of(name)
        if index not in states:
            states[index] = self.updater._first_state(index, weight)
        return states[index]

    def _can_compile(self, group: ExecutorGroup) -> bool:
        optimizer, executor = self.updater.optimizer, group.execs[0]
        return (
            isinstance(optimizer, KernelOptimizer)
            and optimizer._is_plain
            and len(group.weights.devices) == len(group.execs) == 1
            and all(head.is_loss for head in executor._heads)
            and "add" not in group.layout.requests.values()
            and {executor.arg_dict[name].dtype for name in group.learned} == {np.float32}
        )

    def _new_step(self, group: ExecutorGroup) -> "BoundStep":
        (executor,), (device,) = group.execs, group.layout.devices
        optimizer = self.updater.optimizer
        assert isinstance(optimizer, KernelOptimizer)
        self._pool = self._pool or new_pool(device)
        arrays = {}
        for name in group.learned:
            weight, gradient = executor.arg_dict[name], executor.grad_dict[name]
            state = arrays_in(self._state_of(name, weight))
            arrays[self.index_of(name)] = unwrap(weight), unwrap(gradient), *state
        place = Workplace(device, executor._variables, self._pool)
        return BoundStep(place, executor, optimizer, arrays)


class BoundStep(CompiledStep):
    """A run's step on an executor's arrays. The batch is among them, so nothing is gathered.

    `updated` has each weight, its gradient and its state, by the optimizer's index for them.
    """

    def __init__(
        self,
        place: Workplace,
        executor: Executor,
        optimizer: KernelOptimizer,
        updated: dict[int, tuple[Array, ...]],
    ) -> None:
        self._outputs = list(map(unwrap, executor.outputs))
        self._optimizer, self._updated = optimizer, updated
        width = len(optimizer._coefficients(0, 0, 1))
        self._coefficients = zeros_on(place.device, (len(updated), width))
        mode, gradients = Mode(is_train=True), executor._gradients
        super().__init__(place, executor._heads, {}, {}, 1, mode, gradients, self._update_all)

    def take(self) -> None:
        """Train on the batch that the executor holds."""
        rows = self._optimizer._next_coefficients(self._updated)
        write(self._coefficients, np.array(rows, np.float32))
        self.run(_ONE_BATCH, 0 if self._seed is None else draw_seed(shared_generator()))

    def _kept(self, forward: ForwardPass) -> list[Array]:
        return []

    def _finish(self, trace: Trace, forward: ForwardPass) -> None:
        for output, value in zip(self._outputs, forward.outputs, strict=True):
            trace.launch(movement.copy, output, value)
        super()._finish(trace, forward)

    def _update_all(self, plan: Plan, cursor: Array) -> None:
        rows = zip(self._updated.values(), self._coefficients, strict=True)
        for (weight, gradient, *state), coefficients in rows:
            plan.launch(type(self._optimizer)._kernel, weight, gradient, coefficients, *state)
