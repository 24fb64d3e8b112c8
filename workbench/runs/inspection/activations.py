"""What each layer outputs, and which units have stopped responding."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.data.dataset import Samples
from workbench.graph.node import Value
from workbench.ops.activation import Increasing
from workbench.ops.convolution import Convolution
from workbench.ops.dense import FullyConnected
from workbench.ops.embedding import Embedding
from workbench.ops.recurrent import RNN, Recurrent
from workbench.ops.reshaping import Reshape, SwapAxis
from workbench.runs.inspection.snapshot import Snapshot
from workbench.runs.step.learner import Learner
from workbench.trained.predictor import Predictor

_MOST_SAMPLES, _FEWEST_SAMPLES = 512, 32
_VALUES_IN_ALL, _VALUES_AT_ONCE = 1 << 26, 1 << 22
_RANGES = {"tanh": (-1, 1), "softsign": (-1, 1), "sigmoid": (0, 1)}
_EDGE, _MOSTLY = 0.01, 0.9  # saturated: this near the end of its range, this often
_STEPWISE = FullyConnected | Embedding | Recurrent | RNN


def feature_maps(learner: Learner, sample: Mapping[str, Samples]) -> dict[str, np.ndarray]:
    model = learner.model
    inputs = [
        value
        for value in model.shapes
        if value.name in model.forward.variables and not value.operator
    ]
    layers = inputs + [value for value in model.shapes if value.operator and not value.is_loss]
    outputs = next(layer_outputs(learner, layers, sample, 1))
    return {layer.name: _of_sample(values) for layer, values in zip(layers, outputs, strict=True)}


def _of_sample(values: np.ndarray) -> np.ndarray:
    """Without the axis of the batch of one, which in recurrent layers may be the second."""
    return next(
        (values.squeeze(axis) for axis in (0, 1) if values.shape[axis:][:1] == (1,)), values
    )


def units(snapshot: Snapshot) -> Any:
    import pandas

    learner = snapshot.learner
    shapes = learner.model.shapes
    kinds = {n: n.operator.act_type for n in shapes if isinstance(n.operator, Increasing)}
    axes = {layer: _unit_axis(layer) for layer in kinds}
    idle = {layer: np.zeros(shapes[layer][axes[layer]]) for layer in kinds}  # shares of the time
    if kinds:
        size = sum(math.prod(shapes[layer]) for layer in kinds)
        count = int(np.clip(_VALUES_IN_ALL // size, _FEWEST_SAMPLES, _MOST_SAMPLES))
        some, at_once = snapshot.data.train._some(count), max(1, _VALUES_AT_ONCE // size)
        for outputs in layer_outputs(learner, list(kinds), some._inputs, at_once):
            for (layer, kind), values in zip(kinds.items(), outputs, strict=True):
                by_unit = np.moveaxis(_is_idle(values, kind), axes[layer], 0)
                counts = by_unit.reshape(len(by_unit), -1).sum(axis=1)
                idle[layer] += counts * len(counts) / (len(some) * math.prod(shapes[layer]))
    rows = [
        (
            kind,
            len(idle[layer]),
            np.count_nonzero(idle[layer] > 1 - 1e-9) if kind not in _RANGES else 0,
            np.count_nonzero(idle[layer] >= _MOSTLY) if kind in _RANGES else 0,
        )
        for layer, kind in kinds.items()
    ]
    columns = ["activation", "units", "dead", "saturated"]
    return pandas.DataFrame(rows, [layer.name for layer in kinds], columns)


def _unit_axis(layer: Value) -> int:
    """Layers that take one step at a time have their units last, and most others second."""
    is_swapped = False
    while layer.operator and not isinstance(layer.operator, Convolution | Reshape | _STEPWISE):
        is_swapped ^= isinstance(swap := layer.operator, SwapAxis) and swap.dim1 * swap.dim2 != 0
        layer = layer.inputs[0]
    source = layer.operator
    is_last = (
        source._has_channels_last
        if isinstance(source, Convolution)
        else isinstance(source, _STEPWISE)
    )
    return -1 if is_last != is_swapped else 1


def _is_idle(values: np.ndarray, kind: str) -> np.ndarray:
    if kind not in _RANGES:
        return values <= 0
    low, high = _RANGES[kind]
    return np.asarray(np.minimum(values - low, high - values) < _EDGE * (high - low))


def layer_outputs(
    learner: Learner, layers: Sequence[Value], samples: Mapping[str, Samples], batch_size: int
) -> Iterator[list[np.ndarray]]:
    """Since the layers are the plan's outputs, none of them is fused away."""
    graph = replace(learner.model.forward, heads=layers)
    return Predictor(graph, learner.parameters.place, batch_size).outputs(samples)
