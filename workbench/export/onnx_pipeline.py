"""An ONNX model that stands alone: the preprocessing, the network, and its answers by name."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import compose, helper

from workbench.base.notes import warn
from workbench.data.tasks import TASKS, Task, usual_task
from workbench.export.card import Card
from workbench.export.onnx_builder import BATCH, Builder
from workbench.export.onnx_preprocessing import ML_DOMAIN, Preprocessing
from workbench.graph.inference import last_computation, probability_function, without_labels
from workbench.graph.node import Value

NETWORK = "network/"
"""What the names of the network's own tensors start with, so that columns may have any name."""
LEFT_OUT_KEY = "steps_left_out"


def with_preprocessing(content: bytes, heads: Sequence[Value], card: Card) -> bytes:
    """`content` is the network alone. It warns of any step that ONNX cannot express."""
    if card.intake is None or card.scaling is None:
        raise ValueError(
            "These files do not tell the preprocessing: give shape, and mean, std or scale"
        )
    model = onnx.load_model_from_string(content)
    graph, add = compose.add_prefix_graph(model.graph, NETWORK, inplace=True), Builder()
    add.scope, steps = "preprocessing", Preprocessing(add)
    for tensor in graph.input:
        name = (
            tensor.name.removeprefix(NETWORK) if len(card.inputs) > 1 else next(iter(card.inputs))
        )
        holds_indices = tensor.type.tensor_type.elem_type == onnx.TensorProto.INT64
        ready = steps.of(name, card.inputs[name], holds_indices)
        add.nodes.append(helper.make_node("Identity", [ready], [tensor.name]))
    add.nodes += graph.node

    add.scope, outputs = "answers", []
    for name, (tensor, dtype, shape) in _answers(
        add, graph.output, heads, card, steps.left_out
    ).items():
        while name in steps.inputs:
            name = f"predicted {name}"
        add.nodes.append(helper.make_node("Identity", [tensor], [name]))
        outputs.append(_declared(name, shape, dtype))
    inputs = [_declared(name, *own) for name, own in steps.inputs.items()]
    constants = [*graph.initializer, *add.constants]
    model.graph.CopyFrom(helper.make_graph(add.nodes, "pipeline", inputs, outputs, constants))
    model.opset_import.append(helper.make_opsetid(ML_DOMAIN, 2))
    told = {"classes": [*(card.classes or ()), *card.intake.tags], LEFT_OUT_KEY: steps.left_out}
    model.metadata_props.extend(
        onnx.StringStringEntryProto(key=k, value=json.dumps(v)) for k, v in told.items()
    )
    if steps.left_out:
        warn(f"ONNX cannot express {'; nor '.join(steps.left_out)}.")
    return bytes(model.SerializeToString())


_Output = tuple[str, type, tuple[int | str, ...]]


def _answers(
    add: Builder, outputs: Sequence[Any], heads: Sequence[Value], card: Card, left_out: list[str]
) -> Mapping[str, _Output]:
    """What `predict` gives, and for classes the label."""
    task = TASKS.create(
        card.task or usual_task(card.classes or ()), card.classes or (), card.target_shape
    )
    raw = {own.name.removeprefix(NETWORK): (own.name, np.float32, _sides(own)) for own in outputs}
    if not type(task).predictions.__module__.startswith("workbench."):
        left_out.append(f"the task {card.task}'s own last step, so it gives the network's output")
        return raw
    if card.raw_outputs or card.classes is None or len(outputs) > 1:
        return raw
    x, given = outputs[0].name, tuple(map(int, _sides(outputs[0])[1:]))
    is_probability = probability_function(last_computation(without_labels(heads)[0]).operator)
    shape = task.output_shape(given) or (math.prod(given),)
    if not task.decides:
        shape = () if shape == (1,) else shape
        return {"predictions": (_as_targets(add, x, card, shape), np.float32, ("batch", *shape))}
    x, axis = add.reshaped(x, (BATCH, *shape)), task.class_axis or 1
    is_single = not task.classes or (1, *shape)[axis] == 1
    if not is_probability:
        x = add("Sigmoid", x) if is_single else add("Softmax", x, axis=axis)
    sides: list[int | str] = ["batch", *shape]
    if task.classes and is_single:
        x, sides[axis] = add("Concat", add("Sub", 1, x), x, axis=axis), 2
    answers: dict[str, _Output] = {"probabilities": (x, np.float32, (*sides,))}
    if task.classes and task.class_axis is None:
        answers["label"] = _label(add, x, card, task), object, ("batch",)
    return answers


def _as_targets(add: Builder, x: str, card: Card, shape: tuple[int, ...]) -> str:
    assert card.scaling is not None
    zero, one = (card.scaling.to_targets(np.full((1, *shape), n, np.float64))[0] for n in (0, 1))
    return add("Add", add("Mul", add.reshaped(x, (BATCH, *shape)), one - zero), zero)


def _label(add: Builder, probabilities: str, card: Card, task: Task) -> str:
    """Decided as the metrics decide."""
    positive, threshold = card.decision
    if threshold is None:
        named = add("Slice", probabilities, *(add.integers([n]) for n in (0, len(task.classes), 1)))
        answers = add("ArgMax", named, axis=1, keepdims=0)
    else:
        yes = 1 if positive is None else positive
        is_yes = add("Greater", add("Gather", probabilities, add.integers(yes), axis=1), threshold)
        answers = add("Where", is_yes, add.integers(yes), add.integers(1 - yes))
    return add("Gather", add.constant(list(task.classes), object), answers)


def _sides(tensor: Any) -> tuple[int | str, ...]:
    return tuple(side.dim_param or side.dim_value for side in tensor.type.tensor_type.shape.dim)


def _declared(name: str, shape: tuple[int | str, ...], dtype: type) -> Any:
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )
