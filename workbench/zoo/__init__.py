"""Networks and the reference recipes that train them. `wb.catalog` lists both."""

from workbench.zoo.lenet import lenet
from workbench.zoo.mlp import mlp
from workbench.zoo.registries import recipe, register

__all__ = ["lenet", "mlp", "recipe", "register"]
