"""The nodes of a graph, the values that pass between them, and walks over them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from workbench.ops.operator import Operator, Role


@dataclass(frozen=True, eq=False)
class Node:
    """An operator with its inputs, or without an operator a variable, known by its name."""

    name: str
    operator: Operator | None = None
    inputs: tuple["Value", ...] = field(default=(), repr=False)
    annotations: Mapping[str, str] = field(default_factory=dict)

    @property
    def outputs(self) -> tuple["Value", ...]:
        count = len(self.operator._output_names()) if self.operator else 1
        return tuple(Value(self, index) for index in range(count))

    @property
    def is_loss(self) -> bool:
        return self.operator is not None and self.operator.is_loss

    def describe(self) -> str:
        return f"{self.operator.op_name if self.operator else 'Variable'} {self.name}".strip()


@dataclass(frozen=True)
class Value:
    """An edge of a graph: the output of `node` at `index`. Compare values with `==`."""

    node: Node
    index: int = 0

    @property
    def name(self) -> str:
        """Its node's name, or its `output_name` if the node has several outputs."""
        has_several = self.operator and len(self.operator._output_names()) > 1
        return self.output_name if has_several else self.node.name

    @property
    def output_name(self) -> str:
        """As MXNet lists it: "data", "fc1_output" or "split0_output1"."""
        name, operator = self.node.name, self.operator
        return f"{name}_{operator._output_names()[self.index]}" if operator else name

    @property
    def operator(self) -> Operator | None:
        return self.node.operator

    @property
    def inputs(self) -> tuple["Value", ...]:
        return self.node.inputs

    @property
    def is_loss(self) -> bool:
        return self.node.is_loss

    def __deepcopy__(self, memo: object) -> "Value":
        return self  # it never changes, and copying a deep graph would overflow the stack


def in_order(heads: Sequence[Value]) -> list[Node]:
    """Every node once, after its inputs, in MXNet's order."""
    ordered: dict[Node, None] = {}
    stack = [(head.node, False) for head in reversed(heads)]  # deep graphs would overflow recursion
    while stack:
        node, inputs_done = stack.pop()
        if inputs_done:
            ordered[node] = None
        elif node not in ordered:
            stack += [(node, True), *((source.node, False) for source in reversed(node.inputs))]
    return list(ordered)


def rebuilt(
    heads: Sequence[Value], change: Callable[[Node, Node], Node | Value | list[Value]]
) -> list[Value]:
    """A copy of a graph. `change` gets each node, and its copy with the new inputs. It gives the
    node to take its place, or values to take those of its outputs."""
    copies: dict[Value, Value] = {}
    for node in in_order(heads):
        inputs = tuple(copies[source] for source in node.inputs)
        new = change(node, replace(node, inputs=inputs) if inputs else node)
        values = new.outputs if isinstance(new, Node) else [new] if isinstance(new, Value) else new
        copies.update(zip(node.outputs, values, strict=True))
    return [copies[head] for head in heads]


def variable_roles(heads: Sequence[Value]) -> dict[str, Role]:
    """Each variable's role, which comes from the operator input that it feeds."""
    nodes = in_order(heads)
    roles: dict[str, Role] = {node.name: "data" for node in nodes if node.operator is None}
    for node in nodes:
        if node.operator is not None:
            for source, role in zip(node.inputs, node.operator.inputs().values(), strict=True):
                if source.operator is None and role != "data":
                    roles[source.name] = role
    return roles
