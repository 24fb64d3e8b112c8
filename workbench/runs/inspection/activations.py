"""What each layer outputs, and which units have stopped responding."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from workbench.backend.devices import zeros_on
from workbench.backend.reference import movement
from workbench.backend.transfers import to_host, write
from workbench.data.dataset import Samples, in_batches
from workbench.graph.node import Value, variable_roles
from workbench.graph.passes import ForwardPass
from workbench.ops.activation import Increasing
from workbench.ops.plan import Mode
from workbench.runs.inspection.snapshot import Snapshot
from workbench.runs.step.learner import Learner

_MOST_SAMPLES, _FEWEST_SAMPLES = 512, 32
_VALUES_IN_ALL, _VALUES_AT_ONCE = 1 << 26, 1 << 22
_RANGES = {"tanh": (-1, 1), "softsign": (-1, 1), "sigmoid": (0, 1)}
_EDGE, _MOSTLY = 0.01, 0.9  # saturated: this near the end of its range, this often


def feature_maps(learner: Learner, sample: Samples) -> dict[str, np.ndarray]:
    model = learner.model
    layers = [layer for layer in model.shapes if layer.operator and not layer.is_loss]
    batch, *outputs = next(_outputs(learner, layers, sample, 1))
    return {model.input_name: batch[0]} | {
        layer.name: values[0] for layer, values in zip(layers, outputs, strict=True)
    }


def units(snapshot: Snapshot) -> Any:
    import pandas

    learner = snapshot.learner
    shapes = learner.model.shapes
    kinds = {n: n.operator.act_type for n in shapes if isinstance(n.operator, Increasing)}
    idle = {layer: np.zeros(shapes[layer][1]) for layer in kinds}  # each unit's share of the time
    if kinds:
        size = sum(math.prod(shapes[layer]) for layer in kinds)
        count = int(np.clip(_VALUES_IN_ALL // size, _FEWEST_SAMPLES, _MOST_SAMPLES))
        x = snapshot.data.train._some(count)._x
        for _, *outputs in _outputs(learner, list(kinds), x, max(1, _VALUES_AT_ONCE // size)):
            for (layer, kind), values in zip(kinds.items(), outputs, strict=True):
                is_idle = _is_idle(values, kind).reshape(*values.shape[:2], -1)
                idle[layer] += is_idle.mean(axis=2).sum(axis=0) / len(x)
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
    learner: Learner, layers: Sequence[Value], x: Samples, batch_size: int
) -> Iterator[list[np.ndarray]]:
    """For each batch, the scaled input and then the layers' values, which the next overwrites.
    Since they are the plan's outputs, none of them is fused away."""
    model, place = learner.model, learner.workplace
    mean, factor = model.data.scaling.terms(x.shape[1:])
    batch_size = min(batch_size, len(x))
    batch = zeros_on(place.device, (batch_size, *model.data.input_shape))
    trace, known = place.new_trace(Mode()), place.parameters.values | {model.input_name: batch}
    used = variable_roles(layers)
    forward = ForwardPass(trace, layers, {name: a for name, a in known.items() if name in used})
    outputs = [zeros_on(place.device, value.shape) for value in forward.outputs]
    for output, value in zip(outputs, forward.outputs, strict=True):
        trace.launch(movement.copy, output, value)
    program = place.build(trace)
    for raw in in_batches(x, batch_size):
        write(batch[: len(raw)], ((raw - mean) * factor).reshape(len(raw), *batch.shape[1:]))
        program.run()
        yield [to_host(values[: len(raw)]) for values in (batch, *outputs)]
