"""The networks of blocks.py in PyTorch, with their parameters in the same order."""

import torch
from torch import nn


class Gated(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.gate, self.candidate = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, x):
        g = torch.sigmoid(self.gate(x))
        return g * torch.tanh(self.candidate(x)) + (1 - g) * x


class Residual(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.branch = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width)
        )

    def forward(self, x):
        return x + self.branch(x)


MODULES = {
    "gluon-mlp": lambda: nn.Sequential(
        *(nn.Flatten(), nn.Linear(784, 128), nn.ReLU()),
        *(nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, 10)),
    ),
    "gluon-lenet": lambda: nn.Sequential(
        *(nn.Conv2d(1, 20, 5), nn.Tanh(), nn.MaxPool2d(2)),
        *(nn.Conv2d(20, 50, 5), nn.Tanh(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(800, 500), nn.Tanh(), nn.Linear(500, 10)),
    ),
    "gluon-cell": lambda: nn.Sequential(*(Gated(96) for _ in range(8)), nn.Linear(96, 10)),
    "gluon-residual": lambda: nn.Sequential(
        nn.Linear(72, 160),
        *(Residual(160) for _ in range(4)),
        nn.LayerNorm(160),
        nn.Linear(160, 10),
    ),
}
