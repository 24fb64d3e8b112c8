"""Graphs in float32, whose elementwise calls fuse, against one operator at a time in float64."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import workbench as wb
from support.gradients import bind
from workbench.backend.reference import activation, elementwise, formulas, movement
from workbench.graph.calls import Buffer, Call
from workbench.graph.fusion import fused
from workbench.graph.lifetimes import lifetimes

SHAPE = 3, 4, 6, 5
SHAPES = {"x": SHAPE, "y": SHAPE, "row": (5,), "gain": (4, 1, 1)}
LAYERS = [
    lambda F, a, b, p: F.tanh(a),
    lambda F, a, b, p: F.identity(a),
    lambda F, a, b, p: a + b,
    lambda F, a, b, p: a * a / (1 + F.square(b)),
    lambda F, a, b, p: 1 - a * F.sigmoid(b),
    lambda F, a, b, p: F.broadcast_mul(a, F.exp(p["gain"])),
    lambda F, a, b, p: F.broadcast_sub(p["row"], a),
    lambda F, a, b, p: F.broadcast_sub(a, F.mean(b, axis=1, keepdims=True)),
    lambda F, a, b, p: F.softmax(a, axis=2),
    lambda F, a, b, p: F.where(p["y"] > 0, a, b),
    lambda F, a, b, p: F.relu(p["x"]) * F.BlockGrad(a) + b,
    lambda F, a, b, p: F.transpose(F.transpose(a) * 2),
]
BACK = st.sampled_from([0, 0, 0, 1, 2, 3])


def outputs_of(F, layers, inputs):
    values = [inputs["y"], F.broadcast_add(inputs["x"], inputs["row"] * inputs["gain"])]
    for number, *backs in layers:
        values.append(LAYERS[number](F, *(values[-1 - n % len(values)] for n in backs), inputs))
    return values[-1] + values[0], values[len(values) // 2] + values[1]


def assert_close(actual, expected):
    scale = abs(np.asarray(expected)).max(initial=1)
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-5 * scale)


def assert_fuses_faithfully(layers, grad_req):
    generator = np.random.default_rng(0)
    values = {name: generator.normal(size=shape) / 2 for name, shape in SHAPES.items()}
    seeds = generator.normal(size=(2, *SHAPE))
    exact = {name: wb.nd.array(array, dtype="float64") for name, array in values.items()}
    for array in exact.values():
        array.attach_grad(grad_req)
    with wb.autograd.record():
        expected = outputs_of(wb.nd, layers, exact)

    symbol = wb.sym.Group(outputs_of(wb.sym, layers, {name: wb.sym.var(name) for name in SHAPES}))
    executor = bind(symbol, values, np.float32, grad_req)
    outputs = executor.forward(is_train=True)
    for arriving in (seeds, seeds[::-1]):  # the first must leave what the forward pass stored
        wb.autograd.backward(expected, [wb.nd.array(a, dtype="float64") for a in arriving], True)
        executor.backward([wb.nd.array(a) for a in arriving])
        for name, array in exact.items():
            assert_close(executor.grad_dict[name], array.grad)
            np.testing.assert_array_equal(executor.arg_dict[name], np.float32(values[name]))
        assert_close(np.array(outputs), np.array(expected))


@settings(max_examples=10)
@given(
    st.lists(st.tuples(st.integers(0, len(LAYERS) - 1), BACK, BACK), min_size=4, max_size=12),
    st.sampled_from(["write", "add"]),
)
def test_any_graph(layers, grad_req):
    assert_fuses_faithfully(layers, grad_req)


@pytest.mark.long
def test_a_chain_that_is_too_long_for_one_formula():
    assert_fuses_faithfully([(0, 0, 0), (4, 0, 1)] * 20, "write")


@pytest.mark.parametrize("number", [1e8, -1e8])
def test_fusing_keeps_the_rounding_between_operators(number):
    x, y = wb.sym.var("x"), wb.sym.var("y")
    values = {"x": np.float32([1 + 2**-12]), "y": np.float32([1 + 2**-11])}
    for symbol in (x * x - y, x + number - number + 0 * y):
        assert bind(symbol, values, np.float32).forward()[0].asscalar() == 0


def test_a_chain_is_one_call_that_stores_only_what_is_used_later():
    x, a, b, c, outside = *(Buffer(SHAPE) for _ in range(4)), np.empty(SHAPE, np.float32)
    calls = [
        Call(activation.forward, (a, x, "tanh"), 0),
        Call(elementwise.multiply, (b, a, a), 0),
        Call(elementwise.add, (c, b, x), 0),
        Call(elementwise.multiply, (outside, a, c), 1),
    ]
    first, _ = fused(calls)
    assert formulas.results_among(first.args) == (a, c)
    assert list(first.buffers()) == [a, c, x]


def test_a_formula_overwrites_an_input_that_nothing_needs_later():
    x, y, outside = Buffer(SHAPE), Buffer(SHAPE), np.empty((2, 180), np.float32)
    calls = [
        Call(movement.copy, (x, outside), 0),
        Call(activation.gelu, (y, x), 0),
        Call(movement.copy, (outside, y), 0),
    ]
    assert [born for _, born, _ in lifetimes(fused(calls))] == [[x], [], []]
