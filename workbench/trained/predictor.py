"""Running a graph forwards over any number of samples."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.devices import cpu
from workbench.base.recent import Recent, take_one
from workbench.data.dataset import Samples, in_batches
from workbench.data.preprocess.scaling import Scaling
from workbench.eager.creation import array, zeros
from workbench.formats.graph_upgrades import MAY_ROUND_UP
from workbench.graph.executor import Executor
from workbench.graph.inference import data_input, without_labels
from workbench.graph.node import Node, in_order, rebuilt, variable_roles
from workbench.graph.shapes import infer
from workbench.graph.symbol import Symbol, heads_of
from workbench.ops.pooling import Pooling

Arrays = Mapping[str, np.ndarray]

_BATCH_VALUES, _LARGEST_BATCH = 1 << 21, 256
_MOST_BATCH_SIZES = 4


class Predictor:
    """Threads may share it: each batch has an executor to itself, and they share the weights."""

    def __init__(self, symbol: Symbol, params: Arrays, shape: Shape) -> None:
        self._heads, self._shape = without_labels(heads_of(symbol)), shape
        self._input, roles = data_input(self._heads, params), variable_roles(self._heads)
        self._arrays = {name: array(params[name]) for name in roles if name != self._input}
        self._idle: Recent[list[Executor]] = Recent(_MOST_BATCH_SIZES)

    def outputs(self, x: Samples, scaling: Scaling) -> Iterator[list[np.ndarray]]:
        """For each batch, those of every head."""
        mean, factor = scaling.terms(x.shape[1:])
        size = min(_LARGEST_BATCH, max(1, _BATCH_VALUES // mean.size))
        for batch in in_batches(x, size):
            inputs = ((batch - mean) * factor).reshape(len(batch), *self._shape)
            idle = self._idle.get(len(batch), list)
            executor = take_one(idle) or self._bind(inputs.shape)
            outputs = [a.asnumpy() for a in executor.forward(False, **{self._input: inputs})]
            idle.append(executor)
            yield outputs

    def _bind(self, shape: Shape) -> Executor:
        arrays = self._arrays | {self._input: zeros(shape)}
        return Executor(self._heads, cpu(), arrays, {}, set(), {})


def fitted(symbol: Symbol, params: Arrays, shape: Shape) -> Symbol:
    """`symbol`, checked against its arrays and an input's shape. Where an old graph does not say
    how its pooling rounds, the arrays decide."""
    try:
        _check(symbol, params, shape)
    except ValueError as misfit:
        if not any(MAY_ROUND_UP in node.annotations for node in in_order(heads_of(symbol))):
            raise
        symbol = Symbol(rebuilt(heads_of(symbol), _rounding_up))
        try:
            _check(symbol, params, shape)
        except ValueError:
            raise misfit from None
    return symbol


def _check(symbol: Symbol, params: Arrays, shape: Shape) -> None:
    heads = without_labels(heads_of(symbol))
    known = {name: params[name].shape for name in variable_roles(heads) if name in params}
    infer(heads, known | {data_input(heads, params): (1, *shape)})


def _rounding_up(_: Node, node: Node) -> Node:
    if MAY_ROUND_UP not in node.annotations or not isinstance(node.operator, Pooling):
        return node
    return replace(node, operator=replace(node.operator, pooling_convention="full"))
