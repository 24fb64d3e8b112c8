"""Operators of your own. `wb.catalog("operator")` lists them with the built-in ones."""

from workbench.ops.array_operator import ArrayOperator as Operator
from workbench.ops.array_operator import register

__all__ = ["Operator", "register"]
