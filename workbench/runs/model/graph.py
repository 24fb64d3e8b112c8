"""A network as a run sees it: one input, one label, parameters and one output."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from workbench.backend.arrays import Array, Shape
from workbench.backend.reference import elementwise, movement
from workbench.graph.node import Node, Value, in_order, variable_roles
from workbench.graph.shapes import declared_shape, infer
from workbench.graph.symbol import Symbol, heads_of
from workbench.ops.operator import Backward, Operator, Role
from workbench.ops.plan import Plan
from workbench.ops.softmax_output import SoftmaxOutput
from workbench.runs.model.losses import objective_for
from workbench.runs.state.manifest import DataFacts

SAMPLE_WEIGHTS = "(sample weights)"


@dataclass(frozen=True)
class Parameter:
    name: str
    shape: Shape
    role: Role
    annotations: Mapping[str, str]


class Model:
    """A symbol checked against the data and the loss."""

    def __init__(self, symbol: Symbol, data: DataFacts, loss: str) -> None:
        self.symbol, self.data, self.objective = symbol, data, objective_for(loss, data.classes)
        if self.objective.is_regression and data.classes:
            raise ValueError(
                f"The loss {loss} is for regression, but {data.name} has classes. If its labels "
                "are numeric targets, load it with regression=True."
            )
        if not (self.objective.is_regression or data.classes):
            raise ValueError(f"The loss {loss} is for classes, but {data.name} has numeric targets")
        self.heads = (head,) = heads_of(symbol)
        self.nodes, roles = in_order(self.heads), variable_roles(self.heads)
        labels = [name for name, role in roles.items() if role == "label"]
        if labels != [head.inputs[1].name]:
            raise ValueError(f"A run needs a network with one label variable, not {labels}")
        self.input_name, self.label_name = input_name(self.heads), labels[0]
        self.shapes = infer(self.heads, {self.input_name: (1, *data.input_shape)})
        self.outputs = self._checked_outputs(self.shapes[head][1:])
        del roles[self.input_name], roles[self.label_name]
        roles |= {name: "weight" for name, role in roles.items() if role == "data"}
        self.parameters = {
            node.name: Parameter(
                node.name, self.shapes[Value(node)], roles[node.name], node.annotations
            )
            for node in self.nodes
            if node.operator is None and node.name in roles
        }

    def batch_shapes(self, size: int) -> dict[str, Shape]:
        data = self.data
        return {
            self.input_name: (size, *data.input_shape),
            self.label_name: (size, *data.target_shape),
        }

    def training_heads(self, is_weighted: bool, share: float) -> list[Value]:
        """The graph for a piece that is `share` of its batch. If weighted, it has one more
        variable: SAMPLE_WEIGHTS."""
        head = self.heads[0].node
        if isinstance(loss := head.operator, SoftmaxOutput) and loss.normalization != "null":
            head = replace(head, operator=replace(loss, grad_scale=loss.grad_scale * share))
        if is_weighted:
            weights = Value(Node(SAMPLE_WEIGHTS))
            scores = Value(Node("weighted", _WeightedGradient(), (head.inputs[0], weights)))
            head = replace(head, inputs=(scores, head.inputs[1]))
        return [Value(head)]

    def _checked_outputs(self, shape: Shape) -> int:
        classes, targets = len(self.data.classes), math.prod(self.data.target_shape)
        needed = self.objective.outputs_for(classes, targets)
        spare_is_harmless = self.objective.head == "SoftmaxOutput"
        if len(shape) != 1:
            raise ValueError(f"A run needs one row of outputs for each sample, not shape {shape}")
        if shape[0] < needed or (shape[0] > needed and not spare_is_harmless):
            has = f"{classes} classes" if classes else f"{targets} targets"
            raise ValueError(
                f"The network has {shape[0]} outputs, but the data {has}; this loss needs {needed}"
            )
        return shape[0]


def open_inputs(heads: Sequence[Value]) -> list[str]:
    """The variables that only data can fill. One with a declared shape may be a parameter."""
    declared = {n.name for n in in_order(heads) if n.operator is None and declared_shape(n)}
    names = [name for name, role in variable_roles(heads).items() if role == "data"]
    return [name for name in names if name not in declared] or names


def input_name(heads: Sequence[Value]) -> str:
    if len(names := open_inputs(heads)) != 1:
        raise ValueError(
            f"A run needs a network with one data variable, not {names}. "
            "Give those that are parameters a shape."
        )
    return names[0]


class _WeightedGradient(Operator):
    """Outputs its data, and scales each sample's gradient."""

    op_name = "WeightedGradient"

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "weights": "label"}

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"weights": (data[0], 1), "output": data}

    def apply(self, plan: Plan, out: Array, data: Array, weights: Any) -> Backward:
        plan.launch(movement.copy, out, data)
        return lambda d_out, d_data, _: plan.launch(elementwise.multiply, d_data, d_out, weights)
