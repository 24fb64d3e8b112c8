"""The tuned float32 CPU kernels. Importing this package registers them."""

from workbench.backend.cpu.kernels import (
    activation,
    convolution,
    dense,
    dropout,
    elementwise,
    embedding,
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
    "embedding",
    "lrn",
    "movement",
    "normalization",
    "pooling",
    "softmax",
    "updates",
]
