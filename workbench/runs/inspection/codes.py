"""What an autoencoder makes of its samples."""

import math
from dataclasses import dataclass, replace

import numpy as np

from workbench.base.settings import check_range
from workbench.graph.node import Value, in_order
from workbench.runs.inspection.projection import principal_plane
from workbench.runs.inspection.snapshot import Snapshot
from workbench.runs.model.graph import Model
from workbench.trained.predictor import Predictor


@dataclass(frozen=True)
class Codes:
    """The outputs of `layer` for some `rows` of the validation split, or without one of the
    training split. `points` are their places on a map, and `labels` any classes that they had."""

    layer: str
    rows: np.ndarray
    values: np.ndarray
    points: np.ndarray
    labels: list[str] | None


def codes(snapshot: Snapshot, layer: str | None, count: int) -> Codes:
    check_range("count", count, at_least=1)
    learner, data = snapshot.learner, snapshot.data
    split, code = data.val or data.train, _code(learner.model, layer)
    rows = np.linspace(0, len(split) - 1, min(count, len(split))).astype(np.int64)
    some, graph = split._take(rows), replace(learner.model.forward, heads=[code])
    predictor = Predictor(graph, learner.parameters.place, learner.predicting_size)
    (values,) = predictor.all_outputs(some._inputs)
    labels = some._details.get("label")
    if data.classes and some.labels.ndim == 1:
        labels = np.array(data.classes, object)[some.labels]
    names = None if labels is None else labels.tolist()
    return Codes(code.name, rows, values, principal_plane(values), names)


def _code(model: Model, name: str | None) -> Value:
    """By default the first of the narrowest layers that the first output depends on."""
    layers = [value for value in model.shapes if value.operator and not value.is_loss]
    if name is not None:
        if not (named := [value for value in layers if value.name == name]):
            raise ValueError(f"There is no layer {name!r}: {', '.join(v.name for v in layers)}")
        return named[0]
    used = set(in_order(model.heads[0].inputs[:1] if model.readout.parts else model.heads))
    inputs = model.forward.variables.keys()
    fed = (v for v in layers if v.node in used and inputs & {n.name for n in in_order([v])})
    return min(fed, key=lambda value: math.prod(model.shapes[value]))
