"""A whole block as a graph."""

from workbench.eager.scopes import scope
from workbench.gluon.block import Block
from workbench.gluon.tracing import trace
from workbench.graph.compose import Variable
from workbench.graph.symbol import Symbol
from workbench.ops.plan import Mode


def traced(block: Block, is_train: bool) -> Symbol:
    """Of a block with one input. Its parameters are named by their paths."""
    with scope(False, Mode(is_train)):
        return Symbol(trace(block, [Variable("data")], block._by_path()).heads)
