"""The nodes of a graph, and walks over them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from workbench.backend.arrays import Shape
from workbench.base.settings import Setting
from workbench.ops.operator import Operator, Role, infer_shapes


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
        return f"{type(self.operator).__name__} {self.name}".strip()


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


def infer(heads: Sequence[Node], given: Mapping[str, Shape]) -> dict[Node, Shape]:
    """The shape of every node, from those of the data variables."""
    nodes = in_order(heads)
    variables = _starting_shapes(nodes, given)
    results: dict[Node, Shape] = {}

    def shape_of(node: Node) -> Shape | None:
        return results[node] if node.operator else variables.get(node.name)

    def required_shape(node: Node) -> Shape:
        if (shape := shape_of(node)) is None:
            raise ValueError(f"The shape of {node.name!r} is unknown; give it as {node.name}=(...)")
        return shape

    for node in nodes:
        if node.operator is None:
            continue
        roles = node.operator.inputs()
        sources = dict(zip(roles, node.inputs, strict=True))
        known = {
            key: required_shape(source)
            for key, source in sources.items()
            if roles[key] == "data" or shape_of(source)
        }
        try:
            shapes = infer_shapes(node.operator, known)
        except ValueError as error:
            raise ValueError(f"{node.describe()}: {error}") from None
        results[node] = shapes["output"]
        variables |= {s.name: shapes[key] for key, s in sources.items() if s.operator is None}
    return {node: required_shape(node) for node in nodes}


def _starting_shapes(nodes: list[Node], given: Mapping[str, Shape]) -> dict[str, Shape]:
    variables = {node.name: node for node in nodes if node.operator is None}
    shapes = {}
    for name, node in variables.items():
        declared = Setting(name, tuple).parse(node.annotations.get("__shape__", ()))
        if declared and min(declared) > 0:  # 0 stands for an unknown side
            shapes[name] = declared
    for name, shape in given.items():
        if name not in variables:
            raise ValueError(f"There is no variable {name!r}; there are: {', '.join(variables)}")
        shapes[name] = Setting(f"The shape of {name}", tuple).parse(shape)
        if min(shapes[name], default=0) < 1:
            raise ValueError(f"The shape of {name} needs sides of at least 1, not {shape}")
    return shapes
