import warnings
import weakref

import numpy as np
import pytest

import workbench as wb
from golden.scripts import random, small_net
from workbench import autograd, gluon, nd
from workbench.gluon import nn, planned

X = random(0, 6, 2, 6, 6)


class Gated(nn.HybridBlock):
    """A shared layer, a parameter of its own, a constant argument and two outputs."""

    def __init__(self, **naming):
        super().__init__(**naming)
        with self.name_scope():
            self.body = small_net(wb)
            self.first = nn.Dense(3, activation="tanh")
            self.again = nn.Dense(3, params=self.first.params)
            self.gate = self.params.get("gate", shape=(1, 3), init=wb.init.Uniform(1))

    def hybrid_forward(self, F, x, power=2, *, gate):
        h = self.body(x)
        return self.again(self.first(h)) * F.sigmoid(gate) + h, (h**power).mean(axis=1)


def started(net):
    net.initialize(wb.init.Xavier())
    net(nd.array(X))
    return net


def there_and_back(net, x, *args):
    x = nd.array(x)
    x.attach_grad()
    with autograd.record():
        outputs = net(x, *args)
        loss = sum((output**2).sum() for output in outputs)
    loss.backward()
    learned = [p for p in net.collect_params().values() if p.grad_req != "null"]
    return [a.asnumpy() for a in (*outputs, x.grad, *(p.grad() for p in learned))]


def assert_close(first, second):
    for a, b in zip(first, second, strict=True):
        np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5 * abs(b).max())


@pytest.fixture
def bound(monkeypatch):
    """A weak reference to each executor that a hybridized block has made."""
    made, bind = [], planned._bind

    def noting(*args):
        made.append(weakref.ref(executor := bind(*args)))
        return executor

    monkeypatch.setattr(planned, "_bind", noting)
    return made


@pytest.mark.parametrize("x", [X, random(1, 300, 2, 6, 6)], ids=["small", "tuned kernels"])
def test_eager_hybridized_and_symbolic_forms_agree(x, bound):
    net = started(Gated())
    eager = there_and_back(net, x)
    net.hybridize()
    assert_close(there_and_back(net, x), eager)
    assert len(bound) == 1

    symbol = wb.sym.Group(net(wb.sym.var("data")))
    executor = symbol.simple_bind(wb.cpu(), data=x.shape)
    values = {name: p.data() for name, p in net.collect_params().items()}
    executor.copy_params_from(values, values, allow_extra_params=True)
    outputs = executor.forward(is_train=True, data=x)
    executor.backward([2 * output for output in outputs])
    gradients = [executor.grad_dict[name] for name in values if name in executor.grad_dict]
    assert_close([a.asnumpy() for a in (*outputs, executor.grad_dict["data"], *gradients)], eager)


def test_a_hybridized_block_follows_its_arguments_weights_and_children():
    net, twin = started(Gated()), Gated()
    net.hybridize()
    for change in ("nothing", "weights", "frozen", "child"):
        if change == "weights":
            net.gate.set_data(nd.ones((1, 3)))
        for block in (net, twin):
            if change == "frozen":
                block.first.collect_params().setattr("grad_req", "null")
            if change == "child":
                block.body.add(nn.Activation("tanh"))
        net.save_parameters("net.params")
        twin.load_parameters("net.params")
        for x, power in ((X, 2), (X[:5], 2), (X, 3)):
            assert_close(there_and_back(net, x, power), there_and_back(twin, x, power))


def test_calls_that_await_their_backward_do_not_disturb_each_other(bound):
    net, gradients = started(small_net(wb)), []
    for is_active in (False, True, True):
        net.hybridize(is_active)
        for _ in range(3):
            with autograd.record():
                loss = net(nd.array(X[:3])) * net(nd.array(X[3:]))
            net(nd.array(-X[:3]))
            loss.backward()
        gradients.append(net[0].weight.grad().asnumpy())
    assert_close(gradients[1:], gradients[:1] * 2)
    assert len(bound) == 2 * 3  # for each hybridize, two that record and one that predicts


