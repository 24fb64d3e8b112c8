"""MXNet's further operators."""

from workbench.compat.operators import (
    aliases,
    borders,
    gathering,
    maths,
    mixed_precision,
    penalties,
    rearranging,
    special_functions,
    statistics,
)

__all__ = [
    "aliases",
    "borders",
    "gathering",
    "maths",
    "mixed_precision",
    "penalties",
    "rearranging",
    "special_functions",
    "statistics",
]
