"""NDArrays, autograd and blocks across devices."""

import numpy as np
import pytest

import workbench as wb
from workbench import autograd, gluon, nd

VALUES = np.arange(12, dtype=np.float32).reshape(3, 4)


def test_indexing_writing_and_arithmetic_take_operands_from_the_host(gpu):
    results = []
    for device in (gpu, wb.cpu()):
        x = nd.array(VALUES, device)
        x[0] = [4, 3, 2, 1]
        x[nd.array([2], device), 1:3] = nd.array([[7, 8]])
        x[1][2] = np.float64(9)
        x += VALUES
        x *= 2
        x[0, 1][:], x[:, 0][:] = 6, 0  # a view, and a copy
        x[nd.array(VALUES > 10, device, bool)] = -1
        parts = x[[2, 0]], x.T.reshape(-1), x - [1, 2, 3, 4], x.astype("int32"), x[1][3], x.max()
        parts += (nd.full((2, 2), 3, device), nd.arange(3, ctx=device), nd.array(5, device))
        assert {part.context for part in parts} == {device}
        results.append([(np.asarray(part).tolist(), part.dtype) for part in parts])
    assert results[0] == results[1]


def test_an_index_out_of_bounds_is_refused(gpu):
    with pytest.raises(IndexError):
        nd.array(VALUES, gpu)[[0, 3]]


def test_arrays_of_two_devices_do_not_mix(gpus):
    with pytest.raises(ValueError, match="as_in_context"):
        nd.ones(2, gpus[0]) + nd.ones(2, gpus[1])


def test_gradients_flow_back_across_devices(gpus):
    x = nd.array(VALUES)
    x.attach_grad()
    with autograd.record():
        y = x.as_in_context(gpus[0]).T
        z = (y * y).as_in_context(gpus[1])[nd.array([0, 0, 3])] + y.copyto(gpus[1])[0]
    z.backward()
    nd.waitall()
    expected = 2 * VALUES * [2, 0, 0, 1] + [3, 0, 0, 0]
    np.testing.assert_array_equal(x.grad.asnumpy(), expected)


def trained(devices, hybridize, reload=False):
    wb.random.seed(0)
    net = gluon.nn.HybridSequential()
    net.add(gluon.nn.Conv2D(4, 3, activation="relu"), gluon.nn.MaxPool2D(), gluon.nn.Dense(3))
    net.initialize(wb.init.Xavier(), ctx=devices)
    net.hybridize(hybridize)
    x, y = np.random.default_rng(0).normal(size=(8, 2, 6, 6)), np.arange(8) % 3
    trainer = gluon.Trainer(net.collect_params(), "adam", {"learning_rate": 0.01, "epsilon": 1e-3})
    for _ in range(4):
        parts = zip(*(gluon.utils.split_and_load(a, devices) for a in (x, y)), strict=True)
        with autograd.record():
            losses = [gluon.loss.SoftmaxCrossEntropyLoss()(net(a), b) for a, b in parts]
        autograd.backward(losses)
        trainer.step(8)
        if reload:
            trainer.save_states("states")
            trainer.load_states("states")
            net.save_parameters("net.params")
            net.load_parameters("net.params")
    return [p.data(devices[-1]).asnumpy() for p in net.collect_params().values()]


@pytest.mark.parametrize("hybridize", [False, True])
def test_a_trainer_on_two_devices_follows_one_cpu(gpus, hybridize):
    pairs = zip(trained(gpus, hybridize, reload=True), trained([wb.cpu()], False), strict=True)
    for found, expected in pairs:
        np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_users_operator_gets_numpy_arrays(gpu):
    @wb.operator.register
    class SortedOnTheHost(wb.operator.Operator):
        def forward(self, data):
            return np.array(sorted(data.tolist())) * (type(data) is np.ndarray)

        def backward(self, d_out, out, data):
            return d_out[np.argsort(np.argsort(data))]

    x = nd.array([3, 1, 2], gpu)
    x.attach_grad()
    with autograd.record():
        y = nd.SortedOnTheHost(x)
    y.backward(nd.array([10, 20, 30], gpu))
    assert (y.asnumpy().tolist(), x.grad.asnumpy().tolist()) == ([1, 2, 3], [30, 10, 20])


def test_float64_runs_on_the_reference_kernels(gpu):
    results = []
    for device in (gpu, wb.cpu()):
        wb.random.seed(0)
        net = wb.zoo.custom(3, ["conv 3 3", "batchnorm", "tanh", "maxpool", "avgpool", "dropout"])
        executor = net.simple_bind(device, type_dict={"data": np.float64}, data=(4, 2, 8, 8))
        for array in executor.arg_arrays[:-1]:
            array[:] = nd.random.normal(shape=array.shape, dtype=np.float64)
        executor.forward(is_train=True)
        executor.backward()
        results.append(np.concatenate([g.asnumpy().ravel() for g in executor.grad_arrays]))
    np.testing.assert_allclose(*results, atol=1e-11)


def test_relu_keeps_nan_in_its_gradient(gpu):
    x = nd.array([np.nan, -1, 2], gpu)
    x.attach_grad()
    with autograd.record():
        y = x.relu()
    y.backward()
    np.testing.assert_array_equal(x.grad.asnumpy(), [np.nan, 0, 1])
