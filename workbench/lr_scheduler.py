"""Learning rate schedules."""

from workbench.optim import schedules as _schedules
from workbench.optim.schedules import FactorScheduler, LRScheduler

create = _schedules.SCHEDULES.create
register = _schedules.SCHEDULES.register

__all__ = ["FactorScheduler", "LRScheduler", "create", "register"]
