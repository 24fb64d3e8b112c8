"""The losses of a run. Each is a head for the graph, and a way to score what that outputs."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.registry import Registry
from workbench.gluon import loss as gluon_loss
from workbench.graph.symbol import Symbol, compose
from workbench.metrics.classification import LogLoss
from workbench.metrics.metric import SampleMean
from workbench.metrics.regression import MAE, MSE
from workbench.ops.operator import Operator

LOSSES: Registry["Objective"] = Registry("loss")

SOFTMAX, SIGMOID = "softmax_cross_entropy", "sigmoid_binary_cross_entropy"


class Objective:
    head: ClassVar[str] = "SoftmaxOutput"
    gluon: ClassVar[type[gluon_loss.Loss]]
    is_regression: ClassVar[bool] = False
    error: ClassVar[tuple[str, float] | None] = None  # any metric that it is a multiple of

    def attach(self, scores: Symbol) -> Symbol:
        return compose(
            self.head, scores, name="softmax" if self.head == "SoftmaxOutput" else "output"
        )

    def is_made_by(self, operator: Operator) -> bool:
        return operator.op_name == self.head

    def outputs_for(self, classes: int, targets: int) -> int:
        """How many outputs the network needs."""
        return targets if self.is_regression else classes

    def predictions(self, outputs: np.ndarray, target_shape: Shape) -> np.ndarray:
        return outputs.reshape(-1, *target_shape) if self.is_regression else outputs

    def losses(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        if self.error is None:
            return LogLoss()._scores(labels, predictions)
        name, factor = self.error
        metric = MSE(average="micro") if name == "mse" else MAE(average="micro")
        return np.asarray(factor * metric._scores(labels, predictions))


@LOSSES.named(SOFTMAX, "cross_entropy")
class SoftmaxCrossEntropy(Objective):
    """For classes, from one score each."""

    gluon = gluon_loss.SoftmaxCrossEntropyLoss


@LOSSES.named(SIGMOID, "sigmoid_cross_entropy", "binary_cross_entropy")
class SigmoidCrossEntropy(Objective):
    """For two classes, from one score for the second; or for targets from 0 to 1, such as tags."""

    head, gluon = "LogisticRegressionOutput", gluon_loss.SigmoidBinaryCrossEntropyLoss

    def outputs_for(self, classes: int, targets: int) -> int:
        if classes > 2:
            raise ValueError(
                f"Sigmoid cross-entropy is for two classes, but the data has {classes}"
            )
        return 1

    def predictions(self, outputs: np.ndarray, target_shape: Shape) -> np.ndarray:
        return np.concatenate([1 - outputs, outputs], axis=1)


class _SigmoidOfTargets(Objective):
    """Sigmoid cross-entropy for numeric targets: the mean over each sample's."""

    head, is_regression = SigmoidCrossEntropy.head, True

    def losses(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        y, p = (a.reshape(len(labels), -1).astype(np.float64) for a in (labels, predictions))
        if_one, if_zero = -np.log(np.maximum([p, 1 - p], LogLoss().eps))
        return np.asarray((y * if_one + (1 - y) * if_zero).mean(axis=1))


@LOSSES.named("nll")
class NegativeLogLikelihood(Objective):
    """For classes, from log-probabilities."""

    # Softmax of log-probabilities gives them back as probabilities, so the head is the same.
    gluon = gluon_loss.NLLLoss


@LOSSES.named("categorical_cross_entropy")
class CategoricalCrossEntropy(Objective):
    """For classes, from probabilities."""

    gluon = gluon_loss.CategoricalCrossEntropyLoss

    def attach(self, scores: Symbol) -> Symbol:
        return super().attach(self.gluon()._log_probabilities(scores))


@LOSSES.named("l2")
class HalfSquaredError(Objective):
    """For regression: half the mean squared error."""

    head, gluon, is_regression = "LinearRegressionOutput", gluon_loss.L2Loss, True
    error = "mse", 0.5

    def is_made_by(self, operator: Operator) -> bool:
        return super().is_made_by(operator) and not SquaredError().is_made_by(operator)


@LOSSES.named("mse")
class SquaredError(Objective):
    """For regression: the mean squared error."""

    head, gluon, is_regression = "LinearRegressionOutput", gluon_loss.MSELoss, True
    error = "mse", 1

    def attach(self, scores: Symbol) -> Symbol:
        return compose(self.head, scores, grad_scale=2, name="output")

    def is_made_by(self, operator: Operator) -> bool:
        return super().is_made_by(operator) and vars(operator)["grad_scale"] == 2


@LOSSES.named("l1", "mae")
class AbsoluteError(Objective):
    """For regression: the mean absolute error, which outliers sway less."""

    head, gluon, is_regression = "MAERegressionOutput", gluon_loss.L1Loss, True
    error = "mae", 1


class MeanLoss(SampleMean):
    """The metric "loss". Each sample's is multiplied by the weight of its class."""

    def __init__(self, objective: Objective, class_weights: np.ndarray | None) -> None:
        super().__init__("loss")
        self._objective, self._class_weights = objective, class_weights

    def _scores(self, labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
        losses = self._objective.losses(labels, predictions)
        return losses if self._class_weights is None else losses * self._class_weights[labels]


def objective_for(loss: str, classes: Sequence[str]) -> Objective:
    """The loss of that name, for data with those classes, or without any with numeric targets."""
    return _SigmoidOfTargets() if loss == SIGMOID and not classes else LOSSES.create(loss)


def loss_name(choice: Any) -> str:
    """The registry's name for a name, or for one of Gluon's losses."""
    if isinstance(choice, str):
        return LOSSES.resolve(choice)
    for name in LOSSES:
        gluon = LOSSES.create(name).gluon
        if type(choice) is gluon and _settings(choice) == _settings(gluon()):
            return name
    raise ValueError(
        f"A run cannot store the loss {choice!r}. Give one of Gluon's with its default settings, "
        f"or a name: {', '.join(LOSSES)}"
    )


def loss_of_head(operator: Operator) -> str:
    for name in LOSSES:
        if LOSSES.create(name).is_made_by(operator):
            return name
    raise ValueError(
        f"A run cannot score a network that ends in {operator.op_name}; end it before that"
    )


def _settings(loss: Any) -> dict[str, Any]:
    plain = {k: v for k, v in vars(loss).items() if isinstance(v, int | float | str | None)}
    return plain | dict.fromkeys(("prefix", "_opens_scope", "_is_active", "_input_count"))
