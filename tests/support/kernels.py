"""Seeded random arguments for every kernel that has an override, and how results are compared."""

import inspect
import math

import numpy as np

from workbench.backend.arrays import lay_out
from workbench.backend.formula import sigmoid, softplus, trace
from workbench.backend.reference import (
    attention,
    convolution,
    dense,
    elementwise,
    embedding,
    lrn,
    movement,
    normalization,
    pooling,
    products,
    recurrent,
    sample_norm,
    scores,
    softmax,
    updates,
)
from workbench.backend.reference.fused import IN_PLACE
from workbench.backend.window import Window

MARGIN = 64


class Case:
    """Draws the arguments of one kernel call."""

    def __init__(self, seed):
        self.generator = np.random.default_rng(seed)
        self.blocks = []

    def arguments(self, kernel):
        args = globals()[f"{family(kernel)}_call"](inspect.unwrap(kernel), self)
        is_in_place = (
            kernel in IN_PLACE and args[0].shape == args[1].shape and self.pick(False, True)
        )
        return (args[1], *args[1:]) if is_in_place else args

    def number(self, least, most):
        return int(self.generator.integers(least, most, endpoint=True))

    def pick(self, *choices):
        return choices[self.number(0, len(choices) - 1)]

    def size(self, most):
        return self.number(1, self.pick(min(most, 4), most))

    def pair(self, least, most):
        return self.number(least, most), self.number(least, most)

    def array(self, *shape, contiguous=False):
        """Normal values between margins of NaN, which expose any stray read or write."""
        block = np.full(math.prod(shape) + 2 * MARGIN, np.nan, np.float32)
        self.blocks.append(block)
        flat = block[MARGIN:-MARGIN]
        layout = "rows" if contiguous else self.pick("plan", "rows", "columns")
        order = "F" if layout == "columns" else "C"
        array = lay_out(flat, shape) if layout == "plan" else flat.reshape(shape, order=order)
        array[...] = self.generator.normal(size=shape)
        return array

    def tensor_shape(self):
        return tuple(self.size(14) for _ in range(self.number(1, 4)))

    def whole_numbers(self, least, most, *shape):
        array = self.array(*shape)
        array[...] = self.generator.integers(least, most, shape, endpoint=True)
        return array

    def broadcasting_to(self, shape):
        """An array that may lack leading axes, and have a side of 1 along any other."""
        last = shape[self.pick(0, self.number(0, len(shape) - 1)) :]
        return self.array(*(self.pick(side, side, 1) for side in last))

    def windowed(self, **options):
        window = Window(self.pair(1, 4), self.pair(1, 3), self.pair(0, 2), **options)
        size = tuple(span - 1 + self.size(12) for span in window.span)
        return window, (self.size(7), self.size(40), *size), window.output_size(size)


def dense_call(kernel, case):
    rows, outputs = case.size(150), case.size(300)
    sample = case.pick((case.size(900),), (case.size(9), case.size(9), 5))
    return dense_args(kernel, case, (rows, *sample), outputs)


def dense_args(kernel, case, shape, outputs):
    x, y = case.array(*shape), case.array(shape[0], outputs)
    w, b = case.array(outputs, math.prod(shape[1:])), case.array(outputs)
    return {
        dense.forward: (y, x, w, b if case.pick(False, True) else None),
        dense.data_gradient: (x, y, w),
        dense.weight_gradient: (w, y, x),
        dense.bias_gradient: (b, y),
    }[kernel]


def convolution_call(kernel, case):
    window, (images, channels, *sides), _ = case.windowed(dilate=case.pair(1, 2))
    groups, filters = case.pick(1, 1, 3), case.size(60)
    if case.number(0, 4) == 0:  # depthwise
        groups, channels, filters = channels, 1, 1
    shape = images, groups * channels, *sides
    return convolution_args(kernel, case, shape, groups * filters, groups, window)