class Scaled(nn.HybridBlock):
    def hybrid_forward(self, F, x, factor=1):
        return F.relu(x) * factor


def hybridized(block):
    block.hybridize()
    return block


def test_only_the_recent_plans_are_kept(bound):
    net = hybridized(Scaled())
    for size in range(1, 100):
        assert net(nd.ones(size), size).sum().asscalar() == size * size
        net(nd.ones(1), 1)
    assert len(bound) == 99  # the one in steady use was never made again
    assert sum(executor() is not None for executor in bound) == 16


def test_a_child_that_is_replaced_twice_between_calls_is_noticed():
    net = hybridized(nn.HybridSequential())
    for slope in range(1, 20):
        for _ in range(2):  # the second tends to get the address of the one that was traced
            net.register_child(nn.LeakyReLU(slope), "only")
        assert net(nd.array([-1])).asscalar() == -slope


def test_a_hybridized_block_warns_of_dtypes_that_it_cannot_keep():
    net = hybridized(Scaled())
    with warnings.catch_warnings(action="error"):
        assert net(nd.array([2**24], dtype="int64")).asscalar() == 2**24
    with pytest.warns(UserWarning, match="float32, which rounds these large integers"):
        net(nd.array([2**24 + 1], dtype="int64"))
    with pytest.warns(UserWarning, match="computes in float32, not in float16") as warned:
        net(nd.ones(2, dtype="float16"))
    assert warned[0].filename == __file__


@pytest.mark.parametrize("is_hybridized", [False, True])
def test_nan_shows_in_the_gradient_behind_a_fused_relu(is_hybridized):
    net = nn.Dense(20, "relu", in_units=1, weight_initializer="ones", bias_initializer="zeros")
    net.initialize()
    net.hybridize(is_hybridized)
    x = nd.array([[np.nan], [-1], [2]])
    x.attach_grad()
    with autograd.record():
        y = net(x)
    y.backward()
    np.testing.assert_array_equal(y.asnumpy()[:, 0], [np.nan, 0, 2])
    np.testing.assert_array_equal(x.grad.asnumpy()[:, 0], [np.nan, 0, 20])


@pytest.mark.parametrize(
    "compute", [lambda x: x / x.shape[0], lambda x: x / len(x + 1), lambda x: x.relu()[0]]
)
def test_a_block_that_cannot_be_traced_says_so_and_runs_eagerly(compute):
    class ByShape(nn.HybridBlock):
        def hybrid_forward(self, F, x):
            return compute(x)

    block = ByShape()
    block.hybridize(static_alloc=True)
    with pytest.warns(UserWarning, match="cannot be traced, and runs eagerly"):
        assert block(nd.ones(4)).sum().asscalar() == 1


def test_shapes_wait_for_the_first_input():
    layer = nn.Conv2D(4, 3, groups=2)
    with pytest.raises(RuntimeError, match=r"call initialize\(\)"):
        layer(nd.ones((1, 6, 5, 5)))
    layer.initialize()
    with pytest.raises(RuntimeError, match="Pass one batch through"):
        layer.weight.data()
    layer(nd.ones((1, 6, 5, 5)))
    assert layer.weight.shape == (4, 3, 3, 3)
    assert 0.06 < abs(layer.weight.data()).max().asscalar() <= 0.07
    assert not layer.bias.data().asnumpy().any()
    with pytest.raises(ValueError, match=rf"{layer.name}_fwd: its weight has shape \(4, 3, 3, 3\)"):
        layer(nd.ones((1, 4, 5, 5)))


