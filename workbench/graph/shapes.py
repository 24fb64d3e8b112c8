"""Working out every shape in a graph from those of its data."""

import contextlib
from collections.abc import Mapping, Sequence

from workbench.backend.arrays import Shape
from workbench.base.errors import MXNetValueError, raises_mxnet_errors
from workbench.base.settings import Setting
from workbench.graph.node import Node, Value, in_order, variable_roles
from workbench.graph.propagation import Misfit, Propagation, key_of

_LARGEST_SIDE_TRIED = 600


@raises_mxnet_errors
def infer(heads: Sequence[Value], given: Mapping[str, Shape]) -> dict[Value, Shape]:
    """The shape of every value, in order. An error names the layer, and the smallest input that
    fits."""
    for name, shape in given.items():
        if min(_parsed(name, shape), default=0) < 1:
            raise ValueError(f"The shape of {name} needs sides of at least 1, not {shape}")
    nodes = in_order(heads)
    variables = _starting_shapes(nodes, given)
    try:
        return _all_shapes(nodes, variables)
    except Misfit as error:
        raise MXNetValueError(f"{error}{_advice(heads, nodes, variables)}") from None


@raises_mxnet_errors
def infer_partly(heads: Sequence[Value], given: Mapping[str, Shape]) -> dict[Value, Shape]:
    """Like `infer`. A side that cannot be known is 0, and a shape that cannot be known is ()."""
    nodes = in_order(heads)
    found = Propagation(nodes, _starting_shapes(nodes, given)).with_open_sides()
    return {value: found.get(key_of(value), ()) for node in nodes for value in node.outputs}


def declared_shape(variable: Node) -> Shape | None:
    declared = _parsed(variable.name, variable.annotations.get("__shape__", ()))
    return declared if min(declared, default=0) > 0 else None  # 0 stands for an unknown side


def _all_shapes(nodes: list[Node], variables: Mapping[str, Shape]) -> dict[Value, Shape]:
    found = Propagation(nodes, variables)
    try:
        return {value: found.known[key_of(value)] for node in nodes for value in node.outputs}
    except KeyError:
        raise ValueError(found.what_is_missing()) from None


def _advice(heads: Sequence[Value], nodes: list[Node], variables: Mapping[str, Shape]) -> str:
    inputs = [name for name, role in variable_roles(heads).items() if role == "data"]
    if not inputs or not (shape := variables.get(inputs[0])):
        return ""
    if len(shape) < 3 and not any(hasattr(node.operator, "kernel") for node in nodes):
        return ""  # neither the data nor the network has to do with images
    channels = shape[1] if len(shape) == 4 else 1
    for side in range(1, _LARGEST_SIDE_TRIED + 1):
        with contextlib.suppress(ValueError):
            _all_shapes(nodes, {**variables, inputs[0]: (shape[0], channels, side, side)})
            sample = "×".join(map(str, shape[1:] or shape))
            return f". The smallest input that fits is {channels}×{side}×{side}, not {sample}."
    return ""


def _starting_shapes(nodes: list[Node], given: Mapping[str, Shape]) -> dict[str, Shape]:
    """They may have sides of 0."""
    variables = {node.name: node for node in nodes if node.operator is None}
    if unknown := [name for name in given if name not in variables]:
        raise ValueError(f"There is no variable {unknown[0]!r}; there are: {', '.join(variables)}")
    declared = {name: node.annotations.get("__shape__", ()) for name, node in variables.items()}
    shapes = {name: _parsed(name, shape) for name, shape in {**declared, **given}.items() if shape}
    return {name: tuple(max(side, 0) for side in shape) for name, shape in shapes.items() if shape}


def _parsed(name: str, shape: object) -> Shape:
    parsed: Shape = Setting(f"The shape of {name}", tuple).parse(shape)
    return parsed
