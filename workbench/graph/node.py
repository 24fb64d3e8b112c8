"""The nodes of a graph, and walks over them."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from workbench.ops.operator import Operator, Role

_counters: dict[str, Iterator[int]] = defaultdict(itertools.count)


@dataclass(frozen=True, eq=False)
class Node:
    """An operator with its inputs, or without an operator a variable, known by its name."""

    name: str
    operator: Operator | None = None
    inputs: tuple["Node", ...] = field(default=(), repr=False)
    annotations: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_loss(self) -> bool:
        return self.operator is not None and self.operator.is_loss

    def describe(self) -> str:
        return f"{self.operator.op_name if self.operator else 'Variable'} {self.name}".strip()


def fresh_name(operator: Operator) -> str:
    """A name such as "convolution3" for a node that was given none."""
    return f"{operator.op_name.lower()}{next(_counters[operator.op_name])}"


def in_order(heads: Sequence[Node]) -> list[Node]:
    """Every node once, after its inputs, in MXNet's order."""
    ordered: dict[Node, None] = {}
    stack = [(head, False) for head in reversed(heads)]  # deep graphs would overflow recursion
    while stack:
        node, inputs_done = stack.pop()
        if inputs_done:
            ordered[node] = None
        elif node not in ordered:
            stack += [(node, True), *((source, False) for source in reversed(node.inputs))]
    return list(ordered)


def rebuilt(heads: Sequence[Node], change: Callable[[Node, Node], Node]) -> list[Node]:
    """A copy of a graph. `change` gets each node, and its copy with the new inputs."""
    copies: dict[Node, Node] = {}
    for node in in_order(heads):
        inputs = tuple(copies[source] for source in node.inputs)
        copies[node] = change(node, replace(node, inputs=inputs) if inputs else node)
    return [copies[head] for head in heads]


def variable_roles(heads: Sequence[Node]) -> dict[str, Role]:
    """Each variable's role, which comes from the operator input that it feeds."""
    nodes = in_order(heads)
    roles: dict[str, Role] = {node.name: "data" for node in nodes if node.operator is None}
    for node in nodes:
        if node.operator is not None:
            for source, role in zip(node.inputs, node.operator.inputs().values(), strict=True):
                if source.operator is None and role != "data":
                    roles[source.name] = role
    return roles
