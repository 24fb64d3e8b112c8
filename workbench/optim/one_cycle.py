"""The one-cycle schedule, as in PyTorch."""

import math
from typing import Literal

from workbench.base.settings import check_range, settings_of
from workbench.optim.schedules import SCHEDULES, LRScheduler, known_length


@SCHEDULES.named("one-cycle", "OneCycleScheduler", "onecycle", "one_cycle")
class OneCycleScheduler(LRScheduler):
    """Climbs to the rate and then falls far below its start, while momentum does the opposite.

    The peak is `base_lr`, which an optimizer sets to its own rate. With `cycle_momentum` it
    replaces the optimizer's momentum, or Adam's beta1. After `max_update` both stay put.

    Args:
        max_update: The number of updates. A run fills it in.
        base_lr: The highest rate.
        pct_start: The share of the updates that the climb takes.
        anneal_strategy: Whether both slopes are half cosines ("cos") or straight ("linear").
        cycle_momentum: Whether it also sets the momentum.
        base_momentum: The momentum at the peak.
        max_momentum: The momentum at both ends.
        div_factor: How many times lower than the peak the first rate is.
        final_div_factor: How many times lower than the first the last rate is.
    """

    def __init__(
        self,
        max_update: int | None = None,
        base_lr: float = 0.01,
        pct_start: float = 0.3,
        anneal_strategy: Literal["cos", "linear"] = "cos",
        cycle_momentum: bool = True,
        base_momentum: float = 0.85,
        max_momentum: float = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
    ) -> None:
        super().__init__(base_lr)
        check_range("max_update", max_update, at_least=1)
        check_range("pct_start", pct_start, at_least=0, at_most=1)
        check_range("max_momentum", max_momentum, at_least=0, below=1)
        check_range("base_momentum", base_momentum, at_least=0, at_most=max_momentum)
        check_range("div_factor", div_factor, above=0)
        check_range("final_div_factor", final_div_factor, above=0)
        self.max_update, self.pct_start, self.cycle_momentum = max_update, pct_start, cycle_momentum
        self.anneal_strategy = settings_of(OneCycleScheduler)["anneal_strategy"].parse(
            anneal_strategy
        )
        self.base_momentum, self.max_momentum = base_momentum, max_momentum
        self.div_factor, self.final_div_factor = div_factor, final_div_factor

    def __call__(self, num_update: int) -> float:
        start = self.base_lr / self.div_factor
        return self._along(num_update, start, self.base_lr, start / self.final_div_factor)

    def _momentum(self, num_update: int) -> float | None:
        if not self.cycle_momentum:
            return None
        return self._along(num_update, self.max_momentum, self.base_momentum, self.max_momentum)

    def _along(self, num_update: int, first: float, turning: float, last: float) -> float:
        length = known_length(self.max_update)
        now, turn = min(max(num_update, 1), length), self.pct_start * length
        if now < turn:
            start, end, progress = first, turning, (now - 1) / (turn - 1)
        else:
            start, end, progress = turning, last, (now - turn) / (length - turn or 1)
        if self.anneal_strategy == "cos":
            progress = (1 - math.cos(math.pi * progress)) / 2
        return start + (end - start) * progress
