"""Initializers."""

from workbench.optim import initializers as _initializers
from workbench.optim.initializers import (
    Bilinear,
    Constant,
    InitDesc,
    Initializer,
    Normal,
    One,
    Uniform,
    Xavier,
    Zero,
    create,
)

register = _initializers.INITIALIZERS.register

__all__ = [
    "Bilinear",
    "Constant",
    "InitDesc",
    "Initializer",
    "Normal",
    "One",
    "Uniform",
    "Xavier",
    "Zero",
    "create",
    "register",
]
