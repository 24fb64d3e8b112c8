"""The losses of a run. Each gives one value a sample, and is part of the graph that trains.

To add one, register a subclass of `Loss` with its `per_sample`.
"""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from workbench.backend.arrays import Array, Shape
from workbench.backend.devices import cpu
from workbench.backend.reference import elementwise, movement
from workbench.base.recent import Recent
from workbench.base.registry import Registry
from workbench.gluon import loss as gluon_loss
from workbench.gluon.graphs import traced_function
from workbench.graph.node import Node, Value, rebuilt
from workbench.graph.symbol import Symbol, compose, heads_of
from workbench.metrics.classification import LogLoss
from workbench.metrics.regression import MAE, MSE
from workbench.ops.operator import Backward, Operator, Role
from workbench.ops.plan import Plan
from workbench.ops.softmax_output import SoftmaxOutput
from workbench.trained.compiled import Variable, Workplace
from workbench.trained.predictor import ForwardGraph, Predictor

LOSSES: Registry["Loss"] = Registry("loss")

SOFTMAX, SIGMOID = "softmax_cross_entropy", "sigmoid_binary_cross_entropy"
OUTPUT, LABEL, WEIGHT = "(output)", "(label)", "(weight)"  # no network's variables are named so


class Loss:
    """It gets the network's output, and the labels as float32: class numbers, or targets.

    Targets stay in their own units, unless it `standardizes`. It then trains on them as the run's
    loader scales them, which suits any loss of the error alone, and is reported in their own units.
    """

    is_regression: ClassVar[bool | None] = None  # None if it suits classes too
    standardizes = False

    def per_sample(self, output: Any, label: Any) -> Any:
        """One value for each sample, from the operators of `nd` and the methods of arrays."""
        raise NotImplementedError

    @cached_property
    def graph(self) -> Symbol:
        """From the variables OUTPUT and LABEL."""
        return traced_function(self.per_sample, (OUTPUT, LABEL))

    def objective(self, head: Value, is_weighted: bool, share: float) -> list[Value]:
        """The heads of the graph that trains a network on `share` of a batch. The first gives its
        output. Beside the network's own variables it has a label, and perhaps WEIGHT."""

        def joined(_: Node, node: Node) -> Node | Value:
            return head if node.name == OUTPUT else node

        losses = Symbol(rebuilt(heads_of(self.graph), joined))
        if is_weighted:
            losses = losses * Symbol([Value(Node(WEIGHT))]).reshape_like(losses)
        return [head, *heads_of(compose("MakeLoss", losses, name="(loss)"))]

    def values(
        self, labels: np.ndarray, outputs: np.ndarray, estimates: np.ndarray, batch_size: int
    ) -> np.ndarray:
        """For each sample, from a network's `outputs` or the task's `estimates` of them."""
        is_scaled = self.standardizes and labels.dtype.kind == "f"
        arrays = {OUTPUT: estimates.reshape(outputs.shape) if is_scaled else outputs, LABEL: labels}

        def predictor() -> Predictor:
            variables = {name: Variable(array.shape[1:]) for name, array in arrays.items()}
            graph = ForwardGraph(heads_of(self.graph), {name: name for name in arrays}, variables)
            return Predictor(graph, Workplace(cpu(), {}, threads=1), batch_size)

        (losses,) = self._predictors.get(batch_size, predictor).all_outputs(arrays)
        return losses.reshape(-1).astype(np.float64)

    @cached_property
    def _predictors(self) -> Recent[Predictor]:
        return Recent(4)


class HeadLoss(Loss):
    """One that MXNet has an output operator for, which ends the run's network. That gives both the
    predictions and the gradient in one kernel, and the loss then follows from the predictions."""

    head: ClassVar[str] = "SoftmaxOutput"
    gluon: ClassVar[type[gluon_loss.Loss]]  # the same loss, for a loop of one's own
    is_regression, standardizes = False, True
    error: ClassVar[tuple[str, float] | None] = None  # any metric that it is a multiple of

    def attach(self, scores: Symbol, class_axis: int | None, shape: Shape) -> Symbol:
        """`scores` have `shape` for each sample. With a `class_axis`, every position along the
        others has a class, and the loss is their mean."""
        if self.head != "SoftmaxOutput":
            return compose(self.head, scores, name="output")
        settings: dict[str, Any] = {}
        if class_axis == 1:
            settings = {"multi_output": True}
        elif class_axis is not None:
            settings = {"preserve_shape": True, "grad_scale": 1 / math.prod(shape[:-1])}
        return compose(self.head, scores, name="softmax", **settings)

    def is_made_by(self, operator: Operator) -> bool:
        return operator.op_name == self.head

    def outputs_for(self, classes: int, targets: int) -> int:
        """How many outputs the network needs."""
        return targets if self.is_regression else classes

    def objective(self, head: Value, is_weighted: bool, share: float) -> list[Value]:
        node = head.node
        if isinstance(own := node.operator, SoftmaxOutput) and own.normalization != "null":
            node = replace(node, operator=replace(own, grad_scale=own.grad_scale * share))
        if is_weighted:
            scores = Node("weighted", _WeightedGradient(), (node.inputs[0], Value(Node(WEIGHT))))
            node = replace(node, inputs=(Value(scores), node.inputs[1]))
        return [Value(node)]

    def values(
        self, labels: np.ndarray, outputs: np.ndarray, estimates: np.ndarray, batch_size: int
    ) -> np.ndarray:
        if self.error is None:
            return LogLoss()._scores(labels, estimates)
        name, factor = self.error
        metric = MSE(average="micro") if name == "mse" else MAE(average="micro")
        return np.asarray(factor * metric._scores(labels, estimates))


