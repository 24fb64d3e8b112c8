"""A whole block, or a function of arrays, as a graph."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from workbench import nd
from workbench.eager.scopes import scope
from workbench.gluon.block import Block
from workbench.gluon.tracing import trace
from workbench.graph.compose import Variable
from workbench.graph.node import Node, rebuilt
from workbench.graph.symbol import Symbol, compose
from workbench.ops.plan import Mode


def traced(block: Callable[..., Any], is_train: bool, inputs: Sequence[str] = ("data",)) -> Symbol:
    """Its arguments become variables named `inputs`, and parameters are named by their paths."""
    parameters = block._by_path() if isinstance(block, Block) else {}
    if taken := [name for name in inputs if name in parameters]:
        raise ValueError(f"The input {taken[0]!r} has the name of a parameter; give it another")
    with scope(False, Mode(is_train)):
        found = trace(block, list(map(Variable, inputs)), parameters)

    def named(_: Node, node: Node) -> Node:
        is_input = node.operator is None and node.name in found.inputs
        return replace(node, name=inputs[found.inputs[node.name]]) if is_input else node

    return Symbol(rebuilt(found.heads, named))


def traced_function(function: Callable[..., Any], inputs: Sequence[str]) -> Symbol:
    """Like `traced`, for code that has no `F`: the operators of `nd` take symbols meanwhile."""
    token = nd._call.set(compose)
    try:
        return traced(function, False, inputs)
    finally:
        nd._call.reset(token)
