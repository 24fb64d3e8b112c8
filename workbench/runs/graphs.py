"""From what a user gives as a model, to the graph that a run trains."""

import contextlib
import math
from dataclasses import dataclass, field
from typing import Any

from workbench.base.registry import Spec
from workbench.gluon.block import Block
from workbench.gluon.graphs import traced
from workbench.gluon.opaque import as_opaque_symbol
from workbench.graph.node import in_order, variable_roles
from workbench.graph.shapes import infer
from workbench.graph.symbol import Symbol, compose, heads_of
from workbench.ops.operator import STATISTICS
from workbench.ops.outputs import LogisticRegressionOutput
from workbench.runs.manifest import DataFacts
from workbench.runs.model import input_name, open_inputs
from workbench.runs.objectives import LOSSES, loss_name, loss_of_head
from workbench.trained.heads import with_outputs
from workbench.trained.model import TrainedModel
from workbench.zoo.registries import NETWORKS


@dataclass(frozen=True)
class Graph:
    """A symbol that ends in the head of `loss`, with what a block knows of its parameters."""

    symbol: Symbol
    loss: str
    network: Spec | None = None  # if it is one of the zoo's
    starts: dict[str, Any] = field(default_factory=dict)  # arrays, or initializers
    frozen: list[str] = field(default_factory=list)


def graph_for(model: Any, data: DataFacts, loss: Any) -> Graph:
    """A `loss` that is given replaces the model's own head."""
    loss = None if loss is None else loss_name(loss)
    network = None if isinstance(model, Symbol | Block | TrainedModel) else NETWORKS.spec(model)
    if network is not None:
        model = _from_zoo(network, _outputs(data, loss))
    if isinstance(model, TrainedModel) and model.symbol is not None:
        loss = loss or _loss_to_go_on_with(model.symbol, data)
        model = with_outputs(model.symbol, _outputs(data, loss))
    if isinstance(model, Symbol):
        return Graph(*_with_head(model, data, loss), network)
    graph = Graph(*_with_head(_block_symbol(model, data), data, loss), network)
    roles = variable_roles(heads_of(graph.symbol))
    for name, parameter in model._by_path().items():
        if name in roles and (start := parameter._start()) is not None:
            graph.starts[name] = start
        if name in roles and parameter.grad_req == "null" and roles[name] not in STATISTICS:
            graph.frozen.append(name)
    return graph


def expects_regression(model: Any, loss: Any) -> bool | None:
    """What the loss or the model's head says of the labels, if anything."""
    if loss is None and isinstance(model, Symbol) and (head := heads_of(model)[0]).operator:
        is_known = head.is_loss and LOSSES.create(loss_of_head(head.operator)).is_regression
        return is_known or None
    return None if loss is None else LOSSES.create(loss_name(loss)).is_regression


def _outputs(data: DataFacts, loss: str | None) -> int:
    objective = LOSSES.create(loss or ("softmax_cross_entropy" if data.classes else "mse"))
    return max(1, objective.outputs_for(len(data.classes), math.prod(data.target_shape)))


def _loss_to_go_on_with(symbol: Symbol, data: DataFacts) -> str | None:
    """A trained network's one score for two classes stays one."""
    last = heads_of(symbol)[0].operator
    is_sigmoid = isinstance(last, LogisticRegressionOutput) and len(data.classes) == 2
    return "sigmoid_binary_cross_entropy" if is_sigmoid else None


def _from_zoo(network: Spec, outputs: int) -> Symbol | Block:
    model = NETWORKS.build(network, outputs)
    if not isinstance(model, Symbol | Block):
        raise TypeError(f"A network's function must return a Symbol or a Block, not {model!r}")
    return model


def _with_head(symbol: Symbol, data: DataFacts, loss: str | None) -> tuple[Symbol, str]:
    if len(symbol) != 1:
        raise ValueError(f"A run needs a network with one output, not {symbol.list_outputs()}")
    (head,) = heads_of(symbol)
    if head.operator and head.is_loss:
        own = loss_of_head(head.operator)
        if loss is None and (data.classes or LOSSES.create(own).is_regression):
            loss = own
        if loss is not None and LOSSES.create(loss).is_made_by(head.operator):
            return symbol, loss
        head = head.inputs[0]
    shape = infer([head], {input_name([head]): (1, *data.input_shape)})[head]
    scores = Symbol([head])
    if len(shape) != 2:
        scores = compose("Flatten", scores, name="scores")
    if loss is None:
        is_binary = len(data.classes) == 2 and math.prod(shape) == 1
        by_class = "sigmoid_binary_cross_entropy" if is_binary else "softmax_cross_entropy"
        loss = by_class if data.classes else "mse"
    return LOSSES.create(loss).attach(scores), loss


def _block_symbol(block: Block, data: DataFacts) -> Symbol:
    """Its graph if it has one, and else the block itself as one operator."""
    block.collect_params()  # refuses layers that are not registered
    if block._is_traceable():
        with contextlib.suppress(TypeError, AttributeError):
            predicting, training = (traced(block, is_train) for is_train in (False, True))
            shapes_follow = len(open_inputs(heads_of(training))) == 1
            if shapes_follow and _structure(predicting) == _structure(training):
                return training
    return as_opaque_symbol(block, data.input_shape)


def _structure(symbol: Symbol) -> list[Any]:
    places = {node: place for place, node in enumerate(in_order(heads_of(symbol)))}
    return [(node.operator or node.name, [places[i] for i in node.inputs]) for node in places]