@LOSSES.named(SOFTMAX, "cross_entropy")
class SoftmaxCrossEntropy(HeadLoss):
    """For classes, from one score each."""

    gluon = gluon_loss.SoftmaxCrossEntropyLoss


@LOSSES.named(SIGMOID, "sigmoid_cross_entropy", "binary_cross_entropy")
class SigmoidCrossEntropy(HeadLoss):
    """For two classes, from one score for the second; or for targets from 0 to 1, such as tags."""

    head, gluon = "LogisticRegressionOutput", gluon_loss.SigmoidBinaryCrossEntropyLoss

    def outputs_for(self, classes: int, targets: int) -> int:
        if classes > 2:
            raise ValueError(
                f"Sigmoid cross-entropy is for two classes, but the data has {classes}"
            )
        return 1


class SigmoidOfTargets(HeadLoss):
    """Sigmoid cross-entropy for numeric targets: the mean over each sample's."""

    head, is_regression = SigmoidCrossEntropy.head, True

    def values(
        self, labels: np.ndarray, outputs: np.ndarray, estimates: np.ndarray, batch_size: int
    ) -> np.ndarray:
        y, p = (a.reshape(len(labels), -1).astype(np.float64) for a in (labels, estimates))
        if_one, if_zero = -np.log(np.maximum([p, 1 - p], LogLoss().eps))
        return np.asarray((y * if_one + (1 - y) * if_zero).mean(axis=1))


@LOSSES.named("nll")
class NegativeLogLikelihood(HeadLoss):
    """For classes, from log-probabilities."""

    # Softmax of log-probabilities gives them back as probabilities, so the head is the same.
    gluon = gluon_loss.NLLLoss


@LOSSES.named("categorical_cross_entropy")
class CategoricalCrossEntropy(HeadLoss):
    """For classes, from probabilities."""

    gluon = gluon_loss.CategoricalCrossEntropyLoss

    def attach(self, scores: Symbol, class_axis: int | None, shape: Shape) -> Symbol:
        return super().attach(self.gluon()._log_probabilities(scores), class_axis, shape)


@LOSSES.named("l2")
class HalfSquaredError(HeadLoss):
    """For regression: half the mean squared error."""

    head, gluon, is_regression = "LinearRegressionOutput", gluon_loss.L2Loss, True
    error = "mse", 0.5

    def is_made_by(self, operator: Operator) -> bool:
        return super().is_made_by(operator) and not SquaredError().is_made_by(operator)


@LOSSES.named("mse")
class SquaredError(HeadLoss):
    """For regression: the mean squared error."""

    head, gluon, is_regression = "LinearRegressionOutput", gluon_loss.MSELoss, True
    error = "mse", 1

    def attach(self, scores: Symbol, class_axis: int | None, shape: Shape) -> Symbol:
        return compose(self.head, scores, grad_scale=2, name="output")

    def is_made_by(self, operator: Operator) -> bool:
        return super().is_made_by(operator) and vars(operator)["grad_scale"] == 2


@LOSSES.named("l1", "mae")
class AbsoluteError(HeadLoss):
    """For regression: the mean absolute error, which outliers sway less."""

    head, gluon, is_regression = "MAERegressionOutput", gluon_loss.L1Loss, True
    error = "mae", 1


def head_losses() -> dict[str, HeadLoss]:
    return {name: loss for name in LOSSES if isinstance(loss := LOSSES.create(name), HeadLoss)}


def loss_of_head(operator: Operator) -> str:
    for name, loss in head_losses().items():
        if loss.is_made_by(operator):
            return name
    raise ValueError(
        f"A run cannot score a network that ends in {operator.op_name}; end it before that"
    )


class _WeightedGradient(Operator):
    """Outputs its data, and scales each sample's gradient."""

    op_name = "WeightedGradient"

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "weights": "label"}

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"weights": (data[0], *[1] * (len(data) - 1)), "output": data}

    def apply(self, plan: Plan, out: Array, data: Array, weights: Any) -> Backward:
        plan.launch(movement.copy, out, data)
        return lambda d_out, d_data, _: plan.launch(elementwise.multiply, d_data, d_out, weights)
