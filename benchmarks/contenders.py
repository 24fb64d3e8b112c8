"""The same training in the workbench and in PyTorch.

An epoch shuffles, gathers and scales bytes, runs forward and backward in float32, updates with
momentum, and adds up accuracy and loss. Ours also writes its log and a checkpoint.
"""

import tempfile
from functools import partial
from typing import NamedTuple

import numpy as np

import workbench as wb

OURS = "workbench"
LR, MOMENTUM = 0.01, 0.9


class Network(NamedTuple):
    batch_size: int
    samples: int
    has_images: bool


NETWORKS = {"mlp": Network(100, 60_000, False), "lenet": Network(128, 12_800, True)}


def samples_for(network):
    x, y = wb.datasets.load("fashion-sample").train.arrays()
    rows = np.arange(NETWORKS[network].samples) % len(y)
    return x[rows], y[rows]


def workbench_trainer(network, x, y, threads):
    folder = tempfile.TemporaryDirectory()
    settings = {"optimizer": "sgd", "lr": LR, "momentum": MOMENTUM, "threads": threads}
    data, batch_size = wb.datasets.load((x, y), val=0), NETWORKS[network].batch_size
    run = wb.Run(network, data, batch_size=batch_size, dir=folder.name, **settings)

    def train_one_epoch(keep_alive=folder):
        return run.fit(len(run.history) + 1, progress=False).history[-1]["train_accuracy"]

    return train_one_epoch


def torch_model(network):
    from torch import nn

    if network == "mlp":
        hidden = nn.Linear(784, 128), nn.ReLU(), nn.Linear(128, 64), nn.ReLU()
        return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(64, 10))
    return nn.Sequential(
        *(nn.Conv2d(1, 20, 5), nn.Tanh(), nn.MaxPool2d(2)),
        *(nn.Conv2d(20, 50, 5), nn.Tanh(), nn.MaxPool2d(2)),
        *(nn.Flatten(), nn.Linear(800, 500), nn.Tanh(), nn.Linear(500, 10)),
    )


def torch_trainer(network, x, y, threads, channels_last=False, compiled=False):
    import torch

    torch.set_num_threads(threads)
    layout = torch.channels_last if channels_last else torch.contiguous_format
    model = torch_model(network).to(memory_format=layout)
    optimizer = torch.optim.SGD(model.parameters(), LR, MOMENTUM, fused=True)
    x, y = torch.from_numpy(x), torch.from_numpy(y)

    def forward(pixels, labels):
        scores = model((pixels / 255).contiguous(memory_format=layout))
        return torch.nn.functional.cross_entropy(scores, labels), (scores.argmax(1) == labels).sum()

    forward = torch.compile(forward) if compiled else forward

    def train_one_epoch():
        total_loss, total_correct = torch.zeros(()), torch.zeros((), dtype=torch.int64)
        for rows in torch.randperm(len(y)).split(NETWORKS[network].batch_size):
            loss, correct = forward(x.index_select(0, rows), y.index_select(0, rows))
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total_loss += loss.detach()
            total_correct += correct
        return total_correct.item() / len(y)

    return train_one_epoch


CONTENDERS = {
    OURS: workbench_trainer,
    "PyTorch eager": torch_trainer,
    "PyTorch channels-last": partial(torch_trainer, channels_last=True),
    "PyTorch compiled": partial(torch_trainer, compiled=True),
    "PyTorch compiled, channels-last": partial(torch_trainer, channels_last=True, compiled=True),
}
