"""What an optimizer is."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from workbench.backend.launching import Layout, can_stand_in, layouts_of, new_movable, run_once
from workbench.backend.program import Kernel
from workbench.backend.transfers import copy_to, to_device
from workbench.base.registry import Configurable, Registry
from workbench.base.settings import check_range
from workbench.eager.creation import zeros
from workbench.eager.ndarray import NDArray, unwrap
from workbench.graph.node import in_order
from workbench.optim.schedules import LRScheduler

_UNGROUPED = None, None
_MOST_PLANS = 512

UpdateCall = tuple[Hashable, NDArray, NDArray, Any]
"""The arguments of `update`."""

Kind = TypeVar("Kind", bound=type["Optimizer"])


class _Scheduled(ValueError, UserWarning):
    """MXNet raises the latter."""


class Optimizer(Configurable, ABC):
    """Turns gradients into changes of weights.

    As in MXNet, a subclass writes `update`, and `create_state` if it remembers anything. There,
    it calls `_update_count(index)` and then reads `_get_lr(index)` and `_get_wd(index)`.

    Args:
        learning_rate: The size of a step. By default it is the schedule's, or else 0.01.
        wd: Weight decay: the share of each weight that is added to its gradient.
        clip_gradient: If given, each value of a gradient is held within ± this.
        rescale_grad: What gradients are multiplied by, usually 1 / batch size.
        lr_scheduler: Changes the rate from update to update.
        param_idx2name: The weights' names by their indices. With it, only names that end in
            "_weight" or "_gamma" decay.
        begin_num_update: How many updates count as done already.
        sym: A symbol, whose variables' `lr_mult` and `wd_mult` then apply.
        multi_precision: Whether a float16 weight is updated through a float32 copy.
        param_dict: Gluon parameters by their indices, whose `lr_mult` and `wd_mult` then apply.

    Examples:
        >>> weight = wb.nd.ones(2)
        >>> update = wb.optimizer.get_updater(wb.optimizer.create("sgd", learning_rate=0.5))
        >>> update(0, wb.nd.array([1, -1]), weight)
        >>> weight.asnumpy().tolist()
        [0.5, 1.5]
    """

    _by_hand = "sym", "multi_precision", "param_dict", "lazy_update"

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
        sym: Any = None,
        multi_precision: bool = False,
        param_dict: Mapping[Any, Any] | None = None,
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
        self.multi_precision, self.param_dict = multi_precision, dict(param_dict or {})
        self._declared = _multipliers_in(sym)
        self.set_lr_mult({})
        self.set_wd_mult({})

    @staticmethod
    def register(klass: Kind) -> Kind:
        """Let `create` and runs find an optimizer of your own.

        Args:
            klass: Its class, whose name in lower case it gets.
        """
        return OPTIMIZERS.register(klass)

    @staticmethod
    def create_optimizer(name: str, **kwargs: Any) -> "Optimizer":
        """Make an optimizer.

        Args:
            name: Such as "sgd" or "adam".
            **kwargs: Its settings.
        """
        return OPTIMIZERS.create(name, **kwargs)

    @property
    def learning_rate(self) -> float:
        """The rate of the latest update."""
        return self._rate_at(self.num_update)

    def set_learning_rate(self, lr: float) -> None:
        """Change the rate, unless a schedule sets it.

        Args:
            lr: The new rate.
        """
        if self.lr_scheduler is not None:
            raise _Scheduled("The lr_scheduler sets this optimizer's rate; change its base_lr")
        check_range("lr", lr, at_least=0)
        self.lr = lr

    def set_lr_mult(self, args_lr_mult: Mapping[Any, float]) -> None:
        """Scale the rate of some weights, in place of any earlier call.

        Args:
            args_lr_mult: Their multipliers, by index or by name.
        """
        self.lr_mult: dict[Any, float] = {**self._declared["lr_mult"], **args_lr_mult}

    def set_wd_mult(self, args_wd_mult: Mapping[Any, float]) -> None:
        """Scale the decay of some weights, in place of any earlier call.

        Args:
            args_wd_mult: Their multipliers, by index or by name.
        """
        names = self.idx2name.values()
        exempt = {name: 0.0 for name in names if not name.endswith(("_weight", "_gamma"))}
        self.wd_mult = exempt | self._declared["wd_mult"] | dict(args_wd_mult)

    def set_group(
        self, params: Iterable[Hashable], lr: float | None = None, wd: float | None = None
    ) -> None:
        """Give some weights their own rate or decay.

        Args:
            params: Their indices or names.
            lr: Their rate, which a schedule scales as it does the optimizer's.
            wd: Their decay.
        """
        check_range("A group's lr", lr, at_least=0)
        check_range("A group's wd", wd, at_least=0)
        self._groups |= dict.fromkeys([params] if isinstance(params, str) else params, (lr, wd))

    def create_state(self, index: Hashable, weight: NDArray) -> Any:
        """What to remember for one weight: None, an NDArray, or a tuple of them.

        Args:
            index: What tells this weight from the others.
            weight: Its values.
        """
        return None

    def update(self, index: Hashable, weight: NDArray, grad: NDArray, state: Any) -> None:
        """Change `weight` and `state` in place.

        Args:
            index: What tells this weight from the others.
            weight: Its values.
            grad: Its gradient.
            state: What `create_state` gave for it.
        """
        raise NotImplementedError(f"{type(self).__name__} has no update method")

    def create_state_multi_precision(self, index: Hashable, weight: NDArray) -> Any:
        """Like `create_state`. Where `multi_precision` applies, it gives a float32 copy of the
        weight together with the state for that.

        Args:
            index: What tells this weight from the others.
            weight: Its values.
        """
        if not self._needs_copy(weight):
            return self.create_state(index, weight)
        precise = weight.astype(np.float32)
        return precise, self.create_state(index, precise)

    def update_multi_precision(self, index: Any, weight: Any, grad: Any, state: Any) -> None:
        """Like `update`, through the float32 copy if there is one.

        Args:
            index: What tells this weight from the others. With a list, the rest are lists too.
            weight: Its values.
            grad: Its gradient.
            state: What `create_state_multi_precision` gave for it.
        """
        if isinstance(weight, list | tuple):
            for arguments in zip(index, weight, grad, state, strict=True):
                self.update_multi_precision(*arguments)
        elif self._needs_copy(weight):
            precise, own = state
            self.update(index, precise, grad.astype(np.float32), own)
            weight[:] = precise
        else:
            self.update(index, weight, grad, state)

    def _needs_copy(self, weight: NDArray) -> bool:
        return self.multi_precision and weight.dtype == np.float16

    def _update_all(self, calls: Sequence[UpdateCall]) -> None:
        for arguments in calls:
            self.update_multi_precision(*arguments)

    def _update_count(self, index: Hashable) -> None:
        count = self._index_update_count.get(index, self.begin_num_update) + 1
        self._index_update_count[index], self.num_update = count, max(self.num_update, count)

    def _get_lr(self, index: Hashable) -> float:
        return self._rate_of(index, self.num_update)

    def _get_wd(self, index: Hashable) -> float:
        _, own = self._look_up(self._groups, index, _UNGROUPED)
        return float((self.wd if own is None else own) * self._multiplier("wd_mult", index))

    def _get_lrs(self, indices: Iterable[Hashable]) -> list[float]:
        return [*map(self._get_lr, indices)]

    def _get_wds(self, indices: Iterable[Hashable]) -> list[float]:
        return [*map(self._get_wd, indices)]

    def _multiplier(self, kind: str, index: Hashable) -> Any:
        if index in self.param_dict:
            return getattr(self.param_dict[index], kind)
        return self._look_up(getattr(self, kind), index, 1)

    def _rate_at(self, update: int) -> float:
        return self.lr_scheduler(update) if self.lr_scheduler else self.lr

    def _rate_of(self, index: Hashable, update: int) -> float:
        rate, (own, _) = self._rate_at(update), self._look_up(self._groups, index, _UNGROUPED)
        if own is not None:
            peak = self.lr_scheduler._peak if self.lr_scheduler else 0
            rate = own * rate / peak if peak else own
        return float(rate * self._multiplier("lr_mult", index))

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
        if state is None and getattr(self, "momentum", None) == 0:  # MXNet then keeps none
            state = self.create_state(index, weight)
        self._update_together([(index, weight, grad, state)])

    @property
    def _is_plain(self) -> bool:
        """Whether an update is its kernel and nothing else."""
        return (
            type(self).update is KernelOptimizer.update
            and type(self).update_multi_precision is Optimizer.update_multi_precision
            and "update" not in vars(self)
        )

    def _update_all(self, calls: Sequence[UpdateCall]) -> None:
        has_copies = self.multi_precision and any(self._needs_copy(call[1]) for call in calls)
        (self._update_together if self._is_plain and not has_copies else super()._update_all)(calls)

    def _next_coefficients(self, indices: Iterable[Hashable]) -> list[tuple[float, ...]]:
        """Count an update of each of these weights, and give the kernel's scalars for it."""
        rows, known = [], dict[tuple[float, float, int], tuple[float, ...]]()
        for index in indices:
            self._update_count(index)
            key = self._get_lr(index), self._get_wd(index), self._index_update_count[index]
            rows.append(known.get(key) or known.setdefault(key, self._coefficients(*key)))
        return rows

    def _update_together(self, calls: Sequence[UpdateCall]) -> None:
        """On the CPU, as one native program."""
        for _, weight, grad, _ in calls:
            if unwrap(grad).shape != weight._array.shape:
                raise ValueError(
                    f"The gradient has shape {grad.shape}, but its weight {weight.shape}"
                )
        kernel, arrays = type(self)._kernel, list[Any]()
        rows = self._next_coefficients([call[0] for call in calls])
        for _, weight, grad, state in calls:
            own = isinstance(grad, NDArray) and grad._context is weight._context
            gradient = grad._array if own else to_device(unwrap(grad), weight._context)
            arrays += weight._array, gradient
            arrays += [state._array] if isinstance(state, NDArray) else map(unwrap, state)
        is_on_cpu = all(weight._context.device_type == "cpu" for _, weight, _, _ in calls)
        if is_on_cpu and (run := _planned(kernel, len(rows), len(rows[0]), *layouts_of(arrays))):
            run(np.array(rows, np.float32), *arrays)
            return
        each = len(arrays) // len(calls)
        for number, ((_, weight, _, _), row) in enumerate(zip(calls, rows, strict=True)):
            values, gradient, *state = arrays[number * each :][:each]
            coefficients = copy_to(row, weight.context, weight.dtype)
            run_once(weight.context, kernel, values, gradient, coefficients, *state)


def _multipliers_in(sym: Any) -> dict[str, dict[str, float]]:
    """The "lr_mult" and the "wd_mult" of a symbol's variables."""
    nodes = [] if sym is None else [node for node in in_order(sym._heads) if not node.operator]
    return {
        kind: {n.name: float(n.annotations[key]) for n in nodes if key in n.annotations}
        for kind, key in (("lr_mult", "__lr_mult__"), ("wd_mult", "__wd_mult__"))
    }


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
