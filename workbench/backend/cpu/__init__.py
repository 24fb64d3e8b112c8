"""The tuned float32 CPU kernels. Each module overrides the reference module of its name."""

from workbench.backend.cpu import (
    activation,
    convolution,
    dense,
    dropout,
    elementwise,
    lrn,
    movement,
    normalization,
    pooling,
    softmax,
    updates,
)
from workbench.backend.cpu.program import CpuProgram

__all__ = [
    "CpuProgram",
    "activation",
    "convolution",
    "dense",
    "dropout",
    "elementwise",
    "lrn",
    "movement",
    "normalization",
    "pooling",
    "softmax",
    "updates",
]
