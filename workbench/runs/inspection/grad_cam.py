"""Grad-CAM: where in an image a network finds the evidence for an answer."""

import math
from typing import Any, NamedTuple

import numpy as np

from workbench.backend.devices import using, zeros_on
from workbench.backend.reference import movement
from workbench.backend.transfers import to_device, to_host
from workbench.data.batches import row_ranges
from workbench.data.inputs import Inputs
from workbench.graph.node import Node, Value, rebuilt, variable_roles
from workbench.graph.passes import ForwardPass
from workbench.ops.operator import create_operator
from workbench.ops.plan import Mode
from workbench.runs.model.graph import Model
from workbench.runs.state.corrections import name_among
from workbench.runs.step.learner import Learner

_NUDGE = "(nudge)"  # it is added to the layer, so that its gradient is the layer's
_AT_ONCE, _MOST_IMAGES = 8, 256


class HeatMaps(NamedTuple):
    """For each of the `images`, as they were read, a map from 0 to 1 of the same height and width.
    `labels` names the class or tag that each is for, and `layer` is where they were measured."""

    images: np.ndarray
    maps: np.ndarray
    labels: list[str]
    layer: str


def grad_cam(learner: Learner, inputs: Inputs, label: Any, layer: str | None) -> HeatMaps:
    model, facts = learner.model, learner.model.data
    if facts.bound_task.targets_lie_over_inputs or len(facts.inputs) > 1:
        raise ValueError("Grad-CAM is for networks that give one answer for one image")
    chosen, (samples,) = _layer(model, layer), inputs.samples.values()
    if len(samples) > _MOST_IMAGES:
        raise ValueError(f"Grad-CAM takes up to {_MOST_IMAGES} images, not {len(samples):,}")
    images, names = samples[np.arange(len(samples))], [*facts.classes, *facts.intake.tags]
    if label is not None:
        answers = np.full(len(images), names.index(name_among(label, names, "class")))
    elif names:
        estimates = model.readout.estimates(learner.all_outputs({facts.main: images}))
        answers = estimates[:, : len(names)].argmax(axis=1)
    else:
        answers = np.zeros(len(images), np.int64)
    maps = [
        own
        for rows in row_ranges(len(images), _AT_ONCE)
        for own in _maps(learner, chosen, images[rows], answers[rows])
    ]
    labels = [names[answer] for answer in answers] if names else []
    return HeatMaps(
        images, np.stack([_enlarged(own, images.shape[2:]) for own in maps]), labels, chosen.name
    )


def _layer(model: Model, name: str | None) -> Value:
    """By default the last that still has places."""
    shapes = {value: shape for value, shape in model.shapes.items() if value.operator}
    layers = {v.name: v for v, shape in shapes.items() if len(shape) == 4 and shape[2:] != (1, 1)}
    if not layers or len(model.data.intake.shape) != 3:
        raise ValueError("Grad-CAM needs a network for images whose layers keep their places")
    return layers[[*layers][-1] if name is None else name_among(name, [*layers], "such layer")]


def _maps(learner: Learner, layer: Value, images: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Each channel of `layer` counts by the mean gradient of the answer's score."""
    model, place, count = learner.model, learner.parameters.place, len(images)
    scores = model.heads[0].inputs[0] if model.heads[0].is_loss else model.heads[0]

    def nudged(old: Node, new: Node) -> Node:
        sources = Value(new), Value(Node(_NUDGE))
        return (
            Node("(nudged)", create_operator("elemwise_add", {}), sources)
            if old is layer.node
            else new
        )

    heads, (variable,) = rebuilt([scores, layer], nudged), model.forward.variables
    mean, factor = model.data.scaling.terms(images.shape[1:])
    x = np.asarray((images - mean) * factor, np.float32).reshape(
        count, *model.variables[variable].shape
    )
    outputs = math.prod(model.shapes[scores])
    is_second_of_two = outputs < len(model.data.classes)
    asked = 2 * answers - 1 if is_second_of_two else np.eye(outputs)[answers]
    asked = asked.astype(np.float32).reshape(count, *model.shapes[scores][1:])
    nudge, gradient, values = (
        zeros_on(place.device, (count, *model.shapes[layer][1:])) for _ in range(3)
    )
    known = {**place.values, variable: to_device(x, place.device), _NUDGE: nudge}
    trace = place.new_trace(Mode())
    with using(place.device):
        forward = ForwardPass(trace, heads, {name: known[name] for name in variable_roles(heads)})
        trace.launch(movement.copy, values, forward.outputs[1])
        forward.backward({_NUDGE: gradient}, [to_device(asked, place.device), None])
    place.build(trace).run(1)
    weights = to_host(gradient).mean(axis=(2, 3), keepdims=True)
    return np.asarray((weights * to_host(values)).sum(axis=1).clip(0))


def _enlarged(heat: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    from PIL import Image

    large = np.asarray(Image.fromarray(heat).resize((size[1], size[0]), Image.Resampling.BILINEAR))
    return np.asarray(large / (large.max() or 1))
