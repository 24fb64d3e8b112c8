"""Where networks and recipes are found by name."""

import inspect
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.registry import Registry, Spec
from workbench.gluon.block import Block
from workbench.graph.symbol import Symbol

Network = TypeVar("Network", bound=Callable[..., Symbol | Block])

NETWORKS: Registry[Symbol | Block] = Registry("network")
RECIPES: Registry[dict[str, Any]] = Registry("recipe")

PHOTO_SHAPES: dict[str, Shape] = {}
"""What photos are brought to for the networks that need large ones, unless the user says."""


class Sample(NamedTuple):
    """What a network is told of one sample of its data.

    `shape` is that of its input. If that is a text, it holds the numbers of `tokens` different
    words or characters. `target_shape` is () for one class or number. If it is the input's for a
    text, each position has a target; otherwise 0 pads the text at its end. `answers` tells
    what the outputs are to be scores or estimates of. `examples()` gives some training samples as
    the network gets them, if they are at hand.
    """

    shape: Shape
    tokens: int | None = None
    target_shape: Shape = ()
    answers: Literal["classes", "tags", "numbers"] = "classes"
    examples: Callable[[], np.ndarray] | None = None


def register(network: Network) -> Network:
    """Offer a network of your own under its function's name, to `Run` and in the panels.

    Args:
        network: A function `(outputs, /, **settings)` that gives a Symbol or a Block. One that
            depends on the data's shapes takes `(outputs, sample, /, **settings)`, and gets a
            `Sample`.
    """
    return NETWORKS.register(network)


def build(network: Spec, outputs: int, sample: Sample | None) -> Symbol | Block:
    parameters = inspect.signature(NETWORKS[network["name"]]).parameters.values()
    takes_sample = sum(p.kind is p.POSITIONAL_ONLY for p in parameters) > 1
    model = NETWORKS.build(network, outputs, *[sample] * (takes_sample and sample is not None))
    if not isinstance(model, Symbol | Block):
        raise TypeError(f"A network's function must return a Symbol or a Block, not {model!r}")
    return model


def recipe(name: str) -> dict[str, Any]:
    """The arguments of `Run` that a recipe stands for.

    Args:
        name: One of `catalog("recipe")`, such as "gluon-mlp".
    """
    return RECIPES.create(name)
