"""Layers and activations in ONNX."""

import math
from typing import Any

import numpy as np

from workbench.backend.arrays import Shape
from workbench.backend.reference.pooling import divisors
from workbench.backend.window import Window
from workbench.export.onnx_builder import Builder, Rule, Tensor, translates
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


def _channels_second(rule: Rule) -> Rule:
    """ONNX knows no other layout."""

    def for_any_layout(add: Builder, op: Any, out: Shape, *inputs: Tensor) -> str:
        if not op._has_channels_last:
            return str(rule(add, op, out, *inputs))
        order = [0, len(out) - 1, *range(1, len(out) - 1)]
        moved = (
            Tensor(add("Transpose", x, perm=order), tuple(x.shape[axis] for axis in order))
            for x in inputs[:2]
        )
        result = rule(add, op, tuple(out[axis] for axis in order), *moved, *inputs[2:])
        return add("Transpose", result, perm=np.argsort(order).tolist())

    return for_any_layout


@translates("Convolution")
@_channels_second
def _convolution(add: Builder, op: Any, out: Shape, *inputs: Tensor) -> str:
    return add("Conv", *inputs, group=op.num_group, **_geometry(op.window(), len(op.kernel)))


@translates("Deconvolution")
@_channels_second
def _deconvolution(add: Builder, op: Any, out: Shape, x: Tensor, *rest: Tensor) -> str:
    rank = len(op.kernel)
    window, size = op._geometry(image_size(x.shape, rank))
    sides = zip(size, window.pad, window.span, window.stride, strict=True)
    adj = [(side + 2 * pad - span) % stride for side, pad, span, stride in sides][-rank:]
    geometry = _geometry(window, rank)
    return add("ConvTranspose", x, *rest, group=op.num_group, output_padding=adj, **geometry)


def _geometry(window: Window, rank: int) -> dict[str, Shape]:
    sides = {"kernel_shape": window.kernel, "strides": window.stride, "dilations": window.dilate}
    return {name: each[-rank:] for name, each in sides.items()} | {"pads": window.pad[-rank:] * 2}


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
@_channels_second
def _pooling(add: Builder, op: Any, out: Shape, x: Tensor) -> str:
    if op.global_pool and op.pool_type in ("max", "avg"):
        return add("GlobalMaxPool" if op.pool_type == "max" else "GlobalAveragePool", x)
    if len(out) > 3:
        return _window_pooling(add, op, x)
    height = add.integers([2])
    images = Tensor(add("Unsqueeze", x, height), (*x.shape[:2], 1, x.shape[2]))
    return add("Squeeze", _window_pooling(add, op, images), height)


def _window_pooling(add: Builder, op: Any, x: Tensor) -> str:
    window, size = op.window(x.shape[2:]), x.shape[2:]
    # Runtimes disagree on ceil_mode, so rounding up is spelled out as more padding at the end.
    full = op._extended(x.shape) if op._is_same else window.padded_shape(x.shape)
    ends = tuple(f - side - pad for f, side, pad in zip(full[2:], size, window.pad, strict=True))
    pads = window.pad + ends

    def pooled(kind: str, data: Tensor | str, fill: float, **attributes: Any) -> str:
        if all(pad < side for pad, side in zip(pads, window.kernel * 2, strict=True)):
            attributes["pads"] = pads
        else:
            data = add("Pad", data, add.integers((0, 0, *window.pad, 0, 0, *ends)), fill)
        return add(kind, data, kernel_shape=window.kernel, strides=window.stride, **attributes)

    if op.pool_type == "max":
        return pooled("MaxPool", x, float(np.finfo(np.float32).min))
    powers = add("Pow", x, op.p_value) if op.pool_type == "lp" else x
    mean = pooled("AveragePool", powers, 0.0, count_include_pad=1)
    counts = divisors(np.empty((1, 1, *size[-2:])), window.in_plane(), op._divisor)
    if len(size) == 3:
        depths = divisors(np.empty((1, 1, size[0], 1)), window.along_depth(), op._divisor)
        counts = counts * depths[..., None]
    factors = math.prod(window.kernel) / counts
    result = mean if (factors == 1).all() else add("Mul", mean, factors)
    if op.pool_type == "lp":
        return add("Mul", add("Sign", result), add("Pow", add("Abs", result), 1 / op.p_value))
    return result


def _without_moments(rule: Rule) -> Rule:
    def checked(add: Builder, op: Any, *rest: Any) -> str:
        if op.output_mean_var:
            raise ValueError("it has output_mean_var")
        return str(rule(add, op, *rest))

    return checked


@translates("BatchNorm", "_contrib_SyncBatchNorm")
@_without_moments
def _batch_norm(add: Builder, op: Any, out: Shape, x: Tensor, gamma: Tensor, *rest: Tensor) -> str:
    scale, axis = np.ones(gamma.shape) if op.fix_gamma else gamma, axis_in(x.shape, op.axis)
    if axis == 1:
        return add("BatchNormalization", x, scale, *rest, epsilon=op.eps)
    sides = (*gamma.shape, *[1] * (len(x.shape) - axis - 1))
    scale_, beta, mean, variance = (add("Reshape", a, add.integers(sides)) for a in (scale, *rest))
    factor = add("Div", scale_, add("Sqrt", add("Add", variance, op.eps)))
    return add("Add", add("Mul", add("Sub", x, mean), factor), beta)


@translates("LayerNorm")
@_without_moments
def _layer_norm(add: Builder, op: Any, out: Shape, x: Tensor, *affine: Tensor) -> str:
    if axis_in(out, op.axis) == len(out) - 1:
        return add("LayerNormalization", x, *affine, epsilon=op.eps)
    result = add("LayerNormalization", add.swapped(x, len(out), op.axis), *affine, epsilon=op.eps)
    return add.swapped(result, len(out), op.axis)


@translates("GroupNorm", "InstanceNorm")
@_without_moments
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
            return add("PRelu", x, add.reshaped(gamma[0], op._spread(gamma[0].shape, out)))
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
