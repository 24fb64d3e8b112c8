"""A network for tables."""

from itertools import pairwise
from typing import Any

import numpy as np

from workbench import sym
from workbench.base.settings import check_range
from workbench.graph.symbol import Symbol
from workbench.optim.initializers import Values
from workbench.zoo.registries import Sample, register

_FURTHEST = 4  # standard deviations, beyond which a number counts as no larger
_GATE_SPEED = 10  # times the learning rate

_Ramp = tuple[int, float, float, float]  # its feature, start, end and rise per unit


@register
def tabular(
    outputs: int = 2,
    sample: Sample | None = None,
    /,
    hidden: tuple[int, ...] = (64, 64),
    members: int = 4,
    bins: int = 16,
    dropout: float = 0.0,
) -> Symbol:
    """Small dense networks that learn apart and answer together: the most accurate for tables.

    Args:
        outputs: The number of classes, or of numbers to predict.
        sample: A `Sample` that describes the data. The bins follow from its examples, so without
            those there are none.
        hidden: The number of units in each hidden layer.
        members: How many networks learn apart and answer together.
        bins: The members get each number as it is, and as up to so many ramps, which let them react
            to a threshold as a tree does.
        dropout: The share of values that training drops after the hidden layers.
    """
    x = sym.Flatten(sym.Variable("data"), name="row")
    if sample and sample.examples:
        examples = sample.examples()
        x = encoded(x, examples.reshape(len(examples), -1), bins)
    return ensemble(x, outputs, sample.answers if sample else "classes", hidden, members, dropout)


def encoded(x: Symbol, examples: np.ndarray, bins: int) -> Symbol:
    """Ramps that each rise over one stretch of one feature: first over the whole of each, and
    then from each quantile of the `examples` to the next. Each has a gate that learns quickly, and
    so shuts out those of no use."""
    check_range("bins", bins, at_least=0, at_most=256)
    wholes, parts = list[_Ramp](), list[_Ramp]()
    for feature, values in enumerate(examples.T.astype(np.float64)):
        if np.isin(values, (0, 1)).all():
            wholes.append((feature, 0, 1, 1))
            continue
        reach = _FURTHEST * (std := values.std() or 1)
        wholes.append((feature, values.mean() - reach, values.mean() + reach, 1 / std))
        edges = np.unique(np.quantile(values, np.linspace(0, 1, bins + 1)).astype(np.float32))
        if len(edges) > 2:
            parts += [(feature, low, high, 1 / (high - low)) for low, high in pairwise(edges)]
    feature, low, high, slope = np.array(wholes + parts, np.float64).T
    centre = examples[:, feature.astype(int)].clip(low, high).mean(axis=0)

    x = sym.take(x, fixed("ramps_feature", feature), axis=1, name="ramps.pick")
    x = sym.broadcast_maximum(x, fixed("ramps_low", low[None]), name="ramps.start")
    x = sym.broadcast_minimum(x, fixed("ramps_high", high[None]), name="ramps.end")
    x = sym.broadcast_sub(x, fixed("ramps_centre", centre[None]), name="ramps.centre")
    x = sym.broadcast_mul(x, fixed("ramps_slope", slope[None]), name="ramps")
    gate = sym.Variable("gate_weight", shape=(1, len(feature)), init="one", lr_mult=_GATE_SPEED)
    return sym.broadcast_mul(x, gate, name="gate")


def ensemble(
    x: Symbol,
    outputs: int,
    answers: str,
    hidden: tuple[int, ...],
    members: int,
    dropout: float,
    **head: Any,
) -> Symbol:
    """The members share their last layer, so that fine-tuning has one head to replace."""
    check_range("members", members, at_least=1, at_most=64)
    ends = [_member(x, f"member{number}", hidden, dropout) for number in range(1, members + 1)]
    x = sym.Reshape(sym.Concat(*ends, dim=1, name="ends"), shape=(0, members, -1), name="members")
    x = sym.FullyConnected(x, num_hidden=outputs, flatten=False, name="head", **head)
    is_softmax = answers == "classes" and outputs > 1
    loss = "mse" if answers == "numbers" else "softmax" if is_softmax else "sigmoid"
    return sym.Ensemble(x, loss=loss, name="ensemble")


def fixed(name: str, values: np.ndarray) -> Symbol:
    """An array that is part of the graph, and does not learn."""
    numbers = values.astype(np.float32).astype(str).astype(float).ravel().tolist()  # few digits
    return sym.Variable(name, shape=values.shape, lr_mult=0, init=Values(numbers))


def _member(x: Symbol, name: str, hidden: tuple[int, ...], dropout: float) -> Symbol:
    for layer, size in enumerate(hidden, 1):
        x = sym.FullyConnected(x, num_hidden=size, name=f"{name}.fc{layer}")
        x = sym.Activation(x, act_type="relu", name=f"{name}.relu{layer}")
        x = sym.Dropout(x, p=dropout, name=f"{name}.dropout{layer}") if dropout else x
    return x
