"""Learning rates that change with the number of updates."""

import math
from abc import ABC, abstractmethod
from itertools import pairwise
from typing import Any, Literal

from workbench.base.registry import Configurable, Registry
from workbench.base.settings import check_range, settings_of


class LRScheduler(Configurable, ABC):
    """Gives the rate of each update. An optimizer sets `base_lr` to its own rate.

    As in MXNet, a warm-up rises to the `base_lr` that the schedule was made with. A subclass
    writes `__call__`.

    Args:
        base_lr: The rate at the start. An optimizer sets it to its own.
        warmup_steps: The number of updates that the warm-up takes.
        warmup_begin_lr: The rate with which it begins.
        warmup_mode: Whether the rate rises evenly ("linear"), or stays low until its end.

    Examples:
        >>> halving = wb.lr_scheduler.FactorScheduler(step=10, factor=0.5, base_lr=0.1)
        >>> halving(10), halving(11)
        (0.1, 0.05)
    """

    def __init__(
        self,
        base_lr: float = 0.01,
        warmup_steps: int = 0,
        warmup_begin_lr: float = 0.0,
        warmup_mode: Literal["linear", "constant"] = "linear",
    ) -> None:
        check_range("warmup_steps", warmup_steps, at_least=0)
        check_range("warmup_begin_lr", warmup_begin_lr, at_least=0, at_most=base_lr)
        self.base_lr = self.warmup_final_lr = base_lr
        self.warmup_steps, self.warmup_begin_lr = warmup_steps, warmup_begin_lr
        self.warmup_mode = settings_of(LRScheduler)["warmup_mode"].parse(warmup_mode)

    @abstractmethod
    def __call__(self, num_update: int) -> float:
        """The rate of an update. It must depend on nothing else.

        Args:
            num_update: Which update, counted from 1.
        """

    def get_warmup_lr(self, num_update: int) -> float:
        """The rate during the warm-up.

        Args:
            num_update: Which update, below `warmup_steps`.
        """
        share = num_update / self.warmup_steps if self.warmup_mode == "linear" else 0
        return self.warmup_begin_lr + (self.warmup_final_lr - self.warmup_begin_lr) * share

    @property
    def _peak(self) -> float:
        """The rate that all others are shares of."""
        return self.base_lr

    def _momentum(self, num_update: int) -> float | None:
        """What replaces the optimizer's momentum, if anything."""
        return None


SCHEDULES: Registry[LRScheduler] = Registry("schedule")


class _AfterWarmup(LRScheduler):
    def __call__(self, num_update: int) -> float:
        is_warming = num_update < self.warmup_steps
        return self.get_warmup_lr(num_update) if is_warming else self._rate(num_update)

    @abstractmethod
    def _rate(self, num_update: int) -> float: ...


@SCHEDULES.named("factor", "FactorScheduler")
class FactorScheduler(_AfterWarmup):
    """Multiplies the rate by `factor` after every `step` updates, down to `stop_factor_lr`.

    Args:
        step: The number of updates between two cuts.
        factor: What each cut multiplies the rate by.
        stop_factor_lr: The lowest rate.
        base_lr: The rate at the start. An optimizer sets it to its own.
        **warmup: The warm-up's settings, as for `LRScheduler`.
    """

    def __init__(
        self,
        step: int,
        factor: float = 1.0,
        stop_factor_lr: float = 1e-8,
        base_lr: float = 0.01,
        **warmup: Any,
    ) -> None:
        super().__init__(base_lr, **warmup)
        check_range("step", step, at_least=1)
        check_range("factor", factor, at_least=0, at_most=1)
        self.step, self.factor, self.stop_factor_lr = step, factor, stop_factor_lr

    def _rate(self, num_update: int) -> float:
        cuts = max(num_update - 1, 0) // self.step
        return max(self.base_lr * self.factor**cuts, self.stop_factor_lr) if cuts else self.base_lr


