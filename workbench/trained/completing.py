"""Adding to a model's files what they lack, from what the user knows."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.base.settings import Levels, check_range, settings_of
from workbench.data.intake import Intake
from workbench.data.photos.geometry import Geometry, is_image
from workbench.data.preprocess.scaling import Scaling
from workbench.eager.storage import load_mean_image
from workbench.export.card import Card
from workbench.formats.graph_upgrades import MAY_ROUND_UP
from workbench.formats.text import read_names
from workbench.gluon.block import Block
from workbench.gluon.graphs import traced
from workbench.graph.compose import load
from workbench.graph.inference import data_inputs, without_labels
from workbench.graph.node import Node, in_order, rebuilt, variable_roles
from workbench.graph.shapes import infer
from workbench.graph.symbol import Symbol, heads_of
from workbench.ops.pooling import Pooling
from workbench.trained.files import Found
from workbench.trained.heads import head_of
from workbench.trained.names import in_own_names, in_path_names
from workbench.zoo.registries import NETWORKS

_MOST_CLASSES = 1_000_000


@dataclass(frozen=True)
class Knowledge:
    shape: Shape | None = None
    mean: Any = None
    std: Levels | None = None
    scale: float | None = None
    resize: int | None = None
    classes: Any = None

    def added_to(self, card: Card) -> Card:
        if len(card.fields) > 1 and replace(self, classes=None) != Knowledge():
            raise ValueError("it has several inputs, whose shapes and scaling cannot be replaced")
        classes = card.classes if self.classes is None else _class_names(self.classes)
        positive = card.decision[0]  # it keeps its place, if the classes get other names
        return replace(
            card,
            classes=classes,
            intake=self._intake(card),
            input_shape=self.shape or card.input_shape,
            scaling=self._scaling(card),
            positive=None if positive is None else dict(enumerate(classes or ())).get(positive),
        )

    def _intake(self, card: Card) -> Intake | None:
        intake = card.intake
        if self.shape is not None and (intake is None or intake.shape != self.shape):
            intake = Intake(self.shape, Geometry(self.shape) if is_image(self.shape) else None)
        if self.resize is None:
            return intake
        if intake is None:
            raise ValueError("resize needs the input's shape too")
        return replace(intake, photos=replace(intake.geometry(), resize=self.resize))

    def _scaling(self, card: Card) -> Scaling | None:
        """What the user gives replaces the whole formula, so that no two are mixed."""
        if self.mean is None and self.std is None and self.scale is None:
            return card.scaling
        scale = 1.0 if self.scale is None else self.scale
        mean, std = mean_levels(self.mean) or (0.0,), self.std or (1.0,)
        return replace(card.scaling or Scaling(), mean=mean, std=std, scale=scale)


def completed(found: Found, network: Any, knowledge: Knowledge) -> Found:
    card, params = knowledge.added_to(found.card), found.params
    if isinstance(network, Block):
        params = in_path_names(params, network)
    symbol = found.symbol if network is None else _as_symbol(network, found)
    if symbol is not None:
        roles = variable_roles(heads_of(symbol))
        params = in_own_names(params, symbol)
        # Some programs save their last batch along with the parameters.
        spent = {name for name, role in roles.items() if role == "label"}
        inputs = [name for name, role in roles.items() if role == "data"]
        spent |= set(inputs[:1]) if params.keys() >= set(inputs) else set()
        params = {name: array for name, array in params.items() if name not in spent}
        data_inputs(heads_of(symbol), params, len(card.fields) or 1)
        symbol = symbol if card.input_shape is None else _fitted(symbol, params, card)
    return replace(found, params=params, symbol=symbol, card=card)


def _as_symbol(network: Any, found: Found) -> Symbol:
    if isinstance(network, Symbol | Block):
        return network if isinstance(network, Symbol) else traced(network, is_train=False)
    if isinstance(network, os.PathLike) or (isinstance(network, str) and network.endswith(".json")):
        return load(network)
    spec = NETWORKS.spec(network)
    symbol = _as_symbol(NETWORKS.build(spec, 2), found)
    head, params = head_of(symbol), in_own_names(found.params, symbol)
    if head is None or not (weight := params.get(head.inputs[1].name, np.empty(()))).ndim:
        return symbol  # its missing arrays are reported
    return _as_symbol(NETWORKS.build(spec, len(weight)), found)


def mean_levels(mean: Any) -> Levels | None:
    """From numbers, or from the file of a mean image."""
    if isinstance(mean, str | os.PathLike) and Path(mean).is_file():
        return load_mean_image(mean)
    levels: Levels | None = settings_of(Scaling)["mean"].parse(mean) if mean is not None else None
    return levels


def _class_names(classes: Any) -> list[str]:
    """From a list, a file with one a line, names between commas, or a count."""
    if isinstance(classes, str) and "," in classes and not Path(classes[:200]).exists():
        return [name.strip() for name in classes.split(",")]
    if isinstance(classes, int) or (isinstance(classes, str) and classes.isdecimal()):
        check_range("classes", int(classes), at_least=2, at_most=_MOST_CLASSES)
        return list(map(str, range(int(classes))))
    if isinstance(classes, str | os.PathLike):
        return read_names(Path(classes))
    return list(map(str, classes))


def _fitted(symbol: Symbol, params: Mapping[str, np.ndarray], card: Card) -> Symbol:
    """`symbol`, checked against its arrays and its inputs' shapes. Where an old graph does not say
    how its pooling rounds, the arrays decide."""
    try:
        _check(symbol, params, card)
    except ValueError as misfit:
        if not any(MAY_ROUND_UP in node.annotations for node in in_order(heads_of(symbol))):
            raise
        symbol = Symbol(rebuilt(heads_of(symbol), _rounding_up))
        try:
            _check(symbol, params, card)
        except ValueError:
            raise misfit from None
    return symbol


def _check(symbol: Symbol, params: Mapping[str, np.ndarray], card: Card) -> None:
    heads = without_labels(heads_of(symbol))
    known = {name: params[name].shape for name in variable_roles(heads) if name in params}
    shapes = card.input_shapes(heads, params)
    infer(heads, known | {name: (1, *shape) for name, shape in shapes.items()})


def _rounding_up(_: Node, node: Node) -> Node:
    if MAY_ROUND_UP not in node.annotations or not isinstance(node.operator, Pooling):
        return node
    return replace(node, operator=replace(node.operator, pooling_convention="full"))
