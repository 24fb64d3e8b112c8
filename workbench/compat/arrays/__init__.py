"""MXNet's further names for arrays, symbols, executors, contexts and autograd."""

from workbench.compat.arrays import families, making, scopes

__all__ = ["families", "making", "scopes"]