@SCHEDULES.named("multi-factor", "MultiFactorScheduler", "multifactor", "multi_factor")
class MultiFactorScheduler(_AfterWarmup):
    """Multiplies the rate by `factor` after each of the updates listed in `step`.

    Args:
        step: The numbers of those updates, in rising order.
        factor: What each cut multiplies the rate by.
        base_lr: The rate at the start. An optimizer sets it to its own.
        **warmup: The warm-up's settings, as for `LRScheduler`.
    """

    def __init__(
        self, step: tuple[int, ...], factor: float = 1.0, base_lr: float = 0.01, **warmup: Any
    ) -> None:
        super().__init__(base_lr, **warmup)
        if not step or any(earlier >= later for earlier, later in pairwise([0, *step])):
            raise ValueError(f"step must list rising update numbers from 1 up, not {step}")
        check_range("factor", factor, at_least=0, at_most=1)
        self.step, self.factor = step, factor

    def _rate(self, num_update: int) -> float:
        return self.base_lr * self.factor ** sum(num_update > step for step in self.step)


@SCHEDULES.named("warmup", "WarmupScheduler", "warm-up")
class WarmupScheduler(_AfterWarmup):
    """Rises to the rate over `warmup_steps` updates, and stays there.

    Args:
        warmup_steps: The number of updates that the rise takes.
        base_lr: The rate after it. An optimizer sets it to its own.
        **warmup: The warm-up's settings, as for `LRScheduler`.
    """

    def __init__(self, warmup_steps: int, base_lr: float = 0.01, **warmup: Any) -> None:
        super().__init__(base_lr, warmup_steps, **warmup)

    def get_warmup_lr(self, num_update: int) -> float:
        self.warmup_final_lr = self.base_lr  # MXNet lacks this schedule, so it may follow the rate
        return super().get_warmup_lr(num_update)

    def _rate(self, num_update: int) -> float:
        return self.base_lr


class _Annealing(_AfterWarmup):
    """As in MXNet, it falls from the `base_lr` that it was made with, whatever the optimizer's."""

    def __init__(
        self,
        max_update: int | None = None,
        base_lr: float = 0.01,
        final_lr: float = 0.0,
        **warmup: Any,
    ) -> None:
        super().__init__(base_lr, **warmup)
        check_range("max_update", max_update, above=self.warmup_steps)
        check_range("final_lr", final_lr, at_least=0)
        self.max_update, self.final_lr = max_update, final_lr

    @abstractmethod
    def _height(self, progress: float) -> float:
        """From 1 down to 0, as `progress` goes from 0 to 1."""

    @property
    def _peak(self) -> float:
        return self.warmup_final_lr

    def _rate(self, num_update: int) -> float:
        length = known_length(self.max_update) - self.warmup_steps
        progress = min((num_update - self.warmup_steps) / length, 1)
        return self.final_lr + (self._peak - self.final_lr) * self._height(progress)


@SCHEDULES.named("poly", "PolyScheduler")
class PolyScheduler(_Annealing):
    """Falls to `final_lr` at `max_update`, as the remaining share to the power `pwr`.

    Args:
        max_update: The number of updates. A run fills it in.
        base_lr: The rate at the start, whatever the optimizer's.
        pwr: The power. With 1, it falls in a straight line.
        final_lr: The rate at the end.
        **warmup: The warm-up's settings, as for `LRScheduler`.
    """

    def __init__(
        self,
        max_update: int | None = None,
        base_lr: float = 0.01,
        pwr: float = 2,
        final_lr: float = 0.0,
        **warmup: Any,
    ) -> None:
        super().__init__(max_update, base_lr, final_lr, **warmup)
        check_range("pwr", pwr, at_least=0)
        self.power = pwr

    def _height(self, progress: float) -> float:
        return math.pow(1 - progress, self.power)


@SCHEDULES.named("cosine", "CosineScheduler")
class CosineScheduler(_Annealing):
    """Falls to `final_lr` at `max_update`, along half a cosine.

    Args:
        max_update: The number of updates. A run fills it in.
        base_lr: The rate at the start, whatever the optimizer's.
        final_lr: The rate at the end.
        **warmup: The warm-up's settings, as for `LRScheduler`.
    """

    def _height(self, progress: float) -> float:
        return (1 + math.cos(math.pi * progress)) / 2


def known_length(max_update: int | None) -> int:
    if max_update is None:
        raise ValueError("Outside a run, this schedule needs max_update: its number of updates")
    return max_update
