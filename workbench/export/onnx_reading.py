"""Reading our own ONNX files. This imports onnx, which is slow to import."""

import json

import numpy as np
import onnx
from onnx import numpy_helper

from workbench.export.card import CARD_KEY, GRAPH_KEY, Card
from workbench.export.onnx_builder import is_constant
from workbench.export.onnx_graph import PRODUCER, UNUSED_KEY
from workbench.export.onnx_pipeline import LEFT_OUT_KEY, NETWORK
from workbench.export.onnx_recovery import recovered
from workbench.formats.damage import parsing
from workbench.graph.symbol import Symbol


def decode_onnx(content: bytes, with_graph: bool) -> tuple[dict[str, np.ndarray], dict[str, str]]:
    """The arrays and the metadata, as a safetensors export has them."""
    with parsing("ONNX file"):
        model = onnx.load_model_from_string(content)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    if model.producer_name != PRODUCER or CARD_KEY not in metadata:
        raise ValueError("of ONNX files, only those that the workbench has written are read")
    if any(tensor.data_location for tensor in model.graph.initializer):
        raise ValueError("its arrays are in other files, so it has been changed since its export")
    with parsing("ONNX file"):
        arrays = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
        if LEFT_OUT_KEY in metadata:  # it has its preprocessing
            arrays = {name.removeprefix(NETWORK): array for name, array in arrays.items()}
        unused = json.loads(metadata.get(UNUSED_KEY, "{}"))
        params = {name: np.array(values, np.float32) for name, values in unused.items()}
    params |= {name: array for name, array in arrays.items() if not is_constant(name)}
    if with_graph and GRAPH_KEY not in metadata:
        shape = Card.decode(metadata[CARD_KEY]).input_shape or ()
        heads, more = recovered(model.graph, arrays, shape)
        params, metadata[GRAPH_KEY] = {**params, **more}, Symbol(heads).tojson()
    return params, metadata
