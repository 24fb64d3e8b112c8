"""From what a user gives as a model, to the graph that a run trains."""

import contextlib
import functools
import inspect
import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from workbench.base.notes import warn
from workbench.base.registry import Spec
from workbench.data.dataset import UNNAMED, Split
from workbench.gluon.block import Block
from workbench.gluon.graphs import traced
from workbench.gluon.hybrid import HybridBlock
from workbench.graph.node import in_order, variable_roles
from workbench.graph.symbol import Symbol, heads_of
from workbench.ops.operator import STATISTICS
from workbench.ops.outputs import LogisticRegressionOutput
from workbench.runs.model.channel_axis import opaque_symbol_for
from workbench.runs.model.graph import input_names, open_inputs
from workbench.runs.model.loss_heads import with_head
from workbench.runs.model.losses import LOSSES, SIGMOID, loss_of_head
from workbench.runs.model.own_losses import head_loss, is_for_regression
from workbench.runs.state.config import is_function
from workbench.runs.state.manifest import DataFacts, Manifest
from workbench.trained.heads import final_function, head_size, with_outputs
from workbench.trained.model import TrainedModel
from workbench.zoo.registries import NETWORKS, Sample, build

_MOST_EXAMPLES, _EXAMPLE_VALUES = 10_000, 1 << 22


@dataclass(frozen=True)
class Blueprint:
    """A network that is ready for its `loss`, with what a block knows of its parameters."""

    symbol: Symbol
    loss: str | Spec
    network: Spec | None = None  # if it is one of the zoo's
    starts: dict[str, Any] = field(default_factory=dict)  # arrays, or initializers
    frozen: list[str] = field(default_factory=list)


def blueprint_for(
    model: Any,
    data: DataFacts,
    loss: str | Spec | None,
    *,
    has_probabilities: bool = False,
    takes_scores: bool = False,
    train: Split | None = None,
) -> Blueprint:
    """A `loss`, as a run stores it, replaces the model's own head. `has_probabilities` tells
    whether the data has targets from 0 to 1, and `takes_scores` is that of `with_head`. A network
    of the zoo may look at the samples of `train`."""
    network = None if isinstance(model, Symbol | Block | TrainedModel) else NETWORKS.spec(model)
    if network is not None:
        if len(data.inputs) > 1 and NETWORKS[network["name"]].__module__.startswith("workbench."):
            raise ValueError(
                f"The network {network['name']} takes one input, but the data has "
                f"{', '.join(data.inputs)}. Give a block or a Symbol that takes them all"
            )
        model = build(network, _outputs(data, loss), _sample(data, train))
    if isinstance(model, TrainedModel) and model.symbol is not None:
        loss = loss or _loss_to_go_on_with(model.symbol, data, has_probabilities)
        is_open = model._card.task == "custom" and is_function(loss)
        keeps_size = is_open or data.bound_task.targets_are_inputs
        size = head_size(model.symbol) if keeps_size else None
        model = with_outputs(model.symbol, size or _outputs(data, loss))
    if isinstance(model, Symbol):
        # The heads of the zoo's own networks are only what they use for classes.
        is_users = not (network and NETWORKS[network["name"]].__module__.startswith("workbench."))
        if loss is None and is_users and not data.classes and _has_sigmoid_head(model):
            loss = _loss_for_sigmoid_head(data, has_probabilities)
        if len(data.inputs) > 1:
            _check_every_field_is_used(model, data)
        return Blueprint(*with_head(model, data, loss, takes_scores), network)
    found = Blueprint(*with_head(_block_symbol(model, data), data, loss, takes_scores), network)
    roles = variable_roles(heads_of(found.symbol))
    for name, parameter in model._by_path().items():
        if name in roles and (start := parameter._start()) is not None:
            found.starts[name] = start
        if name in roles and parameter.grad_req == "null" and roles[name] not in STATISTICS:
            found.frozen.append(name)
    return found


def symbol_again(model: Any, manifest: Manifest, stored: Path) -> Symbol:
    """The graph of a run that is reopened with its `model`. Release 0.1.0 put the head after any
    final sigmoid or softmax, and a run whose `stored` graph is like that goes on so."""
    usual, as_released = (
        blueprint_for(model, manifest.data, manifest.config.loss, takes_scores=takes_scores).symbol
        for takes_scores in (False, True)
    )
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):  # it may be damaged
        if _operator_names(stored.read_bytes()) == _operator_names(as_released.tojson()):
            return as_released
    return usual


def several_inputs(model: Any) -> list[str] | None:
    """None for a network that takes one input. A block's have no names."""
    if isinstance(model, Block):
        return [] if _why_not_take(model, 1) else None
    if isinstance(model, TrainedModel):
        names = list(model._card.fields)
    else:
        names = open_inputs(heads_of(model)) if isinstance(model, Symbol) else []
    return names if len(names) > 1 else None


