"""MXNet's further names for arrays, symbols, executors, contexts and autograd."""

from workbench.compat.arrays import (
    custom_operator,
    exchange,
    executors,
    families,
    functions,
    gradients,
    lacking,
    making,
    sampling,
    scopes,
    symbols,
    testing,
    visualization,
)

__all__ = [
    "custom_operator",
    "exchange",
    "executors",
    "families",
    "functions",
    "gradients",
    "lacking",
    "making",
    "sampling",
    "scopes",
    "symbols",
    "testing",
    "visualization",
]
