"""The networks that the benchmarks train, with their data."""

import json
import math
from typing import NamedTuple

import numpy as np

import workbench as wb

CLASSES = 10


class Network(NamedTuple):
    name: str
    batch_size: int
    shape: tuple[int, int, int]
    samples: int
    target: float  # the least ratio to the fastest peer

    def data(self):
        """The bundled pictures of clothes, repeated and stretched to fit."""
        x, y = wb.datasets.load("fashion-sample").train.arrays()
        rows, (channels, side, _) = np.arange(self.samples) % len(y), self.shape
        pixels = np.arange(side) * x.shape[-1] // side
        stretched = x[rows][:, :, pixels][:, :, :, pixels].repeat(channels, axis=1)
        return np.ascontiguousarray(stretched), y[rows].astype(np.int64)

    def symbol(self):
        return getattr(wb.zoo, self.name.replace("-", "_"))(CLASSES)

    def run(self, folder, **settings):
        """Momentum SGD without validation."""
        data = wb.datasets.load(self.data(), val=0)
        usual = {"optimizer": "sgd", "lr": 0.01, "momentum": 0.9, "batch_size": self.batch_size}
        return wb.Run(self.name, data, dir=folder, **usual | {"device": "cpu"} | settings)

    def flops(self):
        """For one sample, in all three passes of direct convolution and of dense layers."""
        symbol = self.symbol().get_internals()
        shapes = symbol.infer_shape(**{symbol.list_arguments()[0]: (1, *self.shape)})[1]
        nodes, total = json.loads(symbol.tojson())["nodes"], 0
        for node, shape in zip(nodes, shapes, strict=True):
            if node["op"] in ("Convolution", "FullyConnected"):
                (data, *_), (weight, *_), *_ = node["inputs"]
                passes = 2 if nodes[data]["op"] == "null" else 3
                total += 2 * passes * math.prod(shape) * math.prod(shapes[weight][1:])
        return total


NETWORKS = {
    network.name: network
    for network in [
        Network("mlp", 100, (1, 28, 28), 60_000, 1.3),
        Network("lenet", 128, (1, 28, 28), 59_904, 1.7),
        Network("convnet", 64, (3, 32, 32), 49_984, 1.15),
        Network("alexnet", 16, (3, 256, 256), 1024, 1.0),
        Network("googlenet", 16, (3, 256, 256), 1024, 1.0),
        Network("inception-bn", 16, (3, 224, 224), 1024, 1.0),
        Network("resnet18", 16, (3, 224, 224), 1024, 1.0),
    ]
}
