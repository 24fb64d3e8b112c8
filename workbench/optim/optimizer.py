"""What an optimizer is."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from workbench.backend.launching import Layout, can_stand_in, layouts_of, new_movable, run_once
from workbench.backend.program import Kernel
from workbench.backend.transfers import copy_to, to_device
from workbench.base.registry import Configurable, Registry
from workbench.base.settings import check_range
from workbench.eager.creation import zeros
from workbench.eager.ndarray import NDArray, unwrap
from workbench.optim.schedules import LRScheduler

_UNGROUPED = None, None
_MOST_PLANS = 512

UpdateCall = tuple[Hashable, NDArray, NDArray, Any]
"""The arguments of `update`."""


class Optimizer(Configurable, ABC):
    """Turns gradients into changes of weights.

    As in MXNet, a subclass writes `update`, and `create_state` if it remembers anything. There,
    it calls `_update_count(index)` and then reads `_get_lr(index)` and `_get_wd(index)`.
    With `param_idx2name`, only names that end in "_weight" or "_gamma" decay.
    """

    def __init__(
        self,
        *,
        learning_rate: float | None = None,
        wd: float = 0.0,
        clip_gradient: float | None = None,
        rescale_grad: float = 1.0,
        lr_scheduler: LRScheduler | None = None,
        param_idx2name: Mapping[Any, str] | None = None,
        begin_num_update: int = 0,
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
        self.idx2name = dict(param_idx2name or {})
        self.num_update = self.begin_num_update = begin_num_update
        self._index_update_count: dict[Hashable, int] = {}
        self._groups: dict[Hashable, tuple[float | None, float | None]] = {}  # lr and wd
        self.set_lr_mult({})
        self.set_wd_mult({})

    @property
    def learning_rate(self) -> float:
        """The rate of the latest update."""
        return self._rate_at(self.num_update)

    def set_learning_rate(self, lr: float) -> None:
        if self.lr_scheduler is not None:
            raise ValueError("The lr_scheduler sets this optimizer's rate; change its base_lr")
        check_range("lr", lr, at_least=0)
        self.lr = lr

    def set_lr_mult(self, args_lr_mult: Mapping[Any, float]) -> None:
        """Scale the rate of some weights, by index or by name."""
        self.lr_mult = dict(args_lr_mult)

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        """Scale the decay of some weights, by index or by name."""
        names = self.idx2name.values()
        exempt = {name: 0.0 for name in names if not name.endswith(("_weight", "_gamma"))}
        self.wd_mult = exempt | dict(args_wd_mult)

    def set_group(
        self, params: Iterable[Hashable], lr: float | None = None, wd: float | None = None
    ) -> None:
        """Give some weights, by index or by name, their own rate or decay. A schedule scales
        that rate as it does the optimizer's."""
        check_range("A group's lr", lr, at_least=0)
        check_range("A group's wd", wd, at_least=0)
        self._groups |= dict.fromkeys([params] if isinstance(params, str) else params, (lr, wd))

    def create_state(self, index: Hashable, weight: NDArray) -> Any:
        """What to remember for one weight: None, an NDArray, or a tuple of them."""
        return None

    @abstractmethod
    def update(self, index: Hashable, weight: NDArray, grad: NDArray, state: Any) -> None:
        """Change `weight` and `state` in place."""

    def _update_all(self, calls: Sequence[UpdateCall]) -> None:
        for arguments in calls:
            self.update(*arguments)

    def _update_count(self, index: Hashable) -> None:
        count = self._index_update_count.get(index, self.begin_num_update) + 1
        self._index_update_count[index], self.num_update = count, max(self.num_update, count)

    def _get_lr(self, index: Hashable) -> float:
        return self._rate_of(index, self.num_update)

    def _get_wd(self, index: Hashable) -> float:
        _, own = self._look_up(self._groups, index, _UNGROUPED)
        return float((self.wd if own is None else own) * self._look_up(self.wd_mult, index, 1))

    def _rate_at(self, update: int) -> float:
        return self.lr_scheduler(update) if self.lr_scheduler else self.lr

    def _rate_of(self, index: Hashable, update: int) -> float:
        rate, (own, _) = self._rate_at(update), self._look_up(self._groups, index, _UNGROUPED)
        if own is not None:
            peak = self.lr_scheduler._peak if self.lr_scheduler else 0
            rate = own * rate / peak if peak else own
        return float(rate * self._look_up(self.lr_mult, index, 1))

    def _momentum_at(self, update: int, own: float) -> float:
        cycled = self.lr_scheduler._momentum(update) if self.lr_scheduler else None
        return own if cycled is None else cycled

    def _look_up(self, table: Mapping[Any, Any], index: Hashable, default: Any) -> Any:
        return table.get(index, table.get(self.idx2name.get(index), default)) if table else default


