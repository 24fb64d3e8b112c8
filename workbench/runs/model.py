"""A network as a run sees it: one input, one label, parameters and class probabilities."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from workbench.backend.arrays import Shape
from workbench.data.load import load
from workbench.data.loaders import LOADERS
from workbench.graph.compose import compose
from workbench.graph.node import in_order, infer, variable_roles
from workbench.graph.symbol import Symbol, heads_of
from workbench.ops.operator import Role
from workbench.runs.config import loader_spec
from workbench.zoo.registries import NETWORKS


@dataclass(frozen=True)
class Parameter:
    name: str
    shape: Shape
    role: Role
    annotations: Mapping[str, str]


@dataclass(frozen=True)
class Layer:
    """One row of `summary`: the shape that one sample has after it, and its parameter count."""

    name: str
    operator: str
    shape: Shape
    parameters: int


class Model:
    """A symbol checked against the shape of one sample and the number of classes."""

    def __init__(self, symbol: Symbol, input_shape: Shape, classes: int) -> None:
        self.symbol, self.input_shape = symbol, input_shape
        self.heads = heads_of(symbol)
        roles = variable_roles(self.heads)
        self.input_name, self.label_name = (_only(roles, role) for role in ("data", "label"))
        self._shapes = infer(self.heads, self._batch_shapes())
        self.outputs = self._shapes[self.heads[0]][1]
        if self.outputs < classes:
            raise ValueError(
                f"The network has {self.outputs} outputs, but the data {classes} classes"
            )
        self.parameters = {
            node.name: Parameter(node.name, shape, roles[node.name], node.annotations)
            for node, shape in self._shapes.items()
            if node.operator is None and roles[node.name] not in ("data", "label")
        }

    def layers(self) -> list[Layer]:
        uncounted = {name: math.prod(p.shape) for name, p in self.parameters.items()}
        layers = [Layer(self.input_name, "Input", self.input_shape, 0)]
        for node in in_order(self.heads):
            if node.operator is not None:
                count = sum(uncounted.pop(v.name, 0) for v in node.inputs if v.operator is None)
                layers.append(
                    Layer(node.name, type(node.operator).__name__, self._shapes[node][1:], count)
                )
        return layers

    def _batch_shapes(self) -> dict[str, Shape]:
        return {self.input_name: (1, *self.input_shape), self.label_name: (1,)}


def symbol_for(model: Any, classes: int) -> Symbol:
    """The graph of a zoo network or a Symbol, ending in a softmax head."""
    symbol = model if isinstance(model, Symbol) else NETWORKS.build(NETWORKS.spec(model), classes)
    if len(symbol) != 1:
        raise ValueError(f"A run needs a network with one output, not {symbol.list_outputs()}")
    (head,) = heads_of(symbol)
    return symbol if head.is_loss else compose("SoftmaxOutput", symbol, name="softmax")


def summary(model: Any, data: Any, *, loader: Any = None) -> list[Layer]:
    """The layers that `Run(model, data, loader=loader)` would train, starting with the input."""
    dataset = load(data)
    input_shape = LOADERS.build(loader_spec(loader)).input_shape(dataset.shape)
    classes = len(dataset.classes)
    return Model(symbol_for(model, classes), input_shape, classes).layers()


def _only(roles: Mapping[str, Role], wanted: str) -> str:
    names = [name for name, role in roles.items() if role == wanted]
    if len(names) != 1:
        raise ValueError(f"A run needs a network with one {wanted} variable, not {names}")
    return names[0]
