"""A network's layers, shapes and parameter counts, without making a run."""

import math
from dataclasses import dataclass
from typing import Any

from workbench.backend.arrays import Shape
from workbench.ops.operator import STATISTICS
from workbench.runs.arguments import loader_spec
from workbench.runs.graphs import expects_regression, graph_for
from workbench.runs.manifest import DataFacts
from workbench.runs.model import Model
from workbench.runs.sources import take_in


@dataclass(frozen=True)
class Layer:
    """One row of `summary`: the shape that one sample has after it, and its learned values."""

    name: str
    operator: str
    shape: Shape
    parameters: int


def summary(model: Any, data: Any, *, loader: Any = None, loss: Any = None) -> list[Layer]:
    """The layers that `Run` would train with these arguments, starting with the input."""
    dataset, implied = take_in(data, expects_regression(model, loss))
    facts = DataFacts.of(dataset, loader_spec(loader or implied.get("loader")), batch_size=1)
    graph = graph_for(model, facts, loss)
    network = Model(graph.symbol, facts, graph.loss)
    uncounted = {
        n: math.prod(p.shape) for n, p in network.parameters.items() if p.role not in STATISTICS
    }
    layers = [Layer(network.input_name, "Input", facts.input_shape, 0)]
    for node, shape in network.shapes.items():
        if node.operator is not None:
            count = sum(uncounted.pop(v.name, 0) for v in node.inputs if v.operator is None)
            layers.append(Layer(node.name, node.operator.op_name, shape[1:], count))
    return layers
