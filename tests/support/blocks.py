"""Blocks with several inputs."""

import workbench as wb
from workbench.gluon import Block, HybridBlock, nn


class Doctor(HybridBlock):
    def __init__(self):
        super().__init__()
        self.look, self.decide = nn.Dense(4, activation="tanh"), nn.Dense(2)

    def hybrid_forward(self, F, photo, age):
        return self.decide(F.concat(self.look(photo), age, dim=1))


class UntracedDoctor(Block):
    def __init__(self):
        super().__init__()
        self.look, self.decide = nn.Dense(4, activation="tanh"), nn.Dense(2)

    def forward(self, photo, age):
        return self.decide(wb.nd.concat(self.look(photo), age[:, :], dim=1))


class Taste(HybridBlock):
    def __init__(self, users=10):
        super().__init__()
        self.users, self.items = nn.Embedding(users, 1), nn.Embedding(6, 1)

    def hybrid_forward(self, F, user, item):
        return (self.users(user) + self.items(item)).reshape(0, -1)
