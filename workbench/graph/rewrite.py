"""Rules that turn a graph into a cheaper one with the same results."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from workbench.graph.node import Node, Value, in_order, rebuilt
from workbench.ops.activation import Increasing
from workbench.ops.pooling import Pooling


def optimize(heads: Sequence[Value]) -> list[Value]:
    users = Counter([*heads, *(source for node in in_order(heads) for source in node.inputs)])

    def cheaper(old: Node, new: Node) -> Node:
        return _pool_before_activation(new) if old.inputs and users[old.inputs[0]] == 1 else new

    return rebuilt(heads, cheaper)


def _pool_before_activation(node: Node) -> Node:
    """max(f(x)) = f(max(x)) for an increasing f, which then has fewer values to work on."""
    source = node.inputs[0].node
    match node.operator, source.operator:
        # A window that lies wholly in the padding holds no x, so padding is left alone.
        case Pooling(pool_type="max", pooling_convention="valid") as pooling, Increasing():
            if not any(pooling.pad):
                return replace(source, inputs=replace(node, inputs=source.inputs).outputs)
    return node
