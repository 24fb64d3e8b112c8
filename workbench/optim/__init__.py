"""Optimizers, schedules and initializers."""

from workbench.optim import adadelta, adagrad, adam, asgd, one_cycle, rmsprop, rprop, sgd

__all__ = ["adadelta", "adagrad", "adam", "asgd", "one_cycle", "rmsprop", "rprop", "sgd"]
