"""Fusion and buffer reuse must change what a plan costs, and nothing else."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.backend.cpu.native.team import Replay
from workbench.backend.reference import activation, convolution, movement
from workbench.backend.window import Window
from workbench.graph.calls import Buffer, Call
from workbench.graph.fusion import fused
from workbench.graph.lifetimes import lifetimes

SHAPE = 3, 4, 6, 5
SAME = {"kernel": (3, 3), "pad": (1, 1)}
LAYERS = {
    "relu": lambda F, a, b, p: F.relu(a),
    "tanh": lambda F, a, b, p: F.tanh(a),
    "leaky": lambda F, a, b, p: F.LeakyReLU(a),
    "copy": lambda F, a, b, p: F.identity(a),
    "add": lambda F, a, b, p: a + b,
    "multiply": lambda F, a, b, p: a * F.sigmoid(b),
    "convolve": lambda F, a, b, p: F.Convolution(a, p["w"], p["b"], num_filter=4, **SAME),
    "max": lambda F, a, b, p: F.Pooling(a, **SAME),
    "average": lambda F, a, b, p: F.Pooling(a, pool_type="avg", **SAME),
}


def outputs_of(F, layers, inputs):
    values = [inputs["x"] + 0 * (F.sum(inputs["w"]) + F.sum(inputs["b"]))]
    for name, *backs in layers:
        values.append(LAYERS[name](F, *(values[-1 - back % len(values)] for back in backs), inputs))
    return values[-1] + values[len(values) // 2]


BACK = st.sampled_from([0, 0, 0, 1, 2, 3])


@given(st.lists(st.tuples(st.sampled_from(list(LAYERS)), BACK, BACK), min_size=3, max_size=14))
def test_any_plan_gives_what_one_operator_at_a_time_does(layers):
    generator, shapes = np.random.default_rng(0), {"x": SHAPE, "w": (4, 4, 3, 3), "b": (4,)}
    values = {name: generator.normal(size=shape) / 3 for name, shape in shapes.items()}
    seed = generator.normal(size=SHAPE)
    exact = {name: wb.nd.array(array, dtype="float64") for name, array in values.items()}
    for array in exact.values():
        array.attach_grad()
    with wb.autograd.record():
        expected = outputs_of(wb.nd, layers, exact)
    expected.backward(wb.nd.array(seed, dtype="float64"))

    symbol = outputs_of(wb.sym, layers, {name: wb.sym.var(name) for name in shapes})
    arrays = {name: wb.nd.array(array, dtype="float64") for name, array in values.items()}
    gradients = {name: wb.nd.zeros(shape, dtype="float64") for name, shape in shapes.items()}
    executor = symbol.bind(wb.cpu(), arrays, gradients)
    np.testing.assert_allclose(executor.forward(is_train=True)[0], expected, atol=1e-10)
    for _ in range(2):  # the first must leave what the forward pass stored
        executor.backward(wb.nd.array(seed, dtype="float64"))
        for name, gradient in gradients.items():
            np.testing.assert_allclose(gradient, exact[name].grad, atol=1e-9)


def test_a_result_that_only_relu_reads_is_never_stored():
    x, w, between, y = (Buffer(SHAPE) for _ in range(4))
    calls = [
        Call(convolution.forward, (between, x, w, None, Window((1, 1))), 0),
        Call(activation.forward, (y, between, "relu"), 0),
    ]
    assert [list(call.buffers()) for call in fused(calls)] == [[y, x, w]]
    calls += [Call(movement.copy, (x, between), 1), Call(movement.copy, (w, y), 1)]
    assert [list(call.buffers()) for call in fused(calls)] == [
        [between, x, w],
        [y, between],
        [x, between],
        [w, y],
    ]


def test_a_chain_of_elementwise_calls_needs_one_buffer_and_no_copy():
    a, b, c, d = (Buffer(SHAPE) for _ in range(4))
    schedule = lifetimes([
        Call(movement.fill, (a, 1.0), 0),
        Call(activation.forward, (b, a, "tanh"), 0),
        Call(movement.copy, (c, b), 0),
        Call(activation.forward, (d, c, "tanh"), 0),
    ])  # fmt: skip
    assert [(born, dying) for _, born, dying in schedule] == [([a], []), ([], []), ([], [a])]


def test_a_result_does_not_overwrite_an_input_of_another_dtype():
    ids, floats = Buffer(SHAPE, np.dtype(np.int32)), Buffer(SHAPE)
    schedule = lifetimes([Call(movement.fill, (ids, 1), 0), Call(movement.copy, (floats, ids), 0)])
    assert [born for _, born, _ in schedule] == [[ids], [floats]]


@pytest.mark.long_after(3)
@pytest.mark.parametrize(
    ("network", "side", "optimizer"),
    [
        ("mlp", 8, "nag"),
        ("lenet", 28, "rmsprop"),
        ("convnet", 8, "adagrad"),
        ("resnet18", 32, "adadelta"),
        ("alexnet", 67, "sgd"),
        ("inception-bn", 224, "adam"),
    ],
)
def test_a_training_step_never_returns_to_python(network, side, optimizer):
    x = np.zeros((2, 3, side, side), np.uint8)
    run = wb.Run(network, wb.datasets.load((x, np.arange(2)), val=0), optimizer=optimizer)
    steps = run._controller.learner.compiled_step(run.data.train, 2)
    assert [type(call) for call in steps._program._calls] == [Replay]
