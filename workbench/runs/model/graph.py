"""`Model`: a network as a run sees it, checked against the data and joined to its loss."""

import copy
import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.registry import Spec
from workbench.data.intake import Intake
from workbench.data.preprocess.inputs import Input
from workbench.data.preprocess.scaling import Scaling
from workbench.graph.node import Node, Value, in_order, rebuilt, variable_roles
from workbench.graph.shapes import declared_shape, infer
from workbench.graph.symbol import Symbol, compose, heads_of
from workbench.ops.operator import Role
from workbench.runs.model.losses import LABEL, SIGMOID, WEIGHT, HeadLoss, Loss
from workbench.runs.model.own_losses import Function, head_loss, is_for_regression, loss_for
from workbench.runs.state.config import is_users_function
from workbench.runs.state.manifest import DataFacts
from workbench.trained.compiled import Variable
from workbench.trained.heads import final_function
from workbench.trained.predictor import ForwardGraph, Readout

FEATURES = "(features)"  # no network's variable is named so


@dataclass(frozen=True)
class Parameter:
    name: str
    shape: Shape
    role: Role
    annotations: Mapping[str, str]


class Model:
    """It holds no arrays. `shapes` has every value, for a batch of one."""

    def __init__(
        self, symbol: Symbol, data: DataFacts, loss: str | Spec, function: Function | None
    ) -> None:
        self.symbol, self.data, self._loss, self._function = symbol, data, loss, function
        self.heads = (head,) = [_joined(heads_of(symbol))]
        self.nodes, roles = in_order(self.heads), variable_roles(self.heads)
        self.forward = _forward_graph(self.heads, data)
        self.label_name = head.inputs[1].name if head_loss(loss, data) else LABEL
        filled = {self.label_name, *self.forward.variables}
        if others := [n for n, role in roles.items() if role == "label" and n not in filled]:
            raise ValueError(f"A run needs a network with one label variable, not also {others}")
        self.shapes = infer(self.heads, sample_shapes(self.heads, data))
        self.output_shape = self.shapes[head][1:]
        self.parameters = {
            node.name: Parameter(
                node.name,
                self.shapes[Value(node)],
                "weight" if roles[node.name] == "data" else roles[node.name],
                node.annotations,
            )
            for node in self.nodes
            if node.operator is None and node.name not in filled
        }
        parts = [self.shapes[own][1:] for own in heads_of(symbol) if len(symbol) > 1]
        self.readout = Readout(
            data.bound_task,
            data.scaling,
            final_function(symbol) is None,
            is_users_function(loss),
            parts,
        )
        self._check_outputs()

    @cached_property
    def loss(self) -> Loss:
        """Made late, since a run predicts without its loss's code."""
        return loss_for(self._loss, self.data, self.output_shape, self._function)

    @property
    def variables(self) -> dict[str, Variable]:
        """All that a batch may fill."""
        weight = Variable((1,) * max(1, len(self.output_shape)))  # it broadcasts over the output
        extra = {self.label_name: Variable(self.data.target_shape), WEIGHT: weight}
        return {**self.forward.variables, **extra}

    def after(self, value: Value) -> "Model":
        """For training and predicting from `value` on, which becomes the input FEATURES."""

        def cut(old: Node, new: Node) -> Node | list[Value]:
            if old is not value.node:
                return new
            return [Value(Node(FEATURES)) if v.index == value.index else v for v in new.outputs]

        rest, shape = copy.copy(self), self.shapes[value][1:]
        rest.heads = rebuilt(self.heads, cut)
        features = {FEATURES: Input(Intake(shape), shape, Scaling())}
        rest.forward = ForwardGraph.of(rest.heads, features, [FEATURES])
        return rest

    def objective(self, is_weighted: bool, share: float = 1.0) -> list[Value]:
        return self.loss.objective(self.heads[0], is_weighted, share)

    def losses(
        self, labels: np.ndarray, outputs: np.ndarray, estimates: np.ndarray, batch_size: int
    ) -> np.ndarray:
        """One for each sample, from the network's `outputs` and the task's `estimates` of them."""
        task, scaling = self.readout.task, self.data.scaling
        if scaling.covers_targets:  # one error may be in metres and the next in grams
            labels, estimates = scaling.to_outputs(labels), outputs
        if not (task.class_axis and isinstance(self.loss, HeadLoss)):
            return self.loss.values(labels, outputs, estimates, batch_size)
        classes, rows = task.decisions(labels, estimates)
        each = self.loss.values(classes, rows, rows, batch_size)
        return np.asarray(each.reshape(len(labels), -1).mean(axis=1))

    def _check_outputs(self) -> None:
        data, head = self.data, head_loss(self._loss, self.data)
        shape, task = (*self.readout.parts, self.output_shape)[0], self.readout.task
        name = self._loss if isinstance(self._loss, str) else self._loss["name"]
        is_regression = head.is_regression if head else is_for_regression(self._loss)
        if is_regression and data.classes:
            raise ValueError(
                f"The loss {name} is for regression, but {data.name} has classes. If its labels "
                "are numeric targets, load it with regression=True."
            )
        if is_regression and task.decides and name != SIGMOID:
            raise ValueError(f"The loss {name} is for regression, but {data.name} has tags")
        if is_regression is False and not data.classes and name != SIGMOID:
            raise ValueError(f"The loss {name} is for classes, but {data.name} has numeric targets")
        classes, targets = len(data.classes), math.prod(data.target_shape)
        labels = f"{classes} classes" if classes else f"{targets} targets"
        has = f"The network has {math.prod(shape)} outputs, but the data {labels}"
        if wanted := task.output_shape(shape):
            channels = (1, *wanted)[task.class_axis or 1]
            if head and classes and channels != (needed := head.outputs_for(classes, targets)):
                raise ValueError(
                    f"The network gives {channels} scores at each position; {name} needs {needed}"
                )
        elif head is None:
            if not task.fits(math.prod(shape)):
                raise ValueError(f"{has}. If its labels are numbers, load it with regression=True")
        elif len(shape) != 1:
            raise ValueError(f"A run needs one row of outputs for each sample, not shape {shape}")
        elif shape[0] != (needed := head.outputs_for(classes, targets)) and (
            shape[0] < needed or head.head != "SoftmaxOutput"  # for which spare ones do no harm
        ):
            raise ValueError(f"{has}; this loss needs {needed}")


