"""Layers."""

from workbench.gluon.attention import MultiHeadAttention
from workbench.gluon.block import Block
from workbench.gluon.containers import HybridSequential, Sequential
from workbench.gluon.hybrid import HybridBlock
from workbench.gluon.layers import (
    GELU,
    Activation,
    Dense,
    Dropout,
    Embedding,
    Flatten,
    LeakyReLU,
    ReLU,
    Sigmoid,
    Tanh,
)
from workbench.gluon.norm_layers import BatchNorm, GroupNorm, InstanceNorm, LayerNorm
from workbench.gluon.window_layers import (
    AvgPool1D,
    AvgPool2D,
    Conv1D,
    Conv1DTranspose,
    Conv2D,
    Conv2DTranspose,
    GlobalAvgPool1D,
    GlobalAvgPool2D,
    GlobalMaxPool1D,
    GlobalMaxPool2D,
    MaxPool1D,
    MaxPool2D,
    UpSampling2D,
)

__all__ = [
    "GELU",
    "Activation",
    "AvgPool1D",
    "AvgPool2D",
    "BatchNorm",
    "Block",
    "Conv1D",
    "Conv1DTranspose",
    "Conv2D",
    "Conv2DTranspose",
    "Dense",
    "Dropout",
    "Embedding",
    "Flatten",
    "GlobalAvgPool1D",
    "GlobalAvgPool2D",
    "GlobalMaxPool1D",
    "GlobalMaxPool2D",
    "GroupNorm",
    "HybridBlock",
    "HybridSequential",
    "InstanceNorm",
    "LayerNorm",
    "LeakyReLU",
    "MaxPool1D",
    "MaxPool2D",
    "MultiHeadAttention",
    "ReLU",
    "Sequential",
    "Sigmoid",
    "Tanh",
    "UpSampling2D",
]
