"""A little data for each task, with a network that suits it."""

from typing import Any, NamedTuple

import numpy as np

import workbench as wb

PROSE = "the cat sat on the mat, and the dog lay on the log.\n" * 30
MOODS = {"sour": ["bad", "dull", "awful"], "sweet": ["good", "great", "lovely"]}


def numbers(count=120, seed=0):
    return np.random.default_rng(seed).normal(size=(count, 6)).astype(np.float32)


def squares(count=60, side=12, seed=0):
    """Images with a bright square on dark noise, and masks in which its class is 1 or 2."""
    generator = np.random.default_rng(seed)
    x = generator.integers(0, 60, (count, 3, side, side), dtype=np.uint8)
    y = np.zeros((count, side, side), np.uint8)
    for row, (top, left) in enumerate(generator.integers(0, side - 4, (count, 2))):
        x[row, row % 2, top : top + 4, left : left + 4] = 255
        y[row, top : top + 4, left : left + 4] = 1 + row % 2
    return x, y


def reviews(count=120, seed=0):
    generator, fillers = np.random.default_rng(seed), ["the", "film", "was", "a", "bit", "plot"]
    labels = [list(MOODS)[row % 2] for row in range(count)]
    texts = [
        " ".join(generator.permutation([*generator.choice(fillers, 1 + row % 5), mood]))
        for row, mood in enumerate(generator.choice(MOODS[label]) for label in labels)
    ]
    return texts, labels


def waves(count=200, seed=0):
    """A weekly pattern on a trend."""
    days = np.arange(count)
    return days / 10 + 3 * (days % 7 > 4) + np.random.default_rng(seed).normal(0, 0.2, count)


def customers(count=400, seed=0):
    """A table in which age and plan tell who leaves, and whose other columns are noise."""
    import pandas as pd  # the GPU's tests import this module, and run without it

    generator = np.random.default_rng(seed)
    frame = pd.DataFrame({"age": generator.integers(18, 80, count).astype(float)})
    frame["plan"] = generator.choice(["basic", "plus", "pro"], count)
    frame["calls"] = generator.normal(50, 10, count).round(1)
    frame["churn"] = np.where((frame.age < 45) & (frame.plan != "pro"), "yes", "no")
    return frame


def flipped(labels, count, classes, seed=0):
    """A copy in which `count` class numbers are wrong, and where those are."""
    generator, labels = np.random.default_rng(seed), np.array(labels)
    rows = generator.choice(len(labels), count, replace=False)
    labels[rows] = (labels[rows] + generator.integers(1, classes, count)) % classes
    return labels, rows


class Case(NamedTuple):
    model: Any
    source: Any
    shape: tuple  # of one sample's prediction
    options: Any = None

    def load(self, task):
        return wb.datasets.load(self.source, task=task, **self.options or {})


_X = numbers()
_SMALL = {"layers": 1, "width": 16}
CASES = {
    "multiclass": Case("mlp", (_X, _X[:, :3].argmax(1)), (3,)),
    "binary": Case("mlp", (_X, _X[:, 0] > 0), (2,)),
    "regression": Case("mlp", (_X, _X[:, :2] * 2.5), (2,)),
    "forecast": Case("forecaster", waves(), (2,), {"context": 8, "horizon": 2}),
    "multilabel": Case("mlp", (_X, _X[:, :4] > 0), (4,)),
    "reconstruction": Case("autoencoder", squares()[0], (3, 12, 12)),
    "segmentation": Case({"name": "unet", "width": 4, "depth": 1}, squares(), (3, 12, 12)),
    "language": Case({"name": "gpt", **_SMALL}, PROSE, (16, len(set(PROSE))), {"context": 16}),
    "text": Case({"name": "lstm", **_SMALL}, reviews(), (2,)),
}


class Bag(wb.gluon.HybridBlock):
    """The smallest network for texts. With `each`, it has an output for every position."""

    def __init__(self, data, each=False):
        super().__init__()
        self.table = wb.gluon.nn.Embedding(len(data.vocabulary), 16)
        self.scores, self.each = wb.gluon.nn.Dense(len(data.classes), flatten=False), each

    def hybrid_forward(self, F, x):
        return self.scores(self.table(x) if self.each else self.table(x).sum(axis=1))


# The zoo's other networks are made for one task, with which they are tested.
CLASSIFIERS = [
    name
    for name in wb.catalog("network")
    if name not in ("gpt", "forecaster", "autoencoder", "unet")
]
