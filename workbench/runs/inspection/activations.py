"""What each layer outputs, and which units have stopped responding."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from workbench.data.dataset import Samples
from workbench.graph.node import Value
from workbench.ops.activation import Increasing
from workbench.runs.inspection.snapshot import Snapshot
from workbench.runs.step.learner import Learner
from workbench.trained.predictor import Predictor

_MOST_SAMPLES, _FEWEST_SAMPLES = 512, 32
_VALUES_IN_ALL, _VALUES_AT_ONCE = 1 << 26, 1 << 22
_RANGES = {"tanh": (-1, 1), "softsign": (-1, 1), "sigmoid": (0, 1)}
_EDGE, _MOSTLY = 0.01, 0.9  # saturated: this near the end of its range, this often


def feature_maps(learner: Learner, sample: Mapping[str, Samples]) -> dict[str, np.ndarray]:
    model = learner.model
    inputs = [
        value
        for value in model.shapes
        if value.name in model.forward.variables and not value.operator
    ]
    layers = inputs + [value for value in model.shapes if value.operator and not value.is_loss]
    outputs = next(_outputs(learner, layers, sample, 1))
    return {layer.name: values[0] for layer, values in zip(layers, outputs, strict=True)}


def units(snapshot: Snapshot) -> Any:
    import pandas

    learner = snapshot.learner
    shapes = learner.model.shapes
    kinds = {n: n.operator.act_type for n in shapes if isinstance(n.operator, Increasing)}
    idle = {layer: np.zeros(shapes[layer][1]) for layer in kinds}  # each unit's share of the time
    if kinds:
        size = sum(math.prod(shapes[layer]) for layer in kinds)
        count = int(np.clip(_VALUES_IN_ALL // size, _FEWEST_SAMPLES, _MOST_SAMPLES))
        some, at_once = snapshot.data.train._some(count), max(1, _VALUES_AT_ONCE // size)
        for outputs in _outputs(learner, list(kinds), some._inputs, at_once):
            for (layer, kind), values in zip(kinds.items(), outputs, strict=True):
                is_idle = _is_idle(values, kind).reshape(*values.shape[:2], -1)
                idle[layer] += is_idle.mean(axis=2).sum(axis=0) / len(some)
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


def _is_idle(values: np.ndarray, kind: str) -> np.ndarray:
    if kind not in _RANGES:
        return values <= 0
    low, high = _RANGES[kind]
    return np.asarray(np.minimum(values - low, high - values) < _EDGE * (high - low))


def _outputs(
    learner: Learner, layers: Sequence[Value], samples: Mapping[str, Samples], batch_size: int
) -> Iterator[list[np.ndarray]]:
    """Since the layers are the plan's outputs, none of them is fused away."""
    graph = replace(learner.model.forward, heads=layers)
    return Predictor(graph, learner.parameters.place, batch_size).outputs(samples)
