"""Each tuned kernel against its reference twin in float64, on random shapes and layouts."""

import inspect
import math
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb
from workbench.backend.arrays import lay_out
from workbench.backend.cpu.native.team import Replay
from workbench.backend.cpu.program import OVERRIDES, CpuProgram
from workbench.backend.cpu.tiling import Tiling, best_tiling
from workbench.backend.devices import new_pool
from workbench.backend.reference import (
    activation,
    convolution,
    dense,
    elementwise,
    lrn,
    movement,
    normalization,
    pooling,
    softmax,
    updates,
)
from workbench.backend.reference.fused import IN_PLACE
from workbench.backend.window import Window

MARGIN = 64
PASSES = {
    name: [k for k in OVERRIDES if k.__module__.endswith(name) and "bias" not in k.__name__]
    for name in ("convolution", "dense")
}


class Case:
    """Draws the arguments of one kernel call."""

    def __init__(self, draw):
        self.draw = draw
        self.generator = np.random.default_rng(draw(st.integers(0, 999)))
        self.blocks = []

    def size(self, most):
        self.draw(st.integers(0, 1 << 30))  # hypothesis favours small sizes; the generator does not
        small = self.draw(st.booleans())
        return int(self.generator.integers(1, min(most, 4) if small else most, endpoint=True))

    def pair(self, least, most):
        return self.draw(st.tuples(st.integers(least, most), st.integers(least, most)))

    def array(self, *shape, contiguous=False):
        """Normal values between margins of NaN, which expose any stray read or write."""
        block = np.full(math.prod(shape) + 2 * MARGIN, np.nan, np.float32)
        self.blocks.append(block)
        flat = block[MARGIN:-MARGIN]
        layout = "rows" if contiguous else self.draw(st.sampled_from(["plan", "rows", "columns"]))
        order = "F" if layout == "columns" else "C"
        array = lay_out(flat, shape) if layout == "plan" else flat.reshape(shape, order=order)
        array[...] = self.generator.normal(size=shape)
        return array

    def tensor_shape(self):
        return tuple(self.size(14) for _ in range(self.draw(st.integers(1, 4))))

    def windowed(self, **options):
        window = Window(self.pair(1, 4), self.pair(1, 3), self.pair(0, 2), **options)
        size = tuple(span - 1 + self.size(12) for span in window.span)
        return window, (self.size(7), self.size(40), *size), window.output_size(size)


def dense_call(kernel, case):
    rows, outputs = case.size(150), case.size(300)
    sample = case.draw(st.sampled_from([(case.size(900),), (case.size(9), case.size(9), 5)]))
    return dense_args(kernel, case, (rows, *sample), outputs)


def dense_args(kernel, case, shape, outputs):
    x, y = case.array(*shape), case.array(shape[0], outputs)
    w, b = case.array(outputs, math.prod(shape[1:])), case.array(outputs)
    return {
        dense.forward: (y, x, w, b if case.draw(st.booleans()) else None),
        dense.data_gradient: (x, y, w),
        dense.weight_gradient: (w, y, x),
        dense.bias_gradient: (b, y),
    }[kernel]


def convolution_call(kernel, case):
    window, (images, channels, *sides), _ = case.windowed(dilate=case.pair(1, 2))
    groups, filters = case.draw(st.sampled_from([1, 1, 3])), case.size(60)
    if case.draw(st.integers(0, 4)) == 0:  # depthwise
        groups, channels, filters = channels, 1, 1
    shape = images, groups * channels, *sides
    return convolution_args(kernel, case, shape, groups * filters, groups, window)


