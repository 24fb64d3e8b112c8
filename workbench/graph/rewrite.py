"""Rules that turn a graph into a cheaper one with the same results."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from workbench.graph.node import Node, in_order
from workbench.ops.activation import Increasing
from workbench.ops.pooling import Pooling


def optimize(heads: Sequence[Node]) -> list[Node]:
    nodes = in_order(heads)
    users = Counter([*heads, *(source for node in nodes for source in node.inputs)])
    rewritten: dict[Node, Node] = {}
    for node in nodes:
        new = node
        if node.operator is not None:
            new = replace(node, inputs=tuple(rewritten[source] for source in node.inputs))
            if users[node.inputs[0]] == 1:
                new = _pool_before_activation(new)
        rewritten[node] = new
    return [rewritten[head] for head in heads]


def _pool_before_activation(node: Node) -> Node:
    """max(f(x)) = f(max(x)) for an increasing f, which then has fewer values to work on."""
    source = node.inputs[0]
    match node.operator, source.operator:
        # A window that lies wholly in the padding holds no x, so padding is left alone.
        case Pooling(pool_type="max", pooling_convention="valid", pad=() | (0, 0)), Increasing():
            return replace(source, inputs=(replace(node, inputs=source.inputs),))
    return node
