"""Symbols, and every operator as a function of symbols."""

import typing as _typing

from workbench.graph import compose as _compose
from workbench.graph.compose import Group, Variable, load, load_json
from workbench.graph.symbol import Symbol
from workbench.ops import operator as _operator

var = Variable

__all__ = ["Group", "Symbol", "Variable", "load", "load_json", "var"]


def __getattr__(name: str) -> _typing.Callable[..., Symbol]:
    return _operator.operator_function("sym", name, _compose.compose)


def __dir__() -> list[str]:
    return [*__all__, *_operator.OPERATORS]
