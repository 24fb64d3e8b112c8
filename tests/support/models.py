"""Running and comparing models that were exported or imported."""

import numpy as np
import pytest


def run_onnx(model, **inputs):
    """`model` is a path or bytes. With one input, its name does not matter."""
    onnxruntime = pytest.importorskip("onnxruntime")  # its wheels lag behind new Pythons
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    floats = {given.name: given.type == "tensor(float)" for given in session.get_inputs()}
    values = inputs.values() if len(inputs) == 1 else map(inputs.get, floats)
    pairs = zip(floats, values, strict=True)
    return session.run(None, {name: np.float32(x) if floats[name] else x for name, x in pairs})


def assert_close(found, expected):
    """Within 1e-4, relative to the largest value of each row."""
    assert found.shape == expected.shape
    rows = expected.reshape(len(expected), -1)
    errors = abs(found.reshape(rows.shape) - rows).max(axis=1) / abs(rows).max(axis=1)
    assert errors.max() <= 1e-4