class KernelOptimizer(Optimizer):
    """An optimizer whose step is one elementwise kernel, which a run can apply to all of its
    weights at once: `kernel(weight, grad, coefficients, *state)`."""

    _kernel: ClassVar[Kernel]
    _state_arrays: int = 1

    @abstractmethod
    def _coefficients(self, lr: float, wd: float, update: int) -> tuple[float, ...]:
        """The kernel's scalars for update number `update`, counted from 1."""

    def _common(self, lr: float, wd: float) -> tuple[float, ...]:
        return lr, wd, self.rescale_grad, self.clip_gradient or math.inf

    def create_state(self, index: Hashable, weight: NDArray) -> tuple[NDArray, ...]:
        return tuple(
            zeros(weight.shape, weight.context, weight.dtype) for _ in range(self._state_arrays)
        )

    def update(self, index: Hashable, weight: NDArray, grad: NDArray, state: Any) -> None:
        self._update_together([(index, weight, grad, state)])

    def _update_all(self, calls: Sequence[UpdateCall]) -> None:
        is_plain = type(self).update is KernelOptimizer.update and "update" not in vars(self)
        (self._update_together if is_plain else super()._update_all)(calls)

    def _update_together(self, calls: Sequence[UpdateCall]) -> None:
        """On the CPU, as one native program."""
        for _, weight, grad, _ in calls:
            if unwrap(grad).shape != weight._array.shape:
                raise ValueError(
                    f"The gradient has shape {grad.shape}, but its weight {weight.shape}"
                )
        kernel, rows, arrays = type(self)._kernel, [], list[Any]()
        known: dict[tuple[float, float, int], tuple[float, ...]] = {}
        for index, weight, grad, state in calls:
            self._update_count(index)
            key = self._get_lr(index), self._get_wd(index), self._index_update_count[index]
            rows.append(known.get(key) or known.setdefault(key, self._coefficients(*key)))
            own = isinstance(grad, NDArray) and grad._context is weight._context
            gradient = grad._array if own else to_device(unwrap(grad), weight._context)
            arrays += weight._array, gradient, *map(unwrap, state)
        is_on_cpu = all(weight._context.device_type == "cpu" for _, weight, _, _ in calls)
        if is_on_cpu and (run := _planned(kernel, len(rows), len(rows[0]), *layouts_of(arrays))):
            run(np.array(rows, np.float32), *arrays)
            return
        each = len(arrays) // len(calls)
        for number, ((_, weight, _, _), row) in enumerate(zip(calls, rows, strict=True)):
            values, gradient, *state = arrays[number * each :][:each]
            coefficients = copy_to(row, weight.context, weight.dtype)
            run_once(weight.context, kernel, values, gradient, coefficients, *state)


@functools.lru_cache(_MOST_PLANS)
def _planned(kernel: Kernel, count: int, width: int, *layouts: Layout | None) -> Any:
    """A program that updates `count` weights. It takes a row of `width` coefficients for each, and
    then each with its gradient and its state. None unless it is native."""
    if not all(layout and layout[1] == np.float32 and can_stand_in(layout) for layout in layouts):
        return None
    movable, each = new_movable(), len(layouts) // count
    table = movable.stand_in((count, width), np.float32)
    arrays = [movable.stand_in(*layout) for layout in layouts if layout]
    for number, coefficients in enumerate(table):
        weight, grad, *state = arrays[number * each :][:each]
        movable.program.add(kernel, weight, grad, coefficients, *state)
    return movable.finish()


OPTIMIZERS: Registry[Optimizer] = Registry("optimizer")
