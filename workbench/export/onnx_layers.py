"""Layers and activations in ONNX."""

import math
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.reference.pooling import divisors
from workbench.export.onnx_builder import Builder, Tensor, translates
from workbench.ops.operator import axis_in

_ACTIVATIONS = {
    "relu": "Relu",
    "sigmoid": "Sigmoid",
    "tanh": "Tanh",
    "softrelu": "Softplus",
    "softsign": "Softsign",
}


@translates("FullyConnected")
def _dense(add: Builder, op: Any, out: Shape, x: Tensor, weight: Tensor, *bias: Tensor) -> str:
    if op.flatten:
        return add("Gemm", x if len(x.shape) == 2 else add("Flatten", x), weight, *bias, transB=1)
    product = add("MatMul", x, add("Transpose", weight))
    return add("Add", product, *bias) if bias else product


@translates("Embedding")
def _embedding(add: Builder, op: Any, out: Shape, x: Tensor, weight: Tensor) -> str:
    # Converting a float beyond int64 is undefined, so floats are limited before as well.
    indices = add("Clip", x, 0, op.input_dim) if x.dtype == np.float32 else x
    rows = add("Clip", add.cast(indices, np.int64), add.integers(0), add.integers(op.input_dim - 1))
    return add("Gather", weight, rows)


@translates("Convolution")
def _convolution(add: Builder, op: Any, out: Shape, *inputs: Tensor) -> str:
    window = op.window()
    geometry = {"strides": window.stride, "pads": window.pad * 2, "dilations": window.dilate}
    return add("Conv", *inputs, kernel_shape=window.kernel, group=op.num_group, **geometry)


@translates("Pooling")
def _pooling(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    if op.global_pool and op.pool_type in ("max", "avg"):
        return add("GlobalMaxPool" if op.pool_type == "max" else "GlobalAveragePool", x)
    window, (height, width) = op.window(x.shape), x.shape[2:]
    # Runtimes disagree on ceil_mode, so rounding up is spelled out as more padding at the end.
    (top, left), (*_, full_height, full_width) = window.pad, window.padded_shape(x.shape)
    pads = top, left, full_height - height - top, full_width - width - left

    def pooled(kind: str, data: Tensor | str, fill: float, **attributes: Any) -> str:
        if all(pad < side for pad, side in zip(pads, window.kernel * 2, strict=True)):
            attributes["pads"] = pads
        else:
            data = add("Pad", data, add.integers((0, 0, *pads[:2], 0, 0, *pads[2:])), fill)
        return add(kind, data, kernel_shape=window.kernel, strides=window.stride, **attributes)

    if op.pool_type == "max":
        return pooled("MaxPool", x, float(np.finfo(np.float32).min))
    powers = add("Pow", x, op.p_value) if op.pool_type == "lp" else x
    mean = pooled("AveragePool", powers, 0.0, count_include_pad=1)
    counted = (
        "one" if op.pool_type != "avg" else "real" if op.count_include_pad is False else "padded"
    )
    factors = math.prod(window.kernel) / divisors(np.empty((1, 1, height, width)), window, counted)
    result = mean if (factors == 1).all() else add("Mul", mean, factors)
    if op.pool_type == "lp":
        return add("Mul", add("Sign", result), add("Pow", add("Abs", result), 1 / op.p_value))
    return result


@translates("BatchNorm")
def _batch_norm(add: Builder, op: Any, out: Shape, x: Tensor, gamma: Tensor, *rest: Tensor) -> str:
    scale, axis = np.ones(gamma.shape) if op.fix_gamma else gamma, axis_in(x.shape, op.axis)
    if axis == 1:
        return add("BatchNormalization", x, scale, *rest, epsilon=op.eps)
    sides = (*gamma.shape, *[1] * (len(x.shape) - axis - 1))
    scale_, beta, mean, variance = (add("Reshape", a, add.integers(sides)) for a in (scale, *rest))
    factor = add("Div", scale_, add("Sqrt", add("Add", variance, op.eps)))
    return add("Add", add("Mul", add("Sub", x, mean), factor), beta)


@translates("LRN")
def _lrn(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    return add("LRN", x, size=op.nsize, alpha=op.alpha, beta=op.beta, bias=op.knorm)


@translates("Dropout")
def _dropout(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    if op.mode == "always" and op.p:
        raise ValueError("its outputs are random even when it predicts")
    return x.name


@translates("Activation", *_ACTIVATIONS)
def _activation(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    return add(_ACTIVATIONS[op.act_type], x)


@translates("LeakyReLU")
def _leaky_relu(add: Builder, op: Any, out: Shape, x: Tensor, *gamma: Tensor) -> str:
    match op.act_type:
        case "prelu":
            return add("PRelu", x, add.reshaped(gamma[0], (*gamma[0].shape, *[1] * (len(out) - 2))))
        case "elu":
            return add("Elu", x, alpha=op.slope)
        case "selu":
            return add("Selu", x)
        case "gelu":
            share = add("Add", add("Erf", add("Div", x, math.sqrt(2))), 1)
            return add("Mul", add("Mul", x, 0.5), share)
    return add("LeakyRelu", x, alpha=op._fixed_slope())


@translates("softmax", "log_softmax", "SoftmaxActivation")
def _softmax(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    op = op._softmax() if op.op_name == "SoftmaxActivation" else op
    scores = add("Div", x, op.temperature) if op.temperature else x
    return add("LogSoftmax" if op.op_name == "log_softmax" else "Softmax", scores, axis=op.axis)
