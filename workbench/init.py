"""Initializers."""

from workbench.optim import initializers as _initializers
from workbench.optim.initializers import (
    Bilinear,
    Constant,
    Initializer,
    Normal,
    One,
    Uniform,
    Xavier,
    Zero,
)

create = _initializers.INITIALIZERS.create
register = _initializers.INITIALIZERS.register

__all__ = [
    "Bilinear",
    "Constant",
    "Initializer",
    "Normal",
    "One",
    "Uniform",
    "Xavier",
    "Zero",
    "create",
    "register",
]
