"""The tuned float32 CPU kernels. Importing this package registers them."""

from workbench.backend import composed
from workbench.backend.cpu.kernels import (
    clipping,
    convolution,
    dense,
    dropout,
    embedding,
    formulas,
    lrn,
    movement,
    normalization,
    pooling,
    products,
    recurrent,
    softmax,
)
from workbench.backend.cpu.program import CpuProgram

__all__ = [
    "CpuProgram",
    "clipping",
    "composed",
    "convolution",
    "dense",
    "dropout",
    "embedding",
    "formulas",
    "lrn",
    "movement",
    "normalization",
    "pooling",
    "products",
    "recurrent",
    "softmax",
]
