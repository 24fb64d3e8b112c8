"""Optimizers."""

from workbench.optim import optimizer as _optimizer
from workbench.optim.adadelta import AdaDelta
from workbench.optim.adagrad import AdaGrad
from workbench.optim.adam import Adam, AdamW
from workbench.optim.asgd import ASGD
from workbench.optim.optimizer import Optimizer
from workbench.optim.rmsprop import RMSProp
from workbench.optim.rprop import Rprop
from workbench.optim.sgd import NAG, SGD, ccSGD
from workbench.optim.updater import Updater, get_updater

create = _optimizer.OPTIMIZERS.create
register = _optimizer.OPTIMIZERS.register

__all__ = [
    "ASGD",
    "NAG",
    "SGD",
    "AdaDelta",
    "AdaGrad",
    "Adam",
    "AdamW",
    "Optimizer",
    "RMSProp",
    "Rprop",
    "Updater",
    "ccSGD",
    "create",
    "get_updater",
    "register",
]
