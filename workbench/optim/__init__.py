"""Optimizers, schedules and initializers."""

from workbench.optim import adam, sgd

__all__ = ["adam", "sgd"]
