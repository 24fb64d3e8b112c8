"""A network's layers, shapes and parameter counts, without making a run."""

import math
from dataclasses import dataclass
from typing import Any

from workbench.backend.arrays import Shape
from workbench.base import html
from workbench.ops.operator import STATISTICS
from workbench.runs.setup.auto import is_auto, suggest
from workbench.runs.setup.fine_tuning import Transfer
from workbench.runs.setup.matching import set_up


@dataclass(frozen=True)
class Layer:
    """One row of `summary`: the shape that one sample has after it, and its learned values."""

    name: str
    operator: str
    shape: Shape
    parameters: int


class Summary(list[Layer]):
    """The layers. `transfer` is what `Run.transfer` would be."""

    transfer: Transfer | None = None

    def _repr_html_(self) -> str:
        rows = [(layer.name, layer.operator, layer.shape, layer.parameters) for layer in self]
        total = f"{sum(layer.parameters for layer in self):,} parameters"
        layers = html.table(["Layer", "Operator", "Shape", "Parameters"], rows, most=len(rows))
        return html.card("Summary", "", total, layers)


def summary(
    model: Any,
    data: Any,
    *,
    loader: Any = None,
    loss: Any = None,
    params: Any = None,
    new_head: bool | None = None,
) -> Summary:
    """The layers that `Run` would train, with their shapes and sizes, starting with the inputs.

    Args:
        model: The network, in any form that `Run` takes.
        data: The data, which decides the shapes.
        loader: As in `Run`; cropping changes the input's shape.
        loss: As in `Run`; it may add an output layer.
        params: As in `Run`: starting values, or a trained model.
        new_head: As in `Run`: whether a trained model's last layer starts anew.
    """
    given = locals()
    if is_auto(model):
        suggestion = suggest(data)
        given = given | {"data": suggestion.data, "model": suggestion.arguments["model"]}
    setup = set_up(**given, batch_size=1)
    checked = setup.model
    uncounted = {
        n: math.prod(p.shape) for n, p in checked.parameters.items() if p.role not in STATISTICS
    }
    layers = Summary(Layer(n, "Input", v.shape, 0) for n, v in checked.forward.variables.items())
    layers.transfer = setup.transfer
    for value, shape in checked.shapes.items():
        if value.operator is not None:
            count = sum(uncounted.pop(v.name, 0) for v in value.inputs if v.operator is None)
            layers.append(Layer(value.name, value.operator.op_name, shape[1:], count))
    return layers
