"""Working out every shape in a graph from those of its data."""

import contextlib
from collections.abc import Mapping, Sequence

from workbench.backend.arrays import Shape
from workbench.base.settings import Setting
from workbench.graph.node import Node, Value, in_order, variable_roles
from workbench.ops.operator import infer_shapes

_LARGEST_SIDE_TRIED = 600


class _Misfit(ValueError):
    """An operator refuses the shapes of its inputs."""


def infer(heads: Sequence[Value], given: Mapping[str, Shape]) -> dict[Value, Shape]:
    """The shape of every value, in order. An error names the layer, and the smallest input that
    fits."""
    nodes = in_order(heads)
    variables = _starting_shapes(nodes, given)
    try:
        return _propagate(nodes, variables)
    except _Misfit as error:
        raise ValueError(f"{error}{_advice(heads, nodes, variables)}") from None


def declared_shape(variable: Node) -> Shape | None:
    declared: Shape = Setting(variable.name, tuple).parse(variable.annotations.get("__shape__", ()))
    return declared if min(declared, default=0) > 0 else None  # 0 stands for an unknown side


def _propagate(nodes: list[Node], given: Mapping[str, Shape]) -> dict[Value, Shape]:
    variables, results = dict(given), dict[Value, Shape]()

    def shape_of(value: Value) -> Shape | None:
        return results[value] if value.operator else variables.get(value.name)

    def required_shape(value: Value) -> Shape:
        if (shape := shape_of(value)) is None:
            name = value.name
            raise ValueError(f"The shape of {name!r} is unknown; give it as {name}=(...)")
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
            raise _Misfit(f"{node.describe()}: {error}") from None
        results |= {
            Value(node, i): shapes[key] for i, key in enumerate(node.operator._output_names())
        }
        variables |= {s.name: shapes[key] for key, s in sources.items() if s.operator is None}
    return {value: required_shape(value) for node in nodes for value in node.outputs}


def _advice(heads: Sequence[Value], nodes: list[Node], variables: Mapping[str, Shape]) -> str:
    inputs = [name for name, role in variable_roles(heads).items() if role == "data"]
    if not inputs or not (shape := variables.get(inputs[0])):
        return ""
    if len(shape) < 3 and not any(hasattr(node.operator, "kernel") for node in nodes):
        return ""  # neither the data nor the network has to do with images
    channels = shape[1] if len(shape) == 4 else 1
    for side in range(1, _LARGEST_SIDE_TRIED + 1):
        with contextlib.suppress(ValueError):
            _propagate(nodes, {**variables, inputs[0]: (shape[0], channels, side, side)})
            sample = "×".join(map(str, shape[1:] or shape))
            return f". The smallest input that fits is {channels}×{side}×{side}, not {sample}."
    return ""


def _starting_shapes(nodes: list[Node], given: Mapping[str, Shape]) -> dict[str, Shape]:
    variables = {node.name: node for node in nodes if node.operator is None}
    shapes = {name: shape for name, node in variables.items() if (shape := declared_shape(node))}
    for name, shape in given.items():
        if name not in variables:
            raise ValueError(f"There is no variable {name!r}; there are: {', '.join(variables)}")
        shapes[name] = Setting(f"The shape of {name}", tuple).parse(shape)
        if min(shapes[name], default=0) < 1:
            raise ValueError(f"The shape of {name} needs sides of at least 1, not {shape}")
    return shapes
