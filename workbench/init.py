"""Initializers."""

from workbench.optim import initializers as _initializers
from workbench.optim.initializers import Initializer, Normal, Uniform, Xavier, Zero

create = _initializers.INITIALIZERS.create
register = _initializers.INITIALIZERS.register

__all__ = ["Initializer", "Normal", "Uniform", "Xavier", "Zero", "create", "register"]
