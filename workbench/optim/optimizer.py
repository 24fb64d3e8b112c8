"""What an optimizer is."""

import math
from abc import ABC, abstractmethod
from collections.abc import Hashable
from typing import Any, ClassVar

from workbench.backend.arrays import library_of
from workbench.backend.program import Kernel
from workbench.base.registry import Configurable, Registry
from workbench.base.settings import check_range
from workbench.eager.creation import zeros
from workbench.eager.ndarray import NDArray, unwrap
from workbench.optim.schedules import LRScheduler


class Optimizer(Configurable, ABC):
    """Turns gradients into changes of weights.

    As in MXNet, a subclass writes `update`, and `create_state` if it remembers anything. There,
    it calls `_update_count(index)` and then reads `_get_lr(index)` and `_get_wd(index)`.
    """

    def __init__(
        self,
        *,
        learning_rate: float | None = None,
        wd: float = 0.0,
        clip_gradient: float | None = None,
        rescale_grad: float = 1.0,
        lr_scheduler: LRScheduler | None = None,
    ) -> None:
        check_range("learning_rate", learning_rate, at_least=0)
        check_range("wd", wd, at_least=0)
        check_range("clip_gradient", clip_gradient, above=0)
        if learning_rate is None:
            learning_rate = lr_scheduler.base_lr if lr_scheduler else 0.01
        if lr_scheduler is not None:
            lr_scheduler.base_lr = learning_rate
        self.lr, self.wd, self.lr_scheduler = learning_rate, wd, lr_scheduler
        self.rescale_grad, self.clip_gradient = rescale_grad, clip_gradient
        self.num_update = 0
        self._index_update_count: dict[Hashable, int] = {}
        self._multipliers: dict[Hashable, tuple[float, float]] = {}  # of rate and decay

    @property
    def learning_rate(self) -> float:
        """The rate of the latest update."""
        return self._rate_at(self.num_update)

    def set_learning_rate(self, lr: float) -> None:
        if self.lr_scheduler is not None:
            raise ValueError("The lr_scheduler sets this optimizer's rate; change its base_lr")
        check_range("lr", lr, at_least=0)
        self.lr = lr

    def create_state(self, index: Hashable, weight: NDArray) -> Any:
        """What to remember for one weight: None, an NDArray, or a tuple of them."""
        return None

    @abstractmethod
    def update(self, index: Hashable, weight: NDArray, grad: NDArray, state: Any) -> None:
        """Change `weight` and `state` in place."""

    def _update_count(self, index: Hashable) -> None:
        self._index_update_count[index] = self._index_update_count.get(index, 0) + 1
        self.num_update = max(self.num_update, self._index_update_count[index])

    def _get_lr(self, index: Hashable) -> float:
        return self.learning_rate * self._multipliers.get(index, (1, 1))[0]

    def _get_wd(self, index: Hashable) -> float:
        return self.wd * self._multipliers.get(index, (1, 1))[1]

    def _rate_at(self, update: int) -> float:
        return self.lr_scheduler(update) if self.lr_scheduler else self.lr


class KernelOptimizer(Optimizer):
    """An optimizer whose step is one elementwise kernel, which a run can apply to all of its
    weights at once: `kernel(weight, grad, coefficients, *state)`."""

    _kernel: ClassVar[Kernel]
    _state_arrays: ClassVar[int]

    @abstractmethod
    def _coefficients(self, lr: float, wd: float, update: int) -> tuple[float, ...]:
        """The kernel's scalars for update number `update`, counted from 1."""

    @property
    def _clip(self) -> float:
        return math.inf if self.clip_gradient is None else self.clip_gradient

    def create_state(self, index: Hashable, weight: NDArray) -> tuple[NDArray, ...]:
        return tuple(
            zeros(weight.shape, weight.context, weight.dtype) for _ in range(self._state_arrays)
        )

    def update(self, index: Hashable, weight: NDArray, grad: NDArray, state: Any) -> None:
        if grad.shape != weight.shape:
            raise ValueError(f"The gradient has shape {grad.shape}, but its weight {weight.shape}")
        self._update_count(index)
        count = self._index_update_count[index]
        scalars = self._coefficients(self._get_lr(index), self._get_wd(index), count)
        coefficients = library_of(unwrap(weight)).array(scalars, weight.dtype)
        type(self)._kernel(unwrap(weight), unwrap(grad), coefficients, *map(unwrap, state))


OPTIMIZERS: Registry[Optimizer] = Registry("optimizer")


class Updater:
    """Keeps an optimizer's state: call it as `updater(index, grad, weight)`."""

    def __init__(self, optimizer: Optimizer) -> None:
        self.optimizer = optimizer
        self.states: dict[Hashable, Any] = {}

    def __call__(self, index: Hashable, grad: NDArray, weight: NDArray) -> None:
        if index not in self.states:
            self.states[index] = self.optimizer.create_state(index, weight)
        self.optimizer.update(index, weight, grad, self.states[index])


def get_updater(optimizer: Optimizer) -> Updater:
    """A function `(index, grad, weight)` that applies `optimizer` and keeps its state."""
    return Updater(optimizer)
