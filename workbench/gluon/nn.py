"""Layers."""

from workbench.gluon.block import Block
from workbench.gluon.containers import HybridSequential, Sequential
from workbench.gluon.hybrid import HybridBlock
from workbench.gluon.image_layers import (
    AvgPool2D,
    Conv2D,
    GlobalAvgPool2D,
    GlobalMaxPool2D,
    MaxPool2D,
)
from workbench.gluon.layers import (
    Activation,
    BatchNorm,
    Dense,
    Dropout,
    Embedding,
    Flatten,
    LeakyReLU,
)

__all__ = [
    "Activation",
    "AvgPool2D",
    "BatchNorm",
    "Block",
    "Conv2D",
    "Dense",
    "Dropout",
    "Embedding",
    "Flatten",
    "GlobalAvgPool2D",
    "GlobalMaxPool2D",
    "HybridBlock",
    "HybridSequential",
    "LeakyReLU",
    "MaxPool2D",
    "Sequential",
]
