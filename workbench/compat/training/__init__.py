"""MXNet's further metrics, initializers, optimizers and iterators, and its images."""

from workbench.compat.training import initializers, iterators, metrics

__all__ = ["initializers", "iterators", "metrics"]
