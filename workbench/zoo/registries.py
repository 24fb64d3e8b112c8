"""Where networks and recipes are found by name."""

from collections.abc import Callable
from typing import Any, TypeVar

from workbench.backend.arrays import Shape
from workbench.base.registry import Registry
from workbench.gluon.block import Block
from workbench.graph.symbol import Symbol

Network = TypeVar("Network", bound=Callable[..., Symbol | Block])

NETWORKS: Registry[Symbol | Block] = Registry("network")
RECIPES: Registry[dict[str, Any]] = Registry("recipe")

PHOTO_SHAPES: dict[str, Shape] = {}
"""What photos are brought to for the networks that need large ones, unless the user says."""


def register(network: Network) -> Network:
    """Offer a function `(outputs, /, **settings)` that gives a Symbol or a Block, by its name."""
    return NETWORKS.register(network)


def recipe(name: str) -> dict[str, Any]:
    """The arguments of `Run` that a recipe stands for."""
    return RECIPES.create(name)
