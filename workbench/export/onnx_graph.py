"""A graph as an ONNX model. This imports onnx, which is slow to import."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from workbench.backend.arrays import Shape
from workbench.export import onnx_arrays, onnx_layers  # noqa: F401 (they register their rules)
from workbench.export.onnx_builder import BATCH, RULES, Builder, Tensor
from workbench.formats.damage import blaming
from workbench.graph.inference import data_input, without_labels
from workbench.graph.node import Value, in_order, variable_roles
from workbench.graph.shapes import infer

PRODUCER = "training-workbench"
UNUSED_KEY = "unused_params"  # as initializers, they would make runtimes warn
TRIAL_BATCHES = 12, 24

_OPSET, _IR_VERSION = 18, 8  # which ONNX Runtime has had since 1.14
_MOST_BYTES = 2**31 - 2**24  # of one protobuf message


def encode_onnx(
    heads: Sequence[Value], params: Mapping[str, np.ndarray], shape: Shape, metadata: dict[str, str]
) -> bytes:
    """Its one input takes any number of samples of `shape`."""
    stored, heads = variable_roles(heads), without_labels(heads)
    name, roles = data_input(heads, params), variable_roles(heads)
    known = {key: array.shape for key, array in params.items() if key in roles}
    if 4 * sum(array.size for array in params.values()) > _MOST_BYTES:
        raise ValueError("An ONNX file holds at most 2 GB of parameters")
    with blaming("ONNX needs a network that takes batches of any size"):
        small, large = (infer(heads, known | {name: (size, *shape)}) for size in TRIAL_BATCHES)
    shapes = {
        value: tuple(a if a == b else BATCH for a, b in zip(sides, large[value], strict=True))
        for value, sides in small.items()
    }
    model = translate(heads, params, shapes)
    used = {tensor.name for tensor in model.graph.initializer}
    unused = {key: params[key].tolist() for key in stored if key in params and key not in used}
    helper.set_model_props(model, metadata | {UNUSED_KEY: json.dumps(unused)})
    return bytes(model.SerializeToString())


def translate(
    heads: Sequence[Value], params: Mapping[str, np.ndarray], shapes: Mapping[Value, Shape]
) -> Any:
    """`shapes` has every value."""
    add, values, inputs = Builder(), dict[Value, Tensor](), dict[str, Any]()
    for node in in_order(heads):
        if node.operator is None:
            shape = shapes[Value(node)]
            values[Value(node)] = Tensor(node.name, shape)
            if node.name not in params:
                inputs[node.name] = _declared(node.name, shape)
            continue
        with blaming(f"{node.describe()} cannot be written as ONNX"):
            if not node.operator._is_mxnets or node.operator.op_name not in RULES:
                raise ValueError("ONNX has no such operator")
            add.scope, sources = node.name, (values[source] for source in node.inputs)
            sides = (shapes[value] for value in node.outputs)
            names = RULES[node.operator.op_name](add, node.operator, *sides, *sources)
        for value, name in zip(
            node.outputs, [names] if isinstance(names, str) else names, strict=True
        ):
            values[value] = Tensor(name, shapes[value])
    outputs = []
    for number, head in enumerate(heads):
        name = "output" if len(heads) == 1 else f"output_{number}"
        add.nodes.append(helper.make_node("Identity", [values[head].name], [name]))
        outputs.append(_declared(name, shapes[head]))
    for name in dict.fromkeys(name for node in add.nodes for name in node.input if name in params):
        add.constant(params[name], name=name)
    graph = helper.make_graph(add.nodes, "network", list(inputs.values()), outputs, add.constants)
    versions: dict[str, Any] = {
        "opset_imports": [helper.make_opsetid("", _OPSET)],
        "ir_version": _IR_VERSION,
    }
    return helper.make_model(graph, producer_name=PRODUCER, **versions)


def _declared(name: str, shape: Shape) -> Any:
    sides = ["batch" if side == BATCH else side for side in shape]
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, sides)
