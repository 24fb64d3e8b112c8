"""Making a `Model`, and checking it against the samples themselves."""

import math
from dataclasses import replace
from typing import Any

from workbench.base.notes import warn
from workbench.data.dataset import Dataset
from workbench.data.preprocess.scaling import Scaling
from workbench.graph.inference import last_computation
from workbench.graph.node import in_order, variable_roles
from workbench.graph.shapes import infer
from workbench.graph.symbol import heads_of
from workbench.ops.embedding import Embedding
from workbench.runs.model.build import Blueprint
from workbench.runs.model.graph import Model, sample_shapes
from workbench.runs.model.own_losses import (
    check_loss,
    head_loss,
    leaves_outputs_open,
)
from workbench.runs.state.config import is_users_function
from workbench.runs.state.manifest import DataFacts


def checked_model(blueprint: Blueprint, facts: DataFacts, data: Dataset, function: Any) -> Model:
    """Its facts may differ: indices are not scaled, and a loss function may need no task."""
    heads, loss = heads_of(blueprint.symbol), blueprint.loss
    outputs = math.prod(infer(heads, sample_shapes(heads, facts))[heads[0]])
    is_misfit = is_users_function(loss) and not facts.bound_task.fits(outputs)
    has_numbers = not facts.classes and facts.bound_task.form == "labels"
    if has_numbers and (is_misfit or leaves_outputs_open(loss)):
        facts = replace(facts, task="custom")
    graph = Model(blueprint.symbol, facts, loss, function).forward
    tables = [node.inputs[0] for node in in_order(heads) if isinstance(node.operator, Embedding)]
    for name, variable in graph.names.items():
        if graph.variables[variable].indexes:
            facts = facts.with_scaling(name, Scaling())
        elif variable in variable_roles(tables) and facts.with_scaling(name, Scaling()) != facts:
            warn(
                f"The input {name!r} is scaled, but part of it goes to an embedding. Give the "
                "indices as a field of their own, or as floats in an array"
            )
    model = Model(blueprint.symbol, facts, loss, function)
    if data.vocabulary and not any(own.indexes for own in graph.variables.values()):
        _check_reads_tokens(model)
    for split in filter(None, (data.train, data.val)):
        model.forward.check_indices(split._inputs)
    if not head_loss(loss, facts):
        _check_own_loss(model, data)
    return model


def _check_reads_tokens(model: Model) -> None:
    """A token's number is a name, so a layer that weighs it learns next to nothing."""
    for node in model.nodes:
        is_weighing = node.operator and "weight" in node.operator.inputs()
        is_first = is_weighing and last_computation(node.inputs[0]).name in model.forward.variables
        if is_first and not isinstance(node.operator, Embedding):
            raise ValueError(
                f"{model.data.name} has texts, but {node.describe()} would take the numbers of "
                'their tokens for quantities. Use "lstm" or "gpt", or begin with an embedding'
            )


def _check_own_loss(model: Model, data: Dataset) -> None:
    are_numbers = bool(data.classes) and data._label_type in ("int", "float")
    remedy = "To keep their values, load the data with regression=True"
    try:
        check_loss(model.loss, model.output_shape, model.data.target_shape)
    except ValueError as error:
        if not are_numbers:
            raise
        count = len(data.classes)
        raise ValueError(f"{error}. The labels are taken for {count} classes. {remedy}") from None
    if are_numbers and model.readout.is_raw and not _count_up(data.classes):
        first = ", ".join(data.classes[:2])
        warn(f"The loss gets the labels {first} as 0, 1 and so on. {remedy}.")


def _count_up(classes: list[str]) -> bool:
    return all(float(name) == place for place, name in enumerate(classes))
