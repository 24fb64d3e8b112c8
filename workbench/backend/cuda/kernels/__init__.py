"""The tuned float32 GPU kernels. Importing this package registers them. Each module overrides the
reference module of its name, and launches the CUDA source of its name if there is one."""

from workbench.backend import composed
from workbench.backend.cuda.kernels import (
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
    reductions,
    scores,
)

__all__ = [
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
    "reductions",
    "scores",
]
