import numpy as np
import pytest

import workbench as mx
from workbench import autograd, nd, sym
from workbench.compat.arrays import custom_operator


@pytest.fixture(autouse=True)
def _own_operators(monkeypatch):
    monkeypatch.setattr(custom_operator, "_DESCRIPTIONS", {})


def variable(values):
    array = nd.array(values, dtype="float64")
    array.attach_grad()
    return array


def test_grad_returns_gradients_and_leaves_the_arrays_own():
    x, unused = variable([1, 2]), variable([0])
    with autograd.record():
        y = x * x
    assert autograd.grad(y, x, nd.array([1, 10]), retain_graph=True)[0].tolist() == [2, 40]
    assert x.grad.tolist() == [0, 0]
    with pytest.raises(mx.MXNetError, match="no head was computed from it"):
        autograd.grad(y, [x, unused])


def test_marked_variables_add_into_the_callers_arrays():
    x, total = nd.array([3]), nd.ones(1)
    autograd.mark_variables(x, total, "add")
    assert autograd.set_recording(True) is False
    y = x * x
    assert autograd.set_recording(False) is True
    y.backward()
    assert total.item() == 7


@pytest.mark.parametrize(
    "function",
    [
        lambda x, w: nd.dot(x.tanh(), w, transpose_b=True).sigmoid(),
        lambda x, w: nd.FullyConnected(x, w, w[:, 0], num_hidden=2) ** 3,
        lambda x, w: nd.Convolution(
            x.reshape(1, 1, 2, 4), w.reshape(2, 1, 2, 2), kernel=(2, 2), num_filter=2, no_bias=True
        ).sin(),
        lambda x, w: nd.FullyConnected(x.sin(), w, w[:, 0], num_hidden=2).sigmoid(),
        lambda x, w: (x * w[:1]).softmax() * w,
        lambda x, w: (x / (w * w + 1)).log_softmax().mean(axis=0).exp(),
        lambda x, w: nd.LeakyReLU(x * w).square() + nd.relu(x) * x,
        lambda x, w: nd.Activation(x * w, act_type="softrelu") + nd.softsign(x),
        lambda x, w: nd.concat(x, w).split(num_outputs=4)[1].T.cos() * w[0, 0],
        lambda x, w: nd.maximum(x, w) ** 2 + nd.take(x * w, nd.array([1, 1])).abs().sqrt(),
    ],
)
def test_second_derivatives_are_the_slopes_of_the_first(function):
    def penalty(values):
        x, w = map(variable, values)
        with autograd.record():
            slopes = autograd.grad(function(x, w), [x, w], create_graph=True)
            return x, w, (slopes[0] ** 2).sum() + slopes[1].sin().sum()

    values, direction = np.random.default_rng(0).normal(size=(2, 2, 2, 4))
    x, w, total = penalty(values)
    total.backward()
    above, below = (penalty(values + step * direction)[2].item() for step in (1e-6, -1e-6))
    slope = np.vdot([x.grad.asnumpy(), w.grad.asnumpy()], direction)
    assert slope == pytest.approx((above - below) / 2e-6, rel=1e-5)


def test_a_third_derivative():
    x = variable([0.5])
    with autograd.record():
        y = x.sin() * 2
        for _ in range(3):
            (y,) = autograd.grad(y, [x], create_graph=True)
    assert y.item() == pytest.approx(-2 * np.cos(0.5))


def test_a_second_derivative_without_a_rule_is_an_error():
    x = variable([[1, 2, 4]])
    with autograd.record():
        (slopes,) = autograd.grad(x.norm(), [x], create_graph=True)
    np.testing.assert_allclose(slopes.asnumpy(), x.asnumpy() / 21**0.5)
    with pytest.raises(NotImplementedError, match="gradient of norm cannot be differentiated"):
        slopes.backward()


def test_a_function_has_its_own_gradient_and_is_used_once():
    class Both(autograd.Function):
        def forward(self, x):
            self.save_for_backward(x)
            return x + 1, x * x

        def backward(self, first, second):
            return first + 100 * second * self.saved_tensors[0]

    x, both = variable([2]), Both()
    with autograd.record():
        _, square = both(x)
        with pytest.raises(mx.MXNetError, match="make a new one"):
            both(x)
    square.backward()
    assert (square.item(), x.grad.item()) == (4, 200)


def register_power(factor=1):
    class Power(mx.operator.CustomOp):
        def forward(self, is_train, req, in_data, out_data, aux):
            self.slope = self.exponent * in_data[0] ** (self.exponent - 1)
            out_data[0].reshape(-1)[:] = in_data[0].reshape(-1) ** self.exponent

        def backward(self, req, out_grad, in_data, out_data, in_grad, aux):
            self.assign(in_grad[0], req[0], factor * self.slope * out_grad[0])

    @mx.operator.register("power")
    class PowerProp(mx.operator.CustomOpProp):
        def __init__(self, exponent):
            super().__init__()
            self.exponent = int(exponent)

        def create_operator(self, ctx, shapes, dtypes):
            (made := Power()).exponent = self.exponent
            return made


def test_each_call_of_a_custom_operator_keeps_its_own_state():
    for factor in (1, 2):  # as when a cell is run again
        register_power(factor)
        x = variable([2])
        with autograd.record():
            y = nd.Custom(nd.Custom(x, op_type="power", exponent=2), op_type="power", exponent=2)
        y.backward()
        assert (y.item(), x.grad.item(), y.dtype) == (16, 32 * factor**2, np.float64)


def test_the_numeric_check_tells_a_right_custom_gradient_from_a_wrong_one():
    def check():
        net = sym.Custom(sym.var("x") + 1, op_type="power", exponent=2) * 0.5
        mx.test_utils.check_numeric_gradient(net, [np.linspace(0, 1, 8).reshape(1, 2, 2, 2)])

    register_power()
    check()
    register_power(factor=1.1)
    with pytest.raises(AssertionError, match="The gradient of x differs"):
        check()


def test_a_custom_operators_faults_are_named():
    with pytest.raises(mx.MXNetError, match="No custom operator is registered as 'blank'"):
        sym.Custom(op_type="blank")
    mx.operator.register("blank")(mx.operator.CustomOpProp)
    with pytest.raises(mx.MXNetError, match=r"blank failed in forward.*needs a create_operator"):
        nd.Custom(nd.ones(1), op_type="blank")


def test_a_run_trains_through_a_custom_operator():
    register_power()
    net = sym.Custom(sym.FullyConnected(sym.var("data"), num_hidden=8), op_type="power", exponent=2)
    net = sym.SoftmaxOutput(sym.FullyConnected(net, num_hidden=2), name="softmax")
    run = mx.Run(net, "circles", optimizer="adam", lr=0.05, epochs=3).fit(progress=False)
    assert run.history[-1]["val_accuracy"] > 0.9