def expects_regression(model: Any, loss: Any) -> bool | None:
    """What the loss or the model's head says of the labels, if anything."""
    if loss is None and isinstance(model, Symbol) and (head := heads_of(model)[0]).operator:
        is_known = head.is_loss and LOSSES.create(loss_of_head(head.operator)).is_regression
        has_tags = _has_sigmoid_head(model) and (head_size(model) or 1) > 1
        return is_known or has_tags or None
    return None if loss is None else is_for_regression(loss)


def _sample(data: DataFacts, train: Split | None) -> Sample:
    shape = data.inputs[data.main].input_shape

    def examples() -> np.ndarray:
        assert train is not None
        x = train._some(min(_MOST_EXAMPLES, 1 + _EXAMPLE_VALUES // math.prod(shape)))._x
        mean, factor = data.scaling.terms(x.shape[1:])
        return np.asarray((x[np.arange(len(x))] - mean) * factor, np.float32).reshape(-1, *shape)

    tokens = len(data.intake.text) if data.intake.text else None
    answers: Any = "classes" if data.classes else "tags" if data.intake.tags else "numbers"
    return Sample(shape, tokens, data.target_shape, answers, examples if train else None)


def _outputs(data: DataFacts, loss: str | Spec | None) -> int:
    named = loss["name"] if isinstance(loss, dict) and not is_function(loss) else loss
    if head := head_loss(named, data):
        return max(1, head.outputs_for(len(data.classes), math.prod(data.target_shape)))
    return data.bound_task.outputs


def _check_every_field_is_used(symbol: Symbol, data: DataFacts) -> None:
    used = input_names(heads_of(symbol), data.inputs)
    if unused := [name for name in data.inputs if name not in used]:
        raise ValueError(
            f"The network has no variable for the field {unused[0]!r}. To leave that out, load the "
            "data with drop="
        )


def _has_sigmoid_head(symbol: Symbol) -> bool:
    return isinstance(heads_of(symbol)[0].operator, LogisticRegressionOutput)


def _loss_for_sigmoid_head(data: DataFacts, has_probabilities: bool) -> str:
    if has_probabilities:
        return SIGMOID
    warn(
        f"The targets of {data.name} are not all from 0 to 1, so the run leaves out the network's "
        "LogisticRegressionOutput, and its loss is mse"
    )
    return "mse"


def _loss_to_go_on_with(symbol: Symbol, data: DataFacts, has_probabilities: bool) -> str | None:
    """A trained network's sigmoid stays where it suits the data."""
    if _has_sigmoid_head(symbol):
        return SIGMOID if len(data.classes) == 2 or has_probabilities else None
    is_one_probability = final_function(symbol) == "sigmoid" and head_size(symbol) == 1
    return SIGMOID if is_one_probability and len(data.classes) == 2 else None


def _block_symbol(block: Block, data: DataFacts) -> Symbol:
    """Its graph if it has one, and else the block itself as one operator."""
    block.collect_params()  # refuses layers that are not registered
    names = list(data.inputs) if len(data.inputs) > 1 else [UNNAMED]
    if problem := _why_not_take(block, len(names)):
        inputs = ", ".join(data.inputs)
        raise ValueError(
            f"{type(block).__name__} cannot take the data's inputs ({inputs}): {problem}"
        )
    arguments = list(_signature(block)[0].parameters)[: len(names)]
    if any(name in arguments and name != own for name, own in zip(names, arguments, strict=False)):
        warn(
            f"Check the order of the fields: {type(block).__name__} takes {', '.join(arguments)}, "
            f"but gets {', '.join(names)}."
        )
    if block._is_traceable():
        with contextlib.suppress(TypeError, AttributeError):
            predicting, training = (traced(block, is_train, names) for is_train in (False, True))
            shapes_follow = set(open_inputs(heads_of(training))) <= set(names)
            if shapes_follow and _structure(predicting) == _structure(training):
                return training
    shapes = (own.input_shape for own in data.inputs.values())
    return opaque_symbol_for(block, dict(zip(names, shapes, strict=True)))


def _signature(block: Block) -> tuple[inspect.Signature, dict[str, Any]]:
    """That of the method that gets its inputs, and what else that gets."""
    if isinstance(block, HybridBlock) and type(block).forward is HybridBlock.forward:
        return inspect.signature(functools.partial(block.hybrid_forward, None)), block._own
    return inspect.signature(block.forward), {}


def _why_not_take(block: Block, inputs: int) -> str | None:
    signature, own = _signature(block)
    try:
        signature.bind(*range(inputs), **own)
    except TypeError as error:
        return str(error)
    return None


def _structure(symbol: Symbol) -> list[Any]:
    places = {node: place for place, node in enumerate(in_order(heads_of(symbol)))}
    return [
        (node.operator or node.name, [(places[v.node], v.index) for v in node.inputs])
        for node in places
    ]


def _operator_names(graph_json: str | bytes) -> list[str]:
    return [node["op"] for node in json.loads(graph_json)["nodes"]]
