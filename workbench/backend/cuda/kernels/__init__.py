"""The tuned float32 GPU kernels. Each module overrides the reference module of its name, and
launches the CUDA source of its name."""

from workbench.backend.cuda.kernels import (
    convolution,
    dense,
    dropout,
    elementwise,
    lrn,
    movement,
    normalization,
    pooling,
    scores,
    softmax,
    updates,
)

__all__ = [
    "convolution",
    "dense",
    "dropout",
    "elementwise",
    "lrn",
    "movement",
    "normalization",
    "pooling",
    "scores",
    "softmax",
    "updates",
]
