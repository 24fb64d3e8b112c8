"""Further losses, and a penalty on activations."""

import math
from collections.abc import Mapping

import numpy as np

from workbench.backend.arrays import Array, Shape, library_of
from workbench.backend.reference import movement, normalization
from workbench.base.settings import check_range
from workbench.ops.array_operator import ArrayOperator
from workbench.ops.indexing import Pick
from workbench.ops.operator import Backward, Operator, Role, defines
from workbench.ops.outputs import Head
from workbench.ops.plan import Plan
from workbench.ops.softmax import Softmax

_LEAST_PROBABILITY = 1e-8  # as in MXNet


@defines("SVMOutput")
class SvmOutput(Head):
    """Outputs its data. Its gradient is that of the hinge loss of each class against the rest.

    Args:
        data: Scores as (batch, classes).
        label: The class of each sample.
        margin: How far above 0 the right class's score should be, and the others' below.
        regularization_coefficient: What the loss is multiplied by.
        use_linear: Whether the loss is the shortfall itself, rather than its square.
    """

    margin: float = 1.0
    regularization_coefficient: float = 1.0
    use_linear: bool = False

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "label": "label"}

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"label": _rows_of(data), "output": data}

    def apply(self, plan: Plan, out: Array, data: Array, label: Array) -> Backward:
        plan.launch(movement.copy, out, data)
        return lambda _, d_data, d_label: plan.launch(self._gradient, d_data, out, label)

    def _gradient(self, d_data: Array, scores: Array, label: Array) -> None:
        signs = np.where(_is_label(scores, label), 1, -1)
        shortfall = np.maximum(self.margin - signs * scores, 0)
        slope = np.sign(shortfall) if self.use_linear else 2 * shortfall
        d_data[...] = -self.regularization_coefficient * signs * slope

    def _also_accepts(self, given: Shape, shapes: Mapping[str, Shape]) -> bool:
        return math.prod(given) == math.prod(shapes["label"])


@defines("softmax_cross_entropy")
class SoftmaxCrossEntropy(ArrayOperator):
    """One number: the sum over the batch of −ln softmax(data)[label].

    Args:
        data: Scores as (batch, classes).
        label: The class of each sample.
    """

    _takes_integers = False

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "label": "label"}

    def shapes(self, data: Shape) -> dict[str, Shape]:
        return {"label": _rows_of(data), "output": (1,)}

    def forward(self, data: Array, label: Array) -> Array:
        chances = Pick().forward(Softmax().forward(data), label)
        return -np.log(np.maximum(chances, _LEAST_PROBABILITY)).sum()

    def backward(self, d_out: Array, out: Array, data: Array, label: Array) -> list[Array]:
        return [d_out * (Softmax().forward(data) - _is_label(data, label)), None]


@defines("IdentityAttachKLSparseReg")
class SparsenessPenalty(Operator):
    """Outputs its data, and adds a gradient that pulls each unit's mean towards a target.

    The penalty is the Kullback-Leibler divergence between the two, so the data should come from a
    sigmoid.

    Args:
        data: Activations as (batch, units).
        moving_avg: The running mean of each unit, which training updates.
        sparseness_target: The mean to aim for.
        penalty: The weight of the penalty.
        momentum: How much of the running mean stays at each step.
    """

    sparseness_target: float = 0.1
    penalty: float = 0.001
    momentum: float = 0.9

    def __post_init__(self) -> None:
        check_range("sparseness_target", self.sparseness_target, at_least=0, at_most=1)
        check_range("momentum", self.momentum, at_least=0, at_most=1)

    def inputs(self) -> dict[str, Role]:
        return {"data": "data", "moving_avg": "mean"}

    def shapes(self, data: Shape) -> dict[str, Shape]:
        _rows_of(data)
        return {"moving_avg": data[1:], "output": data}

    def apply(self, plan: Plan, out: Array, data: Array, running: Array) -> Backward:
        mode = plan.mode
        if mode.is_train and not mode.on_moments and id(running) not in mode.frozen:
            mean, variance = (plan.empty(running.shape, data.dtype) for _ in range(2))
            plan.launch(normalization.moments, mean, variance, data, 1)
            plan.launch(normalization.track, running, mean, self.momentum)
        plan.launch(movement.copy, out, data)
        return lambda d_out, d_data, _: plan.launch(self._gradient, d_data, d_out, running)

    def _gradient(self, d_data: Array, d_out: Array, mean: Array) -> None:
        target = self.sparseness_target
        d_data[...] = d_out + self.penalty * ((1 - target) / (1 - mean) - target / mean)


def _rows_of(data: Shape) -> Shape:
    if len(data) != 2:
        raise ValueError(f"it needs a row for each sample, but gets {data}")
    return data[:1]


def _is_label(scores: Array, label: Array) -> Array:
    return label.astype(np.int64).reshape(-1, 1) == library_of(scores).arange(scores.shape[1])
