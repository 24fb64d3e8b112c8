"""Joining a network to its loss, so that a sigmoid or softmax at its end is applied only once."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.notes import warn
from workbench.data.dataset import Dataset
from workbench.data.preprocess.scaling import Scaling
from workbench.gluon.loss import CategoricalCrossEntropyLoss
from workbench.gluon.opaque import OpaqueBlock
from workbench.graph.inference import last_computation, probability_function
from workbench.graph.node import Value, rebuilt
from workbench.graph.shapes import infer
from workbench.graph.symbol import Symbol, compose, heads_of
from workbench.ops.softmax import Softmax, SoftmaxActivation
from workbench.runs.model.channel_axis import symbol_for
from workbench.runs.model.graph import sample_shapes
from workbench.runs.model.losses import LOSSES, SIGMOID, SOFTMAX, loss_of_head
from workbench.runs.model.own_losses import head_loss, is_for_regression, standardizes, usual_loss
from workbench.runs.state.config import is_users_function
from workbench.runs.state.manifest import DataFacts
from workbench.trained.heads import final_function

_LARGE_TARGET = 100
_MAY_END_A_PROBABILITY = (
    *("clip", "Dropout", "reciprocal", "_rdiv_scalar", "broadcast_div", "elemwise_div"),
)


def with_head(
    symbol: Symbol, data: DataFacts, loss: Any, takes_scores: bool = False
) -> tuple[Symbol, Any]:
    """The network, ending in the head of its loss if that has one, and the loss. Without a `loss`
    it is the network's own, or the task's. With `takes_scores`, a head gets the output as it is."""
    symbol = symbol_for(symbol, data)
    if len(symbol) != 1:
        if is_users_function(loss):
            return symbol, loss
        raise ValueError(
            f"A run needs a network with one output, not {symbol.list_outputs()}, unless its loss "
            "is a function that takes them all"
        )
    (head,), task = heads_of(symbol), data.bound_task
    own = loss_of_head(head.operator) if head.operator and head.is_loss else None
    if loss is None and own and (data.classes or LOSSES.create(own).is_regression):
        loss = own
    output = head.inputs[0] if own else head
    shapes = infer([output], sample_shapes([output], data))
    given, is_usual = shapes[output][1:], loss is None
    loss = usual_loss(data, math.prod(given)) if is_usual else loss
    if is_users_function(loss):
        return Symbol([output]), loss
    wanted, is_flat = task.output_shape(given), len(given) == 1
    if (new := head_loss(loss, data)) is None:
        wants_scores = _applies_softmax(loss) and (is_flat or wanted) and not takes_scores
        network = _scores(output, shapes, SOFTMAX) if wants_scores else Symbol([output])
        return _shaped(network, given, wanted), loss
    if not is_usual and head.operator and new.is_made_by(head.operator):
        if given == wanted or (wanted is None and (is_flat or loss != SIGMOID)):
            return symbol, loss
    elif is_usual and data.classes:
        _warn_if_bounded(output)
    scores = Symbol([output]) if takes_scores else _scores(output, shapes, loss)
    if wanted is None and not is_flat:
        scores = compose("Flatten", scores, name="scores")
    return new.attach(_shaped(scores, given, wanted), task.class_axis, wanted or ()), loss


def _shaped(scores: Symbol, given: Shape, wanted: Shape | None) -> Symbol:
    if wanted is None or wanted == given:
        return scores
    return compose("Reshape", scores, shape=(0, *wanted), name="scores")


def are_probabilities(data: Dataset, scaling: Scaling) -> bool:
    """Whether it has numeric targets, and a network is to give them all from 0 to 1."""
    if data.classes:
        return False
    targets = np.stack([data.train.labels.min(axis=0), data.train.labels.max(axis=0)])
    targets = scaling.to_outputs(targets) if scaling.covers_targets else targets
    return bool(targets.min() >= 0 and targets.max() <= 1 + 1e-6 * scaling.covers_targets)


def for_outputs_of(symbol: Symbol, loss: Any, facts: DataFacts, data: Dataset) -> DataFacts:
    """Targets are not standardized for a network that could then no longer reach them, nor for
    a loss that is to get them in their own units."""
    if not (data.classes or standardizes(loss)):
        targets = data.train.labels
        if facts.scaling.target_std != 1 and (size := float(abs(targets).mean())) > _LARGE_TARGET:
            warn(
                f"With this loss, the targets of {data.name} are not standardized, and they are "
                f"about {size:,.0f} in size. If the network is slow to reach them, scale them first"
            )
        return facts.with_plain_targets()
    if data.classes or (function := final_function(symbol)) is None:
        return facts
    if are_probabilities(data, facts.scaling):
        return facts.with_plain_targets()
    targets = data.train.labels
    span = f"the targets of {data.name} go from {targets.min():g} to {targets.max():g}"
    span += " before they are scaled" * facts.scaling.covers_targets
    if loss == SIGMOID:
        raise ValueError(f"The loss {loss} is for classes or for targets from 0 to 1, but {span}")
    if is_for_regression(loss):
        warn(f"The network's final {function} gives 0 to 1, but {span}")
    return facts


def _applies_softmax(loss: Any) -> bool:
    """Whether it is the cross-entropy of classes, with settings such as `label_smoothing`."""
    if not isinstance(loss, dict) or loss.keys() & {"graph", "from_logits", "sparse_label"}:
        return False
    return bool(loss["name"] == SOFTMAX)


def _warn_if_bounded(output: Value) -> None:
    last = last_computation(output).operator
    last = last.last if isinstance(last, OpaqueBlock) else last
    if last is not None and last.op_name in _MAY_END_A_PROBABILITY:
        warn(
            f"The network ends in {last.op_name}, whose output is taken for scores, and gets a "
            "sigmoid or softmax. If it gives probabilities, let it end in sigmoid or softmax itself"
        )


def _scores(output: Value, shapes: Mapping[Value, Shape], loss: str) -> Symbol:
    """What the head of `loss` turns into the network's own probabilities. That is the input of the
    last function where the head can stand in for it, so that no gradient vanishes."""
    network, last = Symbol([output]), last_computation(output)
    if loss not in (SIGMOID, SOFTMAX, "nll") or final_function(network) is None:
        return network
    if _head_can_replace(last, shapes[last], math.prod(shapes[output]), loss):
        return Symbol(
            rebuilt([output], lambda old, new: new.inputs[0] if old is last.node else new)
        )
    log = CategoricalCrossEntropyLoss()._log_probabilities
    scores: Symbol = log(network) - log(1 - network) if loss == SIGMOID else log(network)
    return scores


def _head_can_replace(last: Value, shape: Shape, outputs: int, loss: str) -> bool:
    if loss == SIGMOID:
        return probability_function(last.operator) == "sigmoid"
    softmax = last.operator
    softmax = softmax._softmax() if isinstance(softmax, SoftmaxActivation) else softmax
    if not isinstance(softmax, Softmax) or softmax.temperature is not None:
        return False
    return shape[softmax.axis] == math.prod(shape) == outputs