def convolution_args(kernel, case, shape, filters, groups, window):
    x, y = case.array(*shape), case.array(shape[0], filters, *window.output_size(shape[2:]))
    w, b = case.array(filters, shape[1] // groups, *window.kernel), case.array(filters)
    return {
        convolution.forward: (y, x, w, b if case.pick(False, True) else None, window),
        convolution.data_gradient: (x, y, w, window),
        convolution.weight_gradient: (w, y, x, window),
        convolution.bias_gradient: (b, y),
    }[kernel]


def pooling_call(kernel, case):
    window, shape, size = case.windowed(round_up=case.pick(False, True))
    x, y, winners = case.array(*shape), case.array(*shape[:2], *size), case.array(*shape[:2], *size)
    x.round(out=x)  # makes ties
    if kernel is pooling.maximum:
        return y, winners, x, window
    if kernel is not pooling.maximum_gradient:
        divide_by = case.pick("one", "real", "padded")
        return *((y, x) if kernel is pooling.total else (x, y)), window, divide_by
    pooling.maximum(y.copy(), winners, x, window)
    return x, y, winners, window


def activation_call(kernel, case):
    shape, kind = case.tensor_shape(), case.pick("relu", "tanh", "sigmoid", "softrelu", "softsign")
    arrays = [case.array(*shape) for _ in range(3 if "gradient" in kernel.__name__ else 2)]
    return *arrays, *[kind] * ("gelu" not in kernel.__name__)


def attention_call(kernel, case):
    batch, heads, queries, keys = case.size(5), case.size(4), case.size(40), case.size(40)
    scores, width = case.array(batch * heads, queries, keys), heads * case.size(40)
    left, right = case.array(batch, queries, width), case.array(batch, keys, width)
    lengths = case.pick(None, case.whole_numbers(0, keys, batch))
    mask = case.pick(None, case.whole_numbers(0, 1, batch, *case.pick((), (queries,)), keys))
    return {
        attention.compare: (scores, left, right),
        attention.mix: case.pick((left, scores, right, False), (right, scores, left, True)),
        attention.softmax: (scores, heads, 0.7, case.pick(False, True), lengths, mask),
        attention.softmax_gradient: (scores, case.array(*scores.shape), 0.7),
    }[kernel]


def dropout_call(kernel, case):
    seed = np.array([case.number(0, 1 << 40)])
    return (
        case.array(*case.tensor_shape()),
        seed,
        case.size(9),
        case.pick(0.3, 0.9),
    )


def elementwise_call(kernel, case):
    if kernel is elementwise.residual:
        rows, outputs = case.size(300), case.size(90)
        out, predictions = case.array(rows, outputs), case.array(rows, outputs).round()
        return out, predictions, case.array(rows * outputs).round(), 0.5, case.pick(False, True)
    shape = case.tensor_shape()
    out, first, second = case.array(*shape), case.array(*shape), case.broadcasting_to(shape)
    if kernel is elementwise.apply:
        return out, case.pick(*SMOOTH), *(first, second)[:: case.pick(1, -1)]
    return out, first, second, *[0.25] * (kernel is elementwise.leak)


def embedding_call(kernel, case):
    shape, (height, width) = case.tensor_shape()[:3], (case.size(300), case.size(70))
    if kernel is embedding.find_rows:
        indices = case.generator.uniform(-3, height + 3, shape)
        dtype = case.pick(np.float32, np.int32, np.int64)
        return np.full(indices.size, -1), indices.astype(dtype), height
    if kernel in (embedding.take, embedding.pick, embedding.pick_gradient):
        return along_an_axis(kernel, case)
    rows = case.generator.integers(0, height, math.prod(shape))
    out, weight = case.array(*shape, width), case.array(height, width)
    return (out, rows, weight) if kernel is embedding.forward else (weight, out, rows)


def along_an_axis(kernel, case):
    data = case.array(*case.tensor_shape())
    axis = case.number(0, data.ndim - 1)
    before, side, after = data.shape[:axis], data.shape[axis], data.shape[axis + 1 :]
    if kernel is embedding.take:
        rows = case.generator.integers(0, side, case.size(20))
        return case.array(*before, len(rows), *after), rows, data, axis
    shapes = (*before, *after) or (1,), (*before, 1, *after)
    picked, index = case.array(*case.pick(*shapes)), case.array(*case.pick(*shapes))
    index *= side  # with fractions, and out of range
    return *((picked, data) if kernel is embedding.pick else (data, picked)), index, axis


# None of these magnifies an error of rounding much, so they can be nested.
SMOOTH = (
    *(np.add, np.subtract, np.maximum, np.minimum),
    lambda x, y: x * np.tanh(y),
    lambda x, y: -x / (2 + abs(y)),
    lambda x, y: np.sqrt(1 + x**2) - sigmoid(y),
    lambda x, y: np.log(1 + softplus(x)) + np.exp(y.clip(-1, 0.5)),
    lambda x, y: np.log1p(abs(x)) * np.expm1(-abs(y)),
)
# These jump, and so only get the arrays themselves.
ABRUPT = (
    lambda x, y: np.where(x < y, np.floor(x), np.sign(y)),
    lambda x, y: (x >= y) * x + (np.ceil(x) == np.ceil(y)) - (np.floor(y) != 0),
)


def formulas_call(kernel, case):
    shape = case.pick(case.tensor_shape(), (case.size(90), case.size(900)), (2, 3, 1, 4, 5))
    inputs = [case.array(*shape), *(case.broadcasting_to(shape) for _ in range(case.size(3)))]
    axis = case.pick(None, case.number(1, len(shape)) - len(shape) - 1)
    outputs = [case.pick(case.array(*shape), inputs[0]), case.array(*shape)][: case.size(2)]
    reduced = None if axis is None else case.array(*inputs[0].sum(axis, keepdims=True).shape)

    def code(outputs, reduced, *inputs):
        values = [*inputs, case.pick(*ABRUPT)(inputs[0], inputs[-1])]
        for _ in range(case.size(5)):
            values.append(case.pick(*SMOOTH)(values[-1], case.pick(*values)))
            if axis is not None:
                reduced[...] = case.pick(values[-1].mean, values[-1].max)(axis, keepdims=True)
                values.append(values[-1] - reduced)
        for out, value in zip(outputs, values[::-1], strict=False):
            out[...] = value

    *how, arrays = trace(code, outputs, reduced, *inputs)
    return *how, *arrays


def lrn_call(kernel, case):
    shape = case.size(5), case.size(70), case.size(12), case.size(12)
    constant, weight = (case.pick(1e-3, 0.7, 2, 500) for _ in range(2))
    rule = lrn.Rule(case.size(4) - 1, constant, weight, case.pick(0.3, 0.75))
    return *(case.array(*shape) for _ in range(2 if kernel is lrn.forward else 3)), rule


def normalization_call(kernel, case):
    sides = case.pick((), (case.size(12), case.size(12)))
    shape = case.size(40 if sides else 3000), case.size(40), *sides
    x, y, d_x = (case.array(*shape) for _ in range(3))
    x += 5  # a mean that is large beside the deviation
    mean, variance, gamma, beta, d_gamma, d_beta = (case.array(shape[1]) for _ in range(6))
    known = x, mean, np.add(abs(variance), 0.1, out=variance)
    return {
        normalization.moments: (mean, variance, x, 1),
        normalization.track: (mean, variance, 0.9),
        normalization.forward: (y, *known, gamma, beta, 1e-3, 1),
        normalization.parameter_gradients: (d_gamma, d_beta, y, *known, 1e-3, 1),
        normalization.data_gradient: (d_x, y, *known, gamma, d_gamma, d_beta, 0.1, 1e-3, 1),
    }[kernel]


def products_call(kernel, case):
    stack = [case.size(5) for _ in range(case.number(0, 2))]
    rows, depth, columns = case.size(70), case.size(case.pick(70, 1500)), case.size(70)
    if kernel is products.matmul:
        pairs = (rows, columns), (rows, depth), (depth, columns)
        return tuple(case.array(*stack, *pair) for pair in pairs)
    flips = case.pick(False, True), case.pick(False, True)
    left = case.array(*stack, *(rows, depth)[:: -1 if flips[0] else 1])
    right = case.array(*stack, *(depth, columns)[:: -1 if flips[1] else 1])
    sides = math.prod(stack), rows, depth, columns
    return case.array(*stack, rows, columns), left, right, sides, flips


def recurrent_call(kernel, case):
    mode, count = case.pick(("rnn_tanh", 1), ("rnn_relu", 1), ("lstm", 4), ("gru", 3))
    sweep = recurrent.Sweep(mode, case.number(0, 1), case.pick(False, True), case.number(0, 1))
    steps, batch, size = case.size(6), case.size(40), case.size(case.pick(40, 300))

    def through_time(width):
        sides = (batch, steps) if sweep.time_axis else (steps, batch)
        return case.array(*sides, width * size, contiguous=True)

    out, gates, before, memory = map(through_time, (case.size(2), count, 1, 1))
    weight, lengths = case.array(count * size, size), case.whole_numbers(0, steps + 1, batch)
    weight /= math.sqrt(size)
    states = [case.array(2, batch, size, contiguous=True) for _ in range(1 + (mode == "lstm"))]
    rest = case.pick(None, lengths), sweep, *states
    if kernel is recurrent.forward:
        return out, gates, before, memory, weight, case.array(count * size), *rest
    np.tanh(gates, out=gates)
    d_gates = through_time(count)
    d_recurrent = through_time(count) if mode == "gru" else d_gates
    return d_gates, d_recurrent, out, gates, before, memory, weight, *rest


def reductions_call(kernel, case):
    source = case.array(*case.pick(case.tensor_shape(), (case.size(900), case.size(300))))
    axes = tuple(axis for axis in range(source.ndim) if case.pick(False, True))
    shape = source.sum(axes, keepdims=case.pick(False, True)).shape or (1,)
    return case.array(*shape), source, axes, case.pick(1, 7)


def sample_norm_call(kernel, case):
    outer, channels, *sides = case.size(9), 7 + case.size(30), 2 + case.size(9), 2 + case.size(9)
    axis, inner = case.number(1, 2), math.prod(sides)
    shape = outer, channels, *case.pick(sides, [inner])
    if axis == 1 and case.pick(False, True):
        shape, inner = shape[:2], 1
    normalized = case.array(outer, channels, inner)
    inverse_std = case.array(*normalized.sum(axis, keepdims=True).shape)
    x, y, gamma, beta = (case.array(*s) for s in (shape, shape, [channels], [channels]))
    return {
        sample_norm.forward: (y, normalized, inverse_std, x, gamma, beta, 1e-3, axis),
        sample_norm.data_gradient: (x, y, normalized, inverse_std, gamma, axis),
        sample_norm.gamma_gradient: (gamma, y, normalized),
        sample_norm.beta_gradient: (beta, y, normalized),
    }[kernel]


def scores_call(kernel, case):
    steps, batch, width = case.size(9), case.size(300), case.size(30)
    outputs, rows = case.array(steps * batch, width), case.generator.integers(0, 50, steps * batch)
    if kernel is scores.of_targets:
        return case.array(steps, 2), outputs, rows, case.array(50, width, contiguous=True)
    outputs[...] = case.generator.integers(0, 5, outputs.shape) / 4  # with ties and zeros
    labels = case.generator.integers(0, max(2, width), 50).astype(np.float32)
    return case.array(steps, 3), outputs, rows, labels, case.pick(None, abs(case.array(50)))


def softmax_call(kernel, case):
    rows, classes = case.size(400), case.size(case.pick(120, 700))
    shape = case.pick((rows, classes), case.tensor_shape())
    out, data, axis = case.array(*shape), case.array(*shape), case.number(0, len(shape) - 1)
    if kernel is softmax.forward:
        data *= case.pick(1, 50)
        return out, data, axis
    others = (*shape[:axis], *shape[axis + 1 :]) or (1,)
    labels = case.generator.integers(-1, shape[axis], others).astype(np.float32)
    return out, data, labels, axis, 0.5, case.pick(0.0, 0.1)


def updates_call(kernel, case):
    size = case.size(40_000)
    weight, grad, first, second = (case.array(size) for _ in range(4))
    if kernel is updates.clip_by_norm:
        return grad, case.pick(0.3, 1e4), 0.5
    shared = [0.1, 0.01, 0.5, case.pick(0.3, math.inf)]
    own, *state = {
        updates.sgd: ([0.9], first),
        updates.nag: ([0.9], first),
        updates.adam: ([0.1, 0.001, 1e-8, 0.99], first, abs(second)),
        updates.rmsprop: ([0.1, 0.9, 1e-8, 1.5], abs(first)),
        updates.adagrad: ([1e-7], abs(first)),
        updates.adadelta: ([0.1, 1e-5], abs(first), abs(second)),
        updates.asgd: ([0.01, 0.3], first),
        updates.rprop: ([0.5, 1.2, 0.2, 1.5], abs(first).round(), np.sign(second.round())),
    }[kernel]
    return weight, grad, np.float32([*shared, *own]), *state


def movement_call(kernel, case):
    shape, cursor = case.tensor_shape(), np.array([case.size(3) - 1])
    row, table = case.array(*shape, contiguous=True), case.array(3, *shape, contiguous=True)
    source = table if case.pick(False, True) else (abs(table) * 50).astype(np.uint8)
    indices = case.generator.integers(0, 3, case.size(9))
    other = case.pick(shape, (math.prod(shape),))
    axis = case.number(0, len(shape) - 1)
    whole = case.array(*shape[:axis], shape[axis] + 3, *shape[axis + 1 :])
    part = case.array(*case.pick(shape, (*shape[:axis], *shape[axis + 1 :]) or shape))
    ids = case.generator.integers(-(1 << 62), 1 << 62, table.shape)
    numbers = case.pick(source[0], ids[0], ids[0].astype(np.int32))
    order, step = case.generator.permutation(len(shape)).tolist(), case.pick(1, 2, -1)

    def view(array):
        return array[..., ::step].transpose(order)

    return {
        movement.convert: (case.array(*shape), numbers),
        movement.read_view: (case.array(*view(whole).shape), whole, view),
        movement.write_view: (whole, case.array(*view(whole).shape), view),
        movement.take: (np.zeros((len(indices), *other), np.int64), ids, indices),
        movement.place: (whole, part, axis, 2),
        movement.extract: (part, whole, axis, 2),
        movement.copy: (case.array(*other), case.array(*shape))[:: case.pick(1, -1)],
        movement.add_to: (case.array(*shape), case.array(*shape)),
        movement.fill: (case.array(*shape), 2.5),
        movement.gather: (case.array(len(indices), *shape), source, indices, 1 / 255),
        movement.gather_centred: (
            *(case.array(len(indices), *shape), source, indices),
            *np.random.default_rng(0).normal(size=(2, *source.shape[1:])).astype(np.float32),
        ),
        movement.read_row: (row, table, cursor),
        movement.write_row: (table, row, cursor),
        movement.advance: (cursor,),
    }[kernel]


def widened(value):
    if not isinstance(value, np.ndarray):
        return value
    return np.array(value, np.float64 if value.dtype == np.float32 else value.dtype)


def family(kernel):
    return kernel.__module__.rpartition(".")[2]


def name_of(kernel):
    return f"{family(kernel)}.{kernel.__name__}"


def expected_of(kernel, args):
    """The arguments after the reference has run on copies of them, in float64."""
    by_identity = {id(arg): widened(arg) for arg in args}
    kernel(*(copies := [by_identity[id(arg)] for arg in args]))
    return copies


def assert_as_expected(args, expected, case):
    for actual, wanted in zip(args, expected, strict=True):
        if isinstance(actual, np.ndarray) and actual.dtype.kind in "iu":
            np.testing.assert_array_equal(actual, wanted)
        elif isinstance(actual, np.ndarray):
            wanted = np.maximum(wanted, np.finfo(np.float32).min)  # a window wholly in the padding
            scale = abs(wanted[abs(wanted) < 1e38]).max(initial=1)
            np.testing.assert_allclose(
                actual, wanted, rtol=1e-5, atol=1e-5 * scale, equal_nan=False
            )
    for block in case.blocks:
        assert np.isnan(block[:MARGIN]).all()
        assert np.isnan(block[-MARGIN:]).all()
