"""Calls that PyTorch is the oracle of, since MXNet lacks them or gets them wrong."""

import numpy as np

from golden.scripts import random

_SHARES = np.exp(random(1, 4, 3)) / np.exp(random(1, 4, 3)).sum(axis=1, keepdims=True)

SMOOTHED = {
    "smoothed rows": (random(0, 4, 3), np.array([0, 2, 1, 2]), -1),
    "smoothed shares": (random(0, 4, 3), _SHARES, -1),
    "smoothed pixels": (random(0, 2, 3, 4, 2), np.arange(16).reshape(2, 4, 2) % 3, 1),
    "smoothed steps": (random(0, 2, 4, 3), np.arange(8).reshape(2, 4) % 3, -1),
}
"""Scores, labels and the axis of the classes."""
SMOOTHING = 0.1

TRANSPOSED = random(0, 2, 4, 3, 2), random(1, 4, 3, 3, 2)
"""Images and a weight. MXNet's own kernel misplaces taps that are both strided and dilated."""
STRIDE, PAD, ADJ, DILATE = (2, 2), (1, 0), (0, 1), (2, 3)

STACKS = random(0, 3, 1, 2, 3), random(1, 2, 3, 4)
"""Where an inner axis of a stack of matrices broadcasts, MXNet's gradient is wrong."""


def head_gradient(output):
    return random(2, *output.shape)
