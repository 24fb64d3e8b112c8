"""Where networks and recipes are found by name."""

from collections.abc import Callable
from typing import Any, TypeVar

from workbench.base.registry import Registry
from workbench.graph.symbol import Symbol

Network = TypeVar("Network", bound=Callable[..., Symbol])

NETWORKS: Registry[Symbol] = Registry("network")
RECIPES: Registry[dict[str, Any]] = Registry("recipe")


def register(network: Network) -> Network:
    """Offer a function `(classes, /, **settings) -> Symbol` to runs and panels, by its name."""
    return NETWORKS.register(network)


def recipe(name: str) -> dict[str, Any]:
    """The arguments of `Run` that a recipe stands for."""
    return RECIPES.create(name)
