"""Layers and activations in ONNX."""

import math
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.reference.pooling import divisors
from workbench.backend.window import Window
from workbench.export.onnx_builder import Builder, Tensor, translates
from workbench.ops.operator import axis_in
from workbench.ops.windows import image_size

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
    return add("Gather", weight, add.positions(x, op.input_dim - 1))


@translates("Convolution")
def _convolution(add: Builder, op: Any, out: Shape, *inputs: Tensor) -> str:
    return add("Conv", *inputs, group=op.num_group, **_geometry(op.window(), len(op.kernel)))


@translates("Deconvolution")
def _deconvolution(add: Builder, op: Any, out: Shape, x: Tensor, *rest: Tensor) -> str:
    rank = len(op.kernel)
    window, size = op._geometry(image_size(x.shape, rank))
    sides = zip(size, window.pad, window.span, window.stride, strict=True)
    adj = [(side + 2 * pad - span) % stride for side, pad, span, stride in sides][-rank:]
    geometry = _geometry(window, rank)
    return add("ConvTranspose", x, *rest, group=op.num_group, output_padding=adj, **geometry)


def _geometry(window: Window, rank: int) -> dict[str, Shape]:
    sides = {"kernel_shape": window.kernel, "strides": window.stride, "dilations": window.dilate}
    return {name: pair[-rank:] for name, pair in sides.items()} | {"pads": window.pad[-rank:] * 2}


@translates("UpSampling")
def _upsampling(add: Builder, op: Any, out: Shape, *inputs: Tensor) -> str:
    if op.sample_type == "bilinear":
        return str(_deconvolution(add, op._deconvolution(), out, *inputs))
    rule = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    scales = (np.array([1, 1, *[out[3] // x.shape[3]] * 2]) for x in inputs)
    parts = [add("Resize", x, "", s, **rule) for x, s in zip(inputs, scales, strict=True)]
    if len(parts) == 1:
        return parts[0]
    return add("Sum", *parts) if op.multi_input_mode == "sum" else add("Concat", *parts, axis=1)


@translates("Pooling")
def _pooling(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    if op.global_pool and op.pool_type in ("max", "avg"):
        return add("GlobalMaxPool" if op.pool_type == "max" else "GlobalAveragePool", x)
    if len(out) == 4:
        return _image_pooling(add, op, x)
    height = add.integers([2])
    images = Tensor(add("Unsqueeze", x, height), (*x.shape[:2], 1, x.shape[2]))
    return add("Squeeze", _image_pooling(add, op, images), height)


def _image_pooling(add: Builder, op: Any, x: Tensor) -> str:
    window, (height, width) = op.window(x.shape[2:]), x.shape[2:]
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


@translates("LayerNorm")
def _layer_norm(add: Builder, op: Any, out: Shape, x: Tensor, *affine: Tensor) -> str:
    if axis_in(out, op.axis) == len(out) - 1:
        return add("LayerNormalization", x, *affine, epsilon=op.eps)
    result = add("LayerNormalization", add.swapped(x, len(out), op.axis), *affine, epsilon=op.eps)
    return add.swapped(result, len(out), op.axis)


@translates("GroupNorm", "InstanceNorm")
def _group_norm(add: Builder, op: Any, out: Shape, x: Tensor, gamma: Tensor, beta: Tensor) -> str:
    groups = add("Reshape", x, add.integers([0, *gamma.shape, -1]))
    return add.reshaped(add("InstanceNormalization", groups, gamma, beta, epsilon=op.eps), out)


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
def _softmax(add: Builder, op: Any, out: Shape, x: Tensor, *length: Tensor) -> str:
    if length:
        raise ValueError("it has use_length")
    op = op._softmax() if op.op_name == "SoftmaxActivation" else op
    scores = add("Div", x, op.temperature) if op.temperature else x
    return add("LogSoftmax" if op.op_name == "log_softmax" else "Softmax", scores, axis=op.axis)
