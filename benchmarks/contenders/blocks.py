"""The Gluon networks of the loops written by hand. modules.py has their twins in PyTorch."""

from workbench.gluon import nn


class Gated(nn.HybridBlock):
    def __init__(self, width):
        super().__init__()
        self.gate, self.candidate = nn.Dense(width), nn.Dense(width)

    def hybrid_forward(self, F, x):
        g = F.sigmoid(self.gate(x))
        return g * F.tanh(self.candidate(x)) + (1 - g) * x


class Residual(nn.HybridBlock):
    def __init__(self, width):
        super().__init__()
        self.branch = stack(nn.LayerNorm(), nn.Dense(2 * width), nn.GELU(), nn.Dense(width))

    def hybrid_forward(self, F, x):
        return x + self.branch(x)


def stack(*layers):
    net = nn.HybridSequential()
    net.add(*layers)
    return net


BLOCKS = {
    "gluon-mlp": lambda: stack(
        nn.Dense(128, activation="relu"), nn.Dense(64, activation="relu"), nn.Dense(10)
    ),
    "gluon-lenet": lambda: stack(
        *(nn.Conv2D(20, 5, activation="tanh"), nn.MaxPool2D(2)),
        *(nn.Conv2D(50, 5, activation="tanh"), nn.MaxPool2D(2)),
        *(nn.Flatten(), nn.Dense(500, activation="tanh"), nn.Dense(10)),
    ),
    "gluon-cell": lambda: stack(*(Gated(96) for _ in range(8)), nn.Dense(10)),
    "gluon-residual": lambda: stack(
        nn.Dense(160), *(Residual(160) for _ in range(4)), nn.LayerNorm(), nn.Dense(10)
    ),
}
