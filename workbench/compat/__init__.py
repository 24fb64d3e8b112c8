"""What only programs written for MXNet need. Nothing in the engine imports it.

Importing it adds those names to the engine's namespaces and registries.
"""

from workbench.compat import arrays, blocks, long_names, modules, operators, training

__all__ = ["arrays", "blocks", "long_names", "modules", "operators", "training"]
