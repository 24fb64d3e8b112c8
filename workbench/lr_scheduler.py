"""Learning rate schedules."""

from workbench.optim import schedules as _schedules
from workbench.optim.one_cycle import OneCycleScheduler
from workbench.optim.schedules import (
    CosineScheduler,
    FactorScheduler,
    LRScheduler,
    MultiFactorScheduler,
    PolyScheduler,
    WarmupScheduler,
)

create = _schedules.SCHEDULES.create
register = _schedules.SCHEDULES.register

__all__ = [
    "CosineScheduler",
    "FactorScheduler",
    "LRScheduler",
    "MultiFactorScheduler",
    "OneCycleScheduler",
    "PolyScheduler",
    "WarmupScheduler",
    "create",
    "register",
]
