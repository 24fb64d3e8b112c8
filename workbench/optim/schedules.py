"""Learning rates that change with the number of updates."""

from abc import ABC, abstractmethod

from workbench.base.registry import Configurable, Registry
from workbench.base.settings import check_range


class LRScheduler(Configurable, ABC):
    """Gives the rate of each update. An optimizer sets `base_lr` to its own rate."""

    def __init__(self, base_lr: float = 0.01) -> None:
        self.base_lr = base_lr

    @abstractmethod
    def __call__(self, num_update: int) -> float:
        """The rate of update `num_update`, counted from 1. It must depend on nothing else."""


SCHEDULES: Registry[LRScheduler] = Registry("schedule")


@SCHEDULES.named("factor", "FactorScheduler")
class FactorScheduler(LRScheduler):
    """Multiplies the rate by `factor` after every `step` updates, down to `stop_factor_lr`."""

    def __init__(
        self, step: int, factor: float = 1.0, stop_factor_lr: float = 1e-8, base_lr: float = 0.01
    ) -> None:
        super().__init__(base_lr)
        check_range("step", step, at_least=1)
        check_range("factor", factor, at_least=0, at_most=1)
        self.step, self.factor, self.stop_factor_lr = step, factor, stop_factor_lr

    def __call__(self, num_update: int) -> float:
        cuts = max(num_update - 1, 0) // self.step
        return max(self.base_lr * self.factor**cuts, self.stop_factor_lr) if cuts else self.base_lr
