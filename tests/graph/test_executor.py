import copy
import pickle
import tracemalloc

import numpy as np
import pytest

import workbench as wb
from support.gradients import bind, check_gradients, random_arguments
from workbench.graph import passes


def lenet_values():
    values = random_arguments(wb.zoo.lenet(3), data=(5, 2, 17, 16))
    return {name: v if "label" in name else 0.1 * v for name, v in values.items()}


def results(executor):
    output = executor.forward(is_train=True)[0].asnumpy()
    executor.backward()
    return {"output": output} | {k: g.asnumpy() for k, g in executor.grad_dict.items()}


def test_the_tuned_plan_matches_the_plain_graph_in_float64(monkeypatch):
    tuned = results(bind(wb.zoo.lenet(3), lenet_values(), np.float32))
    monkeypatch.setattr(passes, "optimize", list)
    for name, plain in results(bind(wb.zoo.lenet(3), lenet_values())).items():
        np.testing.assert_allclose(tuned[name], plain, atol=1e-5 * abs(plain).max(), err_msg=name)


def test_an_activation_that_is_also_an_output_is_not_moved():
    tanh = wb.sym.Activation(wb.sym.var("x"), act_type="tanh")
    both = wb.sym.Group([tanh, wb.sym.Pooling(tanh, kernel=(2, 2))])
    x = np.arange(4).reshape(1, 1, 2, 2) / 4
    executor = bind(both, {"x": x})
    np.testing.assert_allclose(executor.forward(True)[0], np.tanh(x))
    executor.backward([wb.nd.ones(x.shape), wb.nd.ones((1, 1, 1, 1))])
    np.testing.assert_allclose(executor.grad_dict["x"], (1 - np.tanh(x) ** 2) * [[1, 1], [1, 2]])


def test_a_shared_weight_gets_the_sum_of_its_gradients():
    net = wb.sym.var("x")
    for _ in range(3):
        net = wb.sym.FullyConnected(net, wb.sym.var("w"), num_hidden=3, no_bias=True)
    check_gradients(net, random_arguments(net, x=(2, 3)))


def test_bind_aliases_the_callers_arrays():
    net = wb.sym.FullyConnected(wb.sym.var("x"), wb.sym.var("w"), num_hidden=1, no_bias=True)
    x, w = wb.nd.ones((1, 3)), wb.nd.ones((1, 3))
    executor = net.bind(wb.cpu(), [x, w])
    assert executor.forward()[0].asscalar() == 3
    w[:] = 2
    assert executor.forward()[0].asscalar() == 6
    executor.copy_params_from({"w": wb.nd.zeros((1, 3)), "other": x}, allow_extra_params=True)
    assert not w.asnumpy().any()


def test_grad_req_with_a_repeated_backward():
    once = results(bind(wb.zoo.lenet(3), lenet_values(), np.float32))
    executor = bind(
        wb.zoo.lenet(3), lenet_values(), np.float32, {"conv1_w": "add", "fc1_w": "write"}
    )
    executor.forward(is_train=True)
    executor.backward()
    executor.backward()
    np.testing.assert_array_equal(executor.grad_dict["conv1_w"], 2 * once["conv1_w"])
    np.testing.assert_array_equal(executor.grad_dict["fc1_w"], once["fc1_w"])
    assert executor.grad_dict["data"] is None


def test_a_steady_step_allocates_no_arrays():
    executor = wb.zoo.lenet().simple_bind(wb.cpu(), data=(32, 1, 28, 28))
    results(executor)
    tracemalloc.start()
    executor.forward(is_train=True)
    executor.backward()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 10_000


def test_misuse_is_explained():
    net = wb.sym.Activation(wb.sym.var("x"), act_type="relu", name="relu")
    executor = net.simple_bind(wb.cpu(), x=(2, 3))
    with pytest.raises(RuntimeError, match="forward before backward"):
        executor.backward()
    with pytest.raises(ValueError, match=r"bound with shape \(2, 3\), not \(1, 3\)"):
        executor.forward(x=np.ones((1, 3)))
    executor.forward()
    with pytest.raises(ValueError, match="'relu' is no loss"):
        executor.backward()
    with pytest.raises(ValueError, match="needs an NDArray for 'x'"):
        net.bind(wb.cpu(), {})
    with pytest.raises(ValueError, match="grad_req"):
        net.simple_bind(wb.cpu(), "sum", x=(1, 1))


def test_a_training_loop_in_mxnets_idiom_learns(data):
    mx = wb
    mx.random.seed(0)
    x, y = data.train.arrays()
    batches = mx.io.NDArrayIter(
        x / 255, y, batch_size=20, shuffle=True, data_name="X", label_name="label"
    )
    executor = mx.zoo.mlp(3).simple_bind(mx.cpu(), **dict(batches.provide_data))
    names = [name for name in executor.arg_dict if name not in ("X", "label")]
    for name in names:
        mx.init.Xavier()(name, executor.arg_dict[name])
    update = mx.optimizer.get_updater(mx.optimizer.create("adam", rescale_grad=1 / 20))
    accuracy = mx.metric.Accuracy()
    for _ in range(10):
        batches.reset()
        accuracy.reset()
        for batch in batches:
            executor.forward(is_train=True, X=batch.data[0], label=batch.label[0])
            executor.backward()
            accuracy.update(batch.label, executor.outputs)
            for index, name in enumerate(names):
                update(index, executor.grad_dict[name], executor.arg_dict[name])
    assert accuracy.get()[1] > 0.95


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_of_an_executor_computes_on_its_own_arrays(clone):
    executor = wb.sym.Activation(wb.sym.var("data"), "relu").simple_bind(wb.cpu(), data=(2,))
    executor.forward(data=[1, -1])
    assert clone(executor).forward(data=[-3, 4])[0].asnumpy().tolist() == [0, 4]
    assert executor.outputs[0].asnumpy().tolist() == [1, 0]


def test_a_shape_for_no_variable_is_passed_over_with_a_warning():
    with pytest.warns(UserWarning, match="passes over 'label', which is none of: x"):
        executor = (wb.sym.var("x") * 2).simple_bind(wb.cpu(), x=(2,), label=(2,))
    assert list(executor.arg_dict) == ["x"]
