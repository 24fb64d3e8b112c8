"""A graph as an ONNX model. This imports onnx, which is slow to import."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from onnx import helper

from workbench.backend.arrays import Shape
from workbench.export import (  # noqa: F401 (they register their rules)
    onnx_arrays,
    onnx_further,
    onnx_layers,
    onnx_padded_sequences,
    onnx_sampling,
    onnx_sequences,
)
from workbench.export.onnx_builder import BATCH, RULES, Builder, Tensor
from workbench.formats.damage import blaming
from workbench.graph.dtypes import infer_dtypes
from workbench.graph.inference import index_inputs, without_labels
from workbench.graph.node import Value, in_order, variable_roles
from workbench.graph.shapes import infer

PRODUCER = "training-workbench"
UNUSED_KEY = "unused_params"  # as initializers, they would make runtimes warn
TRIAL_BATCHES = 12, 24

_OPSET, _IR_VERSION = 18, 8  # which ONNX Runtime has had since 1.14
_MOST_BYTES = 2**31 - 2**24  # of one protobuf message


def encode_onnx(
    heads: Sequence[Value],
    params: Mapping[str, np.ndarray],
    inputs: Mapping[str, Shape],
    metadata: dict[str, str],
) -> bytes:
    """Each of its `inputs` takes any number of samples of that shape. Indices are int64."""
    stored, heads = variable_roles(heads), without_labels(heads)
    roles = variable_roles(heads)
    known = {key: array.shape for key, array in params.items() if key in roles}
    if 4 * sum(array.size for array in params.values()) > _MOST_BYTES:
        raise ValueError("An ONNX file holds at most 2 GB of parameters")
    with blaming("ONNX needs a network that takes batches of any size"):
        small, large = (
            infer(heads, known | {name: (size, *shape) for name, shape in inputs.items()})
            for size in TRIAL_BATCHES
        )
    shapes = {
        value: tuple(a if a == b else BATCH for a, b in zip(sides, large[value], strict=True))
        for value, sides in small.items()
    }
    model = translate(heads, params, shapes, dict.fromkeys(index_inputs(heads), np.int64))
    used = {tensor.name for tensor in model.graph.initializer}
    unused = {key: params[key].tolist() for key in stored if key in params and key not in used}
    helper.set_model_props(model, metadata | {UNUSED_KEY: json.dumps(unused)})
    return bytes(model.SerializeToString())


def translate(
    heads: Sequence[Value],
    params: Mapping[str, np.ndarray],
    shapes: Mapping[Value, Shape],
    dtypes: Mapping[str, Any] | None = None,
) -> Any:
    """`shapes` has every value. `dtypes` gives inputs theirs, in place of the declared ones.
    Integers and bools stay as they are, and all floats become float32."""
    stored = {name: np.float32 for name in variable_roles(heads) if name in params}
    found, needed = infer_dtypes(heads, {**(dtypes or {}), **stored})
    add, values, inputs = Builder(), dict[Value, Tensor](), dict[str, Any]()

    def keep(value: Value, name: str) -> None:
        values[value] = Tensor(name, shapes[value], _in_onnx(found[value]))

    def converted(x: Tensor, dtype: np.dtype) -> Tensor:
        return x if x.dtype == dtype else Tensor(add.cast(x, dtype), x.shape, dtype)

    for node in in_order(heads):
        if node.operator is None:
            keep(Value(node), node.name)
            if node.name not in params:
                inputs[node.name] = _declared(node.name, values[Value(node)])
            continue
        with blaming(f"{node.describe()} cannot be written as ONNX"):
            if not node.operator._is_mxnets or node.operator.op_name not in RULES:
                raise ValueError("the export has no rule for this operator")
            add.scope, sides = node.name, (shapes[value] for value in node.outputs)
            pairs = zip(node.inputs, needed[node], strict=True)
            sources = [converted(values[source], _in_onnx(dtype)) for source, dtype in pairs]
            result = RULES[node.operator.op_name](add, node.operator, *sides, *sources)
        names = [result] if isinstance(result, str) else result
        for value, name in zip(node.outputs, names, strict=True):
            # A rule may give floats for integers, as those of comparisons and one_hot do.
            keep(value, name if found[value].kind == "f" else add.cast(name, found[value]))
    outputs = []
    for number, head in enumerate(heads):
        name = "output" if len(heads) == 1 else f"output_{number}"
        add.nodes.append(helper.make_node("Identity", [values[head].name], [name]))
        outputs.append(_declared(name, values[head]))
    for name in dict.fromkeys(name for node in add.nodes for name in node.input if name in params):
        add.constant(params[name], name=name)
    graph = helper.make_graph(add.nodes, "network", list(inputs.values()), outputs, add.constants)
    versions: dict[str, Any] = {
        "opset_imports": [helper.make_opsetid("", _OPSET)],
        "ir_version": _IR_VERSION,
    }
    return helper.make_model(graph, producer_name=PRODUCER, **versions)


def _in_onnx(dtype: np.dtype) -> np.dtype:
    return np.dtype(np.float32) if dtype.kind == "f" else dtype


def _declared(name: str, like: Tensor) -> Any:
    sides = ["batch" if side == BATCH else side for side in like.shape]
    return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(like.dtype), sides)
