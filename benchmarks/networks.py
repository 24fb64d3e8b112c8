"""The networks that the benchmarks train, with their data."""

import json
import math
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
from contenders.blocks import BLOCKS

import workbench as wb

CLASSES = 10

MOMENTUM = {"optimizer": "sgd", "lr": 0.01, "momentum": 0.9}
ADAM = {"optimizer": "adam", "lr": 0.001}
AUTO = {"model": "auto", "keep_best": False}  # there is no validation to find the best by
RECURRENT = {"optimizer": "adamw", "lr": 0.005, "wd": 0.1, "clip_norm": 1.0}  # as "auto" has it
GPT = {name: value for name, value in wb.zoo.recipe("gpt").items() if name != "data"}


def clothes(shape, samples):
    x, y = wb.datasets.load("fashion-sample").train.arrays()
    x, y = _stretched(x, shape, samples), np.resize(y, samples).astype(np.int64)
    return {"source": (x.repeat(shape[0], axis=1), y)}


def masks(shape, samples):
    arrays = wb.datasets.load("shapes").train.arrays()
    return {"source": tuple(_stretched(a, shape, samples) for a in arrays), "task": "segmentation"}


def text(shape, samples):
    return {"source": "shakespeare", "context": shape[0]}


def table(shape, samples):
    """Standard normal columns. The classes are noisy, so that no gradient dies away."""
    generator = np.random.default_rng(0)
    x = generator.standard_normal((samples, *shape), np.float32)
    scores = x @ generator.normal(size=(*shape, CLASSES))
    return {"source": (x, (scores + generator.normal(scale=2, size=scores.shape)).argmax(1))}


def _stretched(pictures, shape, samples):
    pixels = np.arange(shape[-1]) * pictures.shape[-1] // shape[-1]
    return pictures.take(pixels, -1).take(pixels, -2)[np.arange(samples) % len(pictures)]


class Network(NamedTuple):
    name: str
    batch_size: int
    shape: tuple[int, ...]
    samples: int | None
    data: Callable = clothes  # gives the arguments of `datasets.load`
    settings: Mapping = MOMENTUM  # of `Run`. Without a model, it is the block or network so named

    def loading(self):
        return self.data(self.shape, self.samples) | {"val": 0}

    def run(self, folder, **changes):
        loading = self.loading()
        data = wb.datasets.load(loading.pop("source"), **loading)
        model = BLOCKS[self.name]() if self.name in BLOCKS else self.name
        usual = {"model": model, "batch_size": self.batch_size, "device": "cpu"}
        return wb.Run(data=data, dir=folder, **usual | self.settings | changes)

    def flops(self):
        """For one sample, in all three passes of direct convolution and of dense layers."""
        symbol = getattr(wb.zoo, self.name.replace("-", "_"))(CLASSES).get_internals()
        shapes = symbol.infer_shape(**{symbol.list_arguments()[0]: (1, *self.shape)})[1]
        nodes, total = json.loads(symbol.tojson())["nodes"], 0
        for node, shape in zip(nodes, shapes, strict=True):
            if node["op"] in ("Convolution", "FullyConnected"):
                (data, *_), (weight, *_), *_ = node["inputs"]
                passes = 2 if nodes[data]["op"] == "null" else 3
                total += 2 * passes * math.prod(shape) * math.prod(shapes[weight][1:])
        return total


def _by_name(*networks):
    return {network.name: network for network in networks}


def _language(name, batch_size, context, settings, **model):
    return Network(name, batch_size, (context,), None, text, settings | model)


NETWORKS = _by_name(
    Network("mlp", 100, (1, 28, 28), 60_000),
    Network("lenet", 128, (1, 28, 28), 59_904),
    Network("convnet", 64, (3, 32, 32), 49_984),
    Network("alexnet", 16, (3, 256, 256), 1024),
    Network("googlenet", 16, (3, 256, 256), 1024),
    Network("inception-bn", 16, (3, 224, 224), 1024),
    Network("resnet18", 16, (3, 224, 224), 1024),
)
"""Those that classify pictures, which every peer can train."""

ALL_NETWORKS = NETWORKS | _by_name(
    _language("gpt", 12, 64, GPT),
    _language("gpt-wide", 8, 128, GPT, model={"name": "gpt", "heads": 8, "width": 256}),
    _language("lstm", 32, 64, RECURRENT, model={"name": "lstm", "layers": 2, "width": 256}),
    _language(
        "gru", 32, 64, RECURRENT, model={"name": "custom", "layers": "embedding 96, gru 320"}
    ),
    Network("unet", 16, (3, 64, 64), 4096, masks, AUTO),
    Network("table", 128, (40,), 59_904, table, AUTO),
    Network("gluon-mlp", 100, (1, 28, 28), 10_000, clothes, ADAM),
    Network("gluon-lenet", 128, (1, 28, 28), 9984),
    Network("gluon-cell", 64, (96,), 64_000, table, ADAM),
    Network("gluon-residual", 48, (72,), 48_000, table, ADAM),
)