def test_a_custom_block_may_work_out_its_own_shapes():
    class Scale(nn.HybridBlock):
        def __init__(self):
            super().__init__()
            self.scale = self.params.get("scale", shape=0, init="ones", allow_deferred_init=True)

        def infer_shape(self, x):
            self.scale.shape = x.shape[1:]

        def hybrid_forward(self, F, x, scale):
            return x * scale

    net = nn.HybridSequential()
    net.add(nn.Dense(3), Scale())
    net.hybridize()
    assert started(net)(nd.array(X)).shape == (6, 3)
    assert net[1].scale.data().asnumpy().tolist() == [1, 1, 1]


def test_export_gives_a_checkpoint_that_computes_the_same():
    net = started(small_net(wb))
    there_and_back(net, X)  # moves the statistics
    assert net.export("net", 3) == ("net-symbol.json", "net-0003.params")
    symbol, arguments, statistics = wb.model.load_checkpoint("net", 3)
    assert list(statistics) == ["net_batchnorm0_running_mean", "net_batchnorm0_running_var"]
    executor = symbol.bind(wb.cpu(), arguments | {"data": nd.array(X)}, aux_states=statistics)
    (twin := small_net(wb)).load_parameters("net-0003.params")
    assert_close(
        [executor.forward()[0].asnumpy(), twin(nd.array(X)).asnumpy()],
        [net(nd.array(X)).asnumpy()] * 2,
    )


def test_loading_is_all_or_nothing():
    net = started(small_net(wb))
    net.save_parameters("net.params")
    before, saved = net(nd.array(X)).asnumpy(), {k: v + 1 for k, v in nd.load("net.params").items()}
    for values, message in [
        (saved | {"9.bias": nd.ones(4)}, r"has shape \(3,\), which \(4,\) does not fit"),
        (saved | {"10.bias": nd.ones(4)}, "has 10.bias.*ignore_extra=True"),
        ({k: v for k, v in saved.items() if k != "8.bias"}, "lacks 8.bias.*allow_missing=True"),
    ]:
        with pytest.raises(ValueError, match=message):
            net.load_dict(values)
    np.testing.assert_array_equal(net(nd.array(X)), before)
    net.load_dict({"9.bias": saved["9.bias"], "other": 0}, allow_missing=True, ignore_extra=True)
    np.testing.assert_allclose(net(nd.array(X)), before + 1, rtol=1e-6)


def test_common_slips_are_explained():
    class Listed(gluon.Block):
        def __init__(self):
            super().__init__()
            self.layers = [nn.Dense(2)]

    class Early(gluon.Block):
        def __init__(self):
            self.layer = nn.Dense(2)

    for error, message, slip in [
        (ValueError, "never be trained", lambda: Listed().initialize()),
        (RuntimeError, r"first call super\(\).__init__\(\)", Early),
        (TypeError, "not ndarray; use nd.array", lambda: nn.Flatten()(X)),
        (ValueError, "layout='NCW' is not supported", lambda: nn.Conv2D(2, 3, layout="NCW")),
        (ValueError, "act_type='swish'", lambda: nn.Dense(2, activation="swish")),
        (ValueError, "no option 'backend'", lambda: nn.Flatten().hybridize(backend="x")),
    ]:
        with pytest.raises(error, match=message):
            slip()


@pytest.mark.parametrize("shape", [(4,), (2, 5)])
def test_a_dense_layers_misfit_gets_no_advice_about_images(shape):
    net = nn.Dense(3, in_units=4)
    net.initialize()
    net.hybridize()
    with pytest.raises(ValueError, match="its weight has shape") as caught:
        net(nd.ones(shape))
    assert "smallest" not in str(caught.value)


@pytest.mark.parametrize(("dtype", "message"), [("bfloat16", "precision="), ("int32", "floating")])
def test_a_refused_cast_changes_nothing(dtype, message):
    net = nn.Dense(3, in_units=4)
    net.initialize()
    before = net.weight.data().asnumpy()
    with pytest.raises((TypeError, ValueError), match=message):
        net.cast(dtype)
    np.testing.assert_array_equal(net.weight.data().asnumpy(), before, strict=True)
