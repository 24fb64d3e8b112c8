"""A network's frozen start gives the same for a sample in every epoch, so it runs only once."""

import math
import weakref
import zlib
from dataclasses import replace

import numpy as np

from workbench.backend.devices import cpu
from workbench.backend.transfers import to_host
from workbench.data.dataset import Samples
from workbench.data.photos.photos import Album, Photos
from workbench.graph.node import Node, Value, in_order
from workbench.graph.shapes import infer
from workbench.graph.trace import Trace
from workbench.ops.plan import Mode
from workbench.runs.model.graph import Model
from workbench.runs.model.param_groups import selected, trainable
from workbench.runs.state.config import Config
from workbench.trained.compiled import Workplace
from workbench.trained.predictor import Predictor

MOST_VALUES = 1 << 27
"""Of all the features of one source, which thus take at most 512 MB."""

_CHUNK_VALUES, _LARGEST_CHUNK = 1 << 21, 256


class _Table:
    """A source's features, as far as they are known. `key` tells what gave them."""

    def __init__(self, key: object, count: int, shape: tuple[int, ...]) -> None:
        self.key, self.is_known = key, np.zeros(count, bool)
        self.features = np.zeros((count, *shape), np.float32)


# By the id of an array or an album, for as long as that lives. Forks, inspections and other runs
# on the same data thus share the work.
_tables: dict[int, _Table] = {}


class FrozenStart:
    """The layers up to `features`. `rest` is the model that goes on from there."""

    def __init__(self, model: Model, features: Value, place: Workplace) -> None:
        self.rest, self.shape = model.after(features), model.shapes[features][1:]
        ((self._input, variable),) = model.forward.names.items()
        size = math.prod(model.variables[variable].shape)
        # Always as many at once, so that a sample's features do not depend on when they are made.
        self._chunk = min(_LARGEST_CHUNK, 1 << max(0, (_CHUNK_VALUES // size).bit_length() - 1))
        self._predictor = Predictor(replace(model.forward, heads=[features]), place, self._chunk)
        nodes, checksum = in_order([features]), 0
        for node in nodes:
            if node.name in place.values and node.operator is None:
                checksum = zlib.crc32(to_host(place.values[node.name]).data, checksum)
        layers = [(node.name, node.operator, [v.name for v in node.inputs]) for node in nodes]
        how = place.device, place.threads, place.precision
        self._key = layers, features.index, checksum, model.variables[variable], how

    @classmethod
    def of(cls, model: Model, config: Config, place: Workplace) -> "FrozenStart | None":
        """None unless all that learns depends on the samples through one value that is fixed."""
        features = _fixed_features(model, config)
        return None if features is None else cls(model, features, place)

    def keep(self, samples: Samples) -> bool:
        """Remember their features from now on, if they fit."""
        source, key = _source(samples), self._key_for(samples)
        if len(source) * math.prod(self.shape) > MOST_VALUES:
            return False
        if not self.keeps(samples):
            if id(source) not in _tables:
                weakref.finalize(source, _tables.pop, id(source), None)
            _tables[id(source)] = _Table(key, len(source), self.shape)
        return True

    def keeps(self, samples: Samples) -> bool:
        table = _tables.get(id(_source(samples)))
        return table is not None and table.key == self._key_for(samples)

    def room_for(self, samples: Samples) -> np.ndarray:
        """A row for each one's features: the very table that keeps them, if it has their order."""
        if isinstance(samples, np.ndarray) and self.keeps(samples):
            return _tables[id(samples)].features
        return np.zeros((len(samples), *self.shape), np.float32)

    def features(self, samples: Samples, rows: np.ndarray) -> np.ndarray:
        table = _tables.get(id(_source(samples)))
        if table is None or table.key != self._key_for(samples):  # another run has taken its place
            return self._computed(samples, rows)
        numbers = samples.numbers[rows] if isinstance(samples, Photos) else rows
        if (is_new := ~table.is_known[numbers]).any():
            table.features[numbers[is_new]] = self._computed(samples, rows[is_new])
            table.is_known[numbers[is_new]] = True
        return np.asarray(table.features[numbers])

    def _computed(self, samples: Samples, rows: np.ndarray) -> np.ndarray:
        padded = np.resize(rows, math.ceil(len(rows) / self._chunk) * self._chunk)
        x = samples.subset(padded) if isinstance(samples, Photos) else samples[padded]
        return self._predictor.all_outputs({self._input: x})[0][: len(rows)]

    def _key_for(self, samples: Samples) -> object:
        return self._key, samples.geometry if isinstance(samples, Photos) else None


def _source(samples: Samples) -> np.ndarray | Album:
    return samples.album if isinstance(samples, Photos) else samples


def _fixed_features(model: Model, config: Config) -> Value | None:
    learning, frozen = trainable(model, config), selected(model, config.frozen)
    if len(model.data.inputs) > 1 or learning.keys() == model.parameters.keys():
        return None
    fixed, of_samples = set[Node](), set[Node]()
    for node in model.nodes:
        sources = {value.node for value in node.inputs}
        if node.operator is None:
            if node.name in model.forward.variables:
                of_samples.add(node)
            if node.name not in learning and node.name != model.label_name:
                fixed.add(node)
        else:
            if sources & of_samples:
                of_samples.add(node)
            if sources <= fixed and _is_as_in_predicting(node, model, frozen):
                fixed.add(node)
    used = (value for node in model.nodes if node not in fixed for value in node.inputs)
    if len(edge := {value for value in used if value.node in fixed & of_samples}) != 1:
        return None
    (features,) = edge
    # Without a weight to multiply by, computing them is as quick as fetching them.
    operators = (node.operator for node in in_order([features]) if node.operator)
    has_weights = any("weight" in operator.inputs().values() for operator in operators)
    return features if has_weights and _has_a_row_for_each(features, model) else None


def _is_as_in_predicting(node: Node, model: Model, frozen: set[str]) -> bool:
    """Unlike a layer that draws noise, gathers statistics, or runs a user's code."""
    operator = node.operator
    if operator is None or operator.is_loss or not operator._is_mxnets:
        return False
    inputs = dict(zip(operator.inputs().values(), node.inputs, strict=True))
    if "mean" in inputs and inputs["mean"].name not in frozen:
        return False
    trace = Trace(cpu(), np.float32, Mode(is_train=True))
    operator.apply(trace, *(trace.empty(model.shapes[v]) for v in (*node.outputs, *node.inputs)))
    return trace.seed is None


def _has_a_row_for_each(value: Value, model: Model) -> bool:
    three = {name: (3, *own.shape) for name, own in model.forward.variables.items()}
    known = {
        node.name: model.shapes[Value(node)] for node in in_order([value]) if not node.operator
    }
    return infer([value], known | three)[value] == (3, *model.shapes[value][1:])
