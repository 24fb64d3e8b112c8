"""Random draws in ONNX. They have the same distributions, but the runtime's own numbers."""

import math
from typing import Any

import numpy as np
from onnx import TensorProto

from workbench.backend.arrays import Shape
from workbench.export.onnx_builder import Builder, Tensor, translates


@translates("_random_normal_like")
def _normal(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    return add("Add", add("Mul", add("RandomNormalLike", x), op.scale), op.loc)


@translates("_random_uniform_like")
def _uniform(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    return add("RandomUniformLike", x, low=op.low, high=op.high)


@translates("_shuffle")
def _shuffle(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    rows = add("Shape", x, end=1)
    _, order = add.several(2, "TopK", add("RandomUniformLike", add("Expand", 0, rows)), rows)
    return add("Gather", x, order)


@translates("_sample_multinomial")
def _multinomial(add: Builder, op: Any, out: Shape, *rest: Any) -> list[str]:
    logarithms = add("Log", add("Flatten", rest[-1], axis=-1))
    drawn = add("Multinomial", logarithms, dtype=TensorProto.INT64, sample_size=math.prod(op.shape))
    results = [add.as_float(drawn) if np.dtype(op.dtype).kind == "f" else drawn]
    if op.get_prob:
        results.append(add("GatherElements", logarithms, drawn, axis=1))
    return [add.reshaped(result, out) for result in results]
