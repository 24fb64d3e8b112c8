"""Optimizers."""

from workbench.optim import optimizer as _optimizer
from workbench.optim.adam import Adam
from workbench.optim.optimizer import Optimizer, get_updater
from workbench.optim.sgd import SGD, ccSGD

create = _optimizer.OPTIMIZERS.create
register = _optimizer.OPTIMIZERS.register

__all__ = ["SGD", "Adam", "Optimizer", "ccSGD", "create", "get_updater", "register"]