def convolution_args(kernel, case, shape, filters, groups, window):
    x, y = case.array(*shape), case.array(shape[0], filters, *window.output_size(shape[2:]))
    w, b = case.array(filters, shape[1] // groups, *window.kernel), case.array(filters)
    return {
        convolution.forward: (y, x, w, b if case.draw(st.booleans()) else None, window),
        convolution.data_gradient: (x, y, w, window),
        convolution.weight_gradient: (w, y, x, window),
        convolution.bias_gradient: (b, y),
    }[kernel]


def pooling_call(kernel, case):
    window, shape, size = case.windowed(round_up=case.draw(st.booleans()))
    x, y, winners = case.array(*shape), case.array(*shape[:2], *size), case.array(*shape[:2], *size)
    x.round(out=x)  # makes ties
    if kernel is pooling.maximum:
        return y, winners, x, window
    if kernel is not pooling.maximum_gradient:
        divide_by = case.draw(st.sampled_from(["one", "real", "padded"]))
        return *((y, x) if kernel is pooling.total else (x, y)), window, divide_by
    pooling.maximum(y.copy(), winners, x, window)
    return x, y, winners, window


def activation_call(kernel, case):
    shape, kind = case.tensor_shape(), case.draw(st.sampled_from(["relu", "tanh", "sigmoid"]))
    return *(case.array(*shape) for _ in range(2 if kernel is activation.forward else 3)), kind


def dropout_call(kernel, case):
    seed = np.array([case.draw(st.integers(0, 1 << 40))])
    return (
        case.array(*case.tensor_shape()),
        seed,
        case.size(9),
        case.draw(st.sampled_from([0.3, 0.9])),
    )


def elementwise_call(kernel, case):
    if kernel is elementwise.residual:
        rows, outputs = case.size(300), case.size(90)
        out, predictions = case.array(rows, outputs), case.array(rows, outputs).round()
        return out, predictions, case.array(rows * outputs).round(), 0.5, case.draw(st.booleans())
    shape = case.tensor_shape()
    return *(case.array(*shape) for _ in range(3)), *[0.25] * (kernel is elementwise.leak)


def lrn_call(kernel, case):
    shape = case.size(5), case.size(70), case.size(12), case.size(12)
    constant, weight = (case.draw(st.sampled_from([1e-3, 0.7, 2, 500])) for _ in range(2))
    rule = lrn.Rule(case.size(4) - 1, constant, weight, case.draw(st.sampled_from([0.3, 0.75])))
    return *(case.array(*shape) for _ in range(2 if kernel is lrn.forward else 3)), rule


def normalization_call(kernel, case):
    sides = case.draw(st.sampled_from([(), (case.size(12), case.size(12))]))
    shape = case.size(40 if sides else 3000), case.size(40), *sides
    x, y, d_x = (case.array(*shape) for _ in range(3))
    x += 5  # a mean that is large beside the spread
    mean, variance, gamma, beta, d_gamma, d_beta = (case.array(shape[1]) for _ in range(6))
    known = x, mean, np.add(abs(variance), 0.1, out=variance)
    return {
        normalization.moments: (mean, variance, x, 1),
        normalization.track: (mean, variance, 0.9),
        normalization.forward: (y, *known, gamma, beta, 1e-3, 1),
        normalization.parameter_gradients: (d_gamma, d_beta, y, *known, 1e-3, 1),
        normalization.data_gradient: (d_x, y, *known, gamma, d_gamma, d_beta, 0.1, 1e-3, 1),
    }[kernel]


def softmax_call(kernel, case):
    rows, classes = case.size(400), case.size(120)
    out, scores = case.array(rows, classes), case.array(rows, classes)
    if kernel is softmax.forward:
        scores *= case.draw(st.sampled_from([1, 50]))
        return out, scores, 1
    labels = case.generator.integers(-1, classes, rows).astype(np.float32)
    return out, scores, labels, 1, 0.5, case.draw(st.sampled_from([0.0, 0.1]))


def updates_call(kernel, case):
    size = case.size(40_000)
    weight, grad, first, second = (case.array(size) for _ in range(4))
    shared = [0.1, 0.01, 0.5, case.draw(st.sampled_from([0.3, math.inf]))]
    own, *state = {
        updates.sgd: ([0.9], first),
        updates.nag: ([0.9], first),
        updates.adam: ([0.1, 0.001, 1e-8, 0.99], first, abs(second)),
        updates.rmsprop: ([0.1, 0.9, 1e-8, 1.5], abs(first)),
        updates.adagrad: ([1e-7], abs(first)),
        updates.adadelta: ([0.1, 1e-5], abs(first), abs(second)),
    }[kernel]
    return weight, grad, np.float32([*shared, *own]), *state


def movement_call(kernel, case):
    shape, cursor = case.tensor_shape(), np.array([case.size(3) - 1])
    row, table = case.array(*shape, contiguous=True), case.array(3, *shape, contiguous=True)
    source = table if case.draw(st.booleans()) else (abs(table) * 50).astype(np.uint8)
    indices = case.generator.integers(0, 3, case.size(9))
    other = case.draw(st.sampled_from([shape, (math.prod(shape),)]))
    axis = case.draw(st.integers(0, len(shape) - 1))
    whole = case.array(*shape[:axis], shape[axis] + 3, *shape[axis + 1 :])
    return {
        movement.place: (whole, case.array(*shape), axis, 2),
        movement.extract: (case.array(*shape), whole, axis, 2),
        movement.copy: (case.array(*other), case.array(*shape))[
            :: case.draw(st.sampled_from([1, -1]))
        ],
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


@pytest.mark.parametrize("kernel", OVERRIDES, ids=name_of)
@given(st.data(), st.sampled_from([1, 2, 3, 8]))
def test_tuned_kernel_matches_reference(kernel, data, threads):
    case = Case(data.draw)
    args = globals()[f"{family(kernel)}_call"](inspect.unwrap(kernel), case)
    if kernel in IN_PLACE and args[0].shape == args[1].shape and data.draw(st.booleans()):
        args = args[1], *args[1:]
    assert_matches_reference(kernel, args, threads, case)


@pytest.mark.parametrize("kernel", PASSES["convolution"], ids=name_of)
@settings(max_examples=12)
@given(st.data(), st.sampled_from([1, 2, 5]), st.sampled_from([(3, 4), (3, 6), (5, 6), (2, 6)]))
def test_winograd_matches_reference(kernel, data, threads, form):
    case, (taps, side) = Case(data.draw), form
    window, groups = (
        Window((taps, taps), pad=case.pair(0, 3)),
        case.draw(st.sampled_from([1, 1, 2])),
    )
    channels, filters = (case.draw(st.sampled_from([3, 35, 16, 147])) for _ in range(2))
    shape = case.size(5), groups * channels, taps - 1 + case.size(30), taps - 1 + case.size(30)
    args = convolution_args(inspect.unwrap(kernel), case, shape, groups * filters, groups, window)
    with mock.patch("workbench.backend.cpu.convolution.best_tiling") as choice:
        choice.side_effect = lambda out, channels, window: Tiling(side, window, out)
        assert_matches_reference(kernel, args, threads, case)
    assert choice.called


@pytest.mark.parametrize(
    ("out", "channels", "window", "side"),
    [
        ((16, 64, 56, 56), 64, Window((3, 3), pad=(1, 1)), 6),
        ((16, 256, 27, 27), 96, Window((5, 5)), 6),
        ((64, 256, 2, 2), 256, Window((3, 3), pad=(1, 1)), 4),
        ((16, 64, 56, 56), 1, Window((3, 3)), None),  # transforms would cost more than they save
        ((1, 512, 4, 4), 512, Window((3, 3)), None),
        ((16, 64, 56, 56), 64, Window((3, 3), stride=(2, 2)), None),
        ((16, 64, 56, 56), 64, Window((3, 3), dilate=(2, 2)), None),
        ((16, 4096, 56, 56), 4096, Window((3, 3)), None),  # too wide for the workspace
    ],
)
def test_winograd_is_chosen_where_it_applies_and_pays(out, channels, window, side):
    assert getattr(best_tiling(out, channels, window), "side", None) == side


@pytest.mark.parametrize("kernel", PASSES["dense"], ids=name_of)
@pytest.mark.parametrize(
    ("rows", "inputs", "outputs"),
    [(5, 2500, 1100), (1300, 600, 333), (40, 9000, 50), (9000, 70, 20)],
)
@settings(max_examples=3)
@given(st.data(), st.sampled_from([1, 2, 6]))
def test_products_of_many_blocks_match_reference(kernel, rows, inputs, outputs, data, threads):
    case = Case(data.draw)
    args = dense_args(inspect.unwrap(kernel), case, (rows, inputs), outputs)
    assert_matches_reference(kernel, args, threads, case)


def assert_matches_reference(kernel, args, threads, case):
    expected = list(map(widened, args))
    kernel(*expected)

    program = CpuProgram(threads, new_pool(wb.cpu()))
    program.add(kernel, *args)
    program.run()

    assert [type(call) for call in program._calls] == [Replay]
    for place, (actual, wanted) in enumerate(zip(args, expected, strict=True)):
        if isinstance(actual, np.ndarray) and (place == 0 or actual is not args[0]):
            wanted = np.maximum(wanted, np.finfo(np.float32).min)  # a window wholly in the padding
            scale = abs(wanted[abs(wanted) < 1e38]).max(initial=1)
            np.testing.assert_allclose(
                actual, wanted, rtol=1e-5, atol=1e-5 * scale, equal_nan=False
            )
    for block in case.blocks:
        assert np.isnan(block[:MARGIN]).all()
        assert np.isnan(block[-MARGIN:]).all()


@pytest.mark.parametrize("kind", ["relu", "tanh", "sigmoid"])
def test_activations_are_accurate_everywhere_and_keep_nan(kind):
    sizes = np.geomspace(1e-20, 1e30, 5000)
    x = np.float32([*sizes, *-sizes, 0, np.inf, -np.inf, np.nan])
    actual, expected = np.empty_like(x), np.empty(len(x))
    with np.errstate(invalid="ignore"):
        activation.forward(expected, x.astype(np.float64), kind)
    program = CpuProgram(1, new_pool(wb.cpu()))
    program.add(activation.forward, actual, x, kind)
    program.run()
    np.testing.assert_allclose(actual, expected, rtol=1e-6, atol=1e-37)


def test_replay_leaves_the_callers_denormals_alone():
    program, out = CpuProgram(2, new_pool(wb.cpu())), np.ones(100_000, np.float32)
    program.add(movement.fill, out, 0.0)
    program.run()
    assert not out.any()
    assert np.float32(1e-38) / np.float32(100) > 0
