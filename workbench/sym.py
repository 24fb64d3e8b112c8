"""Symbols, and every operator as a function of symbols."""

import typing as _typing

from workbench.graph import symbol as _symbol
from workbench.graph.compose import Group, Variable, load, load_json
from workbench.graph.symbol import Symbol
from workbench.ops import calling as _calling
from workbench.ops import operator as _operator
from workbench.ops import random
from workbench.ops.operand import maximum, minimum, power

var = Variable

__all__ = [
    "Group",
    "Symbol",
    "Variable",
    "load",
    "load_json",
    "maximum",
    "minimum",
    "power",
    "random",
    "var",
]


def __getattr__(name: str) -> _typing.Callable[..., Symbol]:
    return _calling.operator_function("sym", name, _symbol.compose)


def __dir__() -> list[str]:
    return [*__all__, *_operator.OPERATORS]
