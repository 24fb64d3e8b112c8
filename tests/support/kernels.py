"""Seeded random arguments for every kernel that has an override, and how results are compared."""

import inspect
import math

import numpy as np

from workbench.backend.arrays import lay_out
from workbench.backend.reference import (
    convolution,
    dense,
    elementwise,
    embedding,
    lrn,
    movement,
    normalization,
    pooling,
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
    shape, kind = case.tensor_shape(), case.pick("relu", "tanh", "sigmoid")
    arrays = [case.array(*shape) for _ in range(3 if "gradient" in kernel.__name__ else 2)]
    return *arrays, *[kind] * ("gelu" not in kernel.__name__)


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
    return *(case.array(*shape) for _ in range(3)), *[0.25] * (kernel is elementwise.leak)


def embedding_call(kernel, case):
    shape, (height, width) = case.tensor_shape()[:3], (case.size(300), case.size(70))
    if kernel is embedding.find_rows:
        indices = case.generator.uniform(-3, height + 3, shape)
        dtype = case.pick(np.float32, np.int32, np.int64)
        return np.full(indices.size, -1), indices.astype(dtype), height
    rows = case.generator.integers(0, height, math.prod(shape))
    out, weight = case.array(*shape, width), case.array(height, width)
    return (out, rows, weight) if kernel is embedding.forward else (weight, out, rows)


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
    out, data = case.array(rows, classes), case.array(rows, classes)
    if kernel is softmax.forward:
        data *= case.pick(1, 50)
        return out, data, 1
    labels = case.generator.integers(-1, classes, rows).astype(np.float32)
    return out, data, labels, 1, 0.5, case.pick(0.0, 0.1)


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
    return {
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
    copies = list(map(widened, args))
    kernel(*copies)
    return copies


def assert_as_expected(args, expected, case):
    for place, (actual, wanted) in enumerate(zip(args, expected, strict=True)):
        if isinstance(actual, np.ndarray) and actual.dtype.kind in "iu":
            np.testing.assert_array_equal(actual, wanted)
        elif isinstance(actual, np.ndarray) and (place == 0 or actual is not args[0]):
            wanted = np.maximum(wanted, np.finfo(np.float32).min)  # a window wholly in the padding
            scale = abs(wanted[abs(wanted) < 1e38]).max(initial=1)
            np.testing.assert_allclose(
                actual, wanted, rtol=1e-5, atol=1e-5 * scale, equal_nan=False
            )
    for block in case.blocks:
        assert np.isnan(block[:MARGIN]).all()
        assert np.isnan(block[-MARGIN:]).all()
