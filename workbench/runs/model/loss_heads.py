"""Joining a network to its loss, so that a sigmoid or softmax at its end is applied only once."""

import math
from collections.abc import Mapping
from dataclasses import replace

from workbench.backend.arrays import Shape
from workbench.base.notes import warn
from workbench.data.dataset import Dataset
from workbench.gluon.loss import CategoricalCrossEntropyLoss
from workbench.gluon.opaque import OpaqueBlock
from workbench.graph.inference import last_computation, probability_function, without_labels
from workbench.graph.node import Value, rebuilt
from workbench.graph.shapes import infer
from workbench.graph.symbol import Symbol, compose, heads_of
from workbench.ops.softmax import Softmax, SoftmaxActivation
from workbench.runs.model.graph import input_name
from workbench.runs.model.losses import LOSSES, SIGMOID, SOFTMAX, loss_of_head
from workbench.runs.state.manifest import DataFacts

_MAY_END_A_PROBABILITY = (
    *("clip", "Dropout", "reciprocal", "_rdiv_scalar", "broadcast_div", "elemwise_div"),
)


def with_head(
    symbol: Symbol, data: DataFacts, loss: str | None, takes_scores: bool = False
) -> tuple[Symbol, str]:
    """The network ending in the head of a loss, and that loss's name. Without a `loss` it is the
    network's own, or one for the task. With `takes_scores`, the head gets the output as it is."""
    if len(symbol) != 1:
        raise ValueError(f"A run needs a network with one output, not {symbol.list_outputs()}")
    (head,) = heads_of(symbol)
    own = loss_of_head(head.operator) if head.operator and head.is_loss else None
    if loss is None and own and (data.classes or LOSSES.create(own).is_regression):
        loss = own
    output = head.inputs[0] if own else head
    shapes = infer([output], {input_name([output]): (1, *data.input_shape)})
    is_flat = len(shapes[output]) == 2
    is_own = loss and head.operator and LOSSES.create(loss).is_made_by(head.operator)
    if loss and is_own and (is_flat or loss != SIGMOID):
        return symbol, loss
    if loss is None and data.classes:
        _warn_if_bounded(output)
    loss = loss or _usual_loss(math.prod(shapes[output]), data)
    scores = Symbol([output]) if takes_scores else _scores(output, shapes, loss)
    scores = scores if is_flat else compose("Flatten", scores, name="scores")
    return LOSSES.create(loss).attach(scores), loss


def final_function(symbol: Symbol) -> str | None:
    """Whether the network's predictions come from a "sigmoid" or a "softmax"."""
    last = last_computation(without_labels(heads_of(symbol))[0]).operator
    return probability_function(last.last if isinstance(last, OpaqueBlock) else last)


def are_probabilities(data: Dataset) -> bool:
    """Whether it has numeric targets, and all are from 0 to 1."""
    targets = data.train.labels
    return not data.classes and bool(targets.min() >= 0 and targets.max() <= 1)


def for_outputs_of(symbol: Symbol, loss: str, facts: DataFacts, data: Dataset) -> DataFacts:
    """Targets are not standardized for a network that could then no longer reach them."""
    if data.classes or (function := final_function(symbol)) is None:
        return facts
    if are_probabilities(data):
        return replace(facts, scaling=replace(facts.scaling, target_mean=0.0, target_std=1.0))
    targets = data.train.labels
    span = f"the targets of {data.name} go from {targets.min():g} to {targets.max():g}"
    if loss == SIGMOID:
        raise ValueError(f"The loss {loss} is for classes or for targets from 0 to 1, but {span}")
    if LOSSES.create(loss).is_regression:
        warn(f"The network's final {function} gives 0 to 1, but {span}")
    return facts


def _warn_if_bounded(output: Value) -> None:
    last = last_computation(output).operator
    last = last.last if isinstance(last, OpaqueBlock) else last
    if last is not None and last.op_name in _MAY_END_A_PROBABILITY:
        warn(
            f"The network ends in {last.op_name}, whose output is taken for scores, and gets a "
            "sigmoid or softmax. If it gives probabilities, let it end in sigmoid or softmax itself"
        )


def _usual_loss(outputs: int, data: DataFacts) -> str:
    if not data.classes:
        return "mse"
    return SIGMOID if len(data.classes) == 2 and outputs == 1 else SOFTMAX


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