def _joined(heads: Sequence[Value]) -> Value:
    """Several outputs travel as one row, which `Readout` and the loss part again."""
    if len(heads) == 1:
        return heads[0]
    rows = (compose("Flatten", Symbol([own]), name=f"(output {n})") for n, own in enumerate(heads))
    return heads_of(compose("Concat", *rows, dim=1, name="(outputs)"))[0]


def open_inputs(heads: Sequence[Value]) -> list[str]:
    """The variables that only data can fill. One with a declared shape may be a parameter."""
    declared = {n.name for n in in_order(heads) if n.operator is None and declared_shape(n)}
    names = [name for name, role in variable_roles(heads).items() if role == "data"]
    return [name for name in names if name not in declared] or names


def input_names(heads: Sequence[Value], fields: Collection[str]) -> list[str]:
    """The variables that samples with those `fields` fill."""
    names, variables = open_inputs(heads), variable_roles(heads)
    if len(fields) == 1 and len(names) != 1:
        raise ValueError(
            f"The data has one input, but the network has the data variables {names}. Give those "
            "that are parameters a shape, or load a dict with a field of each name."
        )
    if len(fields) > 1 and (unknown := [name for name in names if name not in fields]):
        raise ValueError(
            f"The network takes {unknown[0]!r}, but the data's inputs are {', '.join(fields)}. It "
            "needs a block with an argument for each, or a Symbol with a variable of each name."
        )
    return names if len(fields) == 1 else [name for name in fields if name in variables]


def sample_shapes(heads: Sequence[Value], data: DataFacts) -> dict[str, Shape]:
    """Those of a network's inputs, for a batch of one."""
    return {name: (1, *own.shape) for name, own in _forward_graph(heads, data).variables.items()}


def _forward_graph(heads: Sequence[Value], data: DataFacts) -> ForwardGraph:
    return ForwardGraph.of(heads, data.inputs, input_names(heads, data.inputs))
