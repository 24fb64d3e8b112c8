"""Operators with several outputs, of which `split` is the first."""

import copy
import json
import pickle

import numpy as np
import pytest

import workbench as wb
from support.gradients import bind
from support.models import assert_close, run_onnx
from workbench import autograd, nd, sym
from workbench.backend.cpu.native.team import Replay
from workbench.gluon import nn

X = np.arange(12.0).reshape(2, 6)


class Gated(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self.wide, self.last = nn.Dense(24), nn.Dense(3)

    def hybrid_forward(self, F, x):
        a, _, b = F.split(self.wide(x), num_outputs=3)
        return self.last(F.tanh(a) + F.relu(b))


def test_outputs_have_mxnets_names():
    parts = sym.var("x").split(2, name="cut")
    assert parts.list_outputs() == ["cut_output0", "cut_output1"]
    assert (parts.name, parts[1].name, sym.Group([parts, parts]).name) == ("cut", "cut", None)
    assert sym.split(sym.var("x"), num_outputs=1).list_outputs()[0].startswith("split")
    internals = sym.relu(parts[1], name="after").get_internals()
    assert internals.list_outputs() == ["x", "cut_output0", "cut_output1", "after_output"]
    assert internals.infer_shape(x=X.shape)[1] == [(2, 6), (2, 3), (2, 3), (2, 3)]
    np.testing.assert_array_equal(bind(internals["cut_output1"], {"x": X}).forward()[0], X[:, 3:])


def test_json_says_which_output():
    first, _, third = sym.SliceChannel(sym.var("x"), num_outputs=3)
    text = sym.Group([third - first, third]).tojson()
    graph = json.loads(text)
    assert graph["nodes"][1]["op"] == "SliceChannel"
    assert graph["nodes"][2]["inputs"] == [[1, 2, 0], [1, 0, 0]]
    assert graph["heads"] == [[2, 0, 0], [1, 2, 0]]
    assert sym.load_json(text).tojson() == text
    for link, message in [([1, 3, 0], "has no output 3"), ([1, -1, 0], "not the output of")]:
        with pytest.raises(ValueError, match=message):
            sym.load_json(json.dumps(graph | {"heads": [link]}))


def test_an_output_may_get_several_gradients_or_none():
    def loss(parts):
        return (parts[0] * parts[2] + parts[2]).sum()

    expected = np.hstack([X[:, 4:], np.zeros((2, 2)), X[:, :2] + 1])
    executor = bind(loss(sym.var("x").split(3)), {"x": X}, np.float32)
    executor.grad_dict["x"][:] = 7
    executor.forward(is_train=True)
    executor.backward(nd.ones(1))
    np.testing.assert_array_equal(executor.grad_dict["x"], expected)
    x = nd.array(X)
    x.attach_grad()
    with autograd.record():
        total = loss(x.split(3))
    total.backward()
    np.testing.assert_array_equal(x.grad, expected)


def test_arrays_come_as_a_list_unless_there_is_one():
    x, targets = nd.array(X, dtype="int64"), [nd.zeros(6), nd.zeros(6)]
    assert x.split(1).shape == X.shape
    assert [part.dtype for part in x.split(2)] == [np.int64] * 2
    assert [part.shape for part in x[0].split(6, 0, squeeze_axis=True)] == [(1,)] * 6
    nd.split(x, num_outputs=2, axis=0, squeeze_axis=True, out=targets)
    np.testing.assert_array_equal(nd.stack(*targets), X)


def test_a_hybridized_block_unpacks_and_returns_parts(recwarn):
    class Halves(nn.HybridBlock):
        def hybrid_forward(self, F, x):
            return x.split(2)

    net, x, found = nn.HybridSequential(), nd.array(X), []
    net.add(Gated(), nn.Dense(4), Halves())
    net.initialize(wb.init.Xavier())
    x.attach_grad()
    for is_hybridized in (False, True):
        net.hybridize(is_hybridized)
        with autograd.record():
            _, second = net(x)
        second.backward()
        found.append(np.hstack([second.asnumpy(), x.grad.asnumpy()]))
    assert_close(*found)
    assert not recwarn  # as there would be if it had run eagerly


def test_misuse_is_explained():
    with pytest.raises(ValueError, match=r"cannot cut axis 1 of shape \(2, 6\) into 4 equal parts"):
        nd.array(X).split(4)
    with pytest.raises(ValueError, match=r"squeeze_axis needs parts of length 1.* have 3"):
        nd.array(X).split(2, squeeze_axis=True)
    with pytest.raises(ValueError, match="has no axis 2"):
        sym.var("x").split(2, axis=2).infer_shape(x=X.shape)
    with pytest.raises(ValueError, match="num_outputs"):
        sym.var("x").split(0)
    with pytest.raises(ValueError, match="pick one output"):
        sym.relu(sym.var("x").split(2))
    with pytest.raises(ValueError, match="2 outputs, but out has 1"):
        nd.array(X).split(2, out=nd.zeros((2, 3)))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_deep_graph_can_be_copied(clone):
    net = sym.var("x")
    for _ in range(500):
        net = net.split(1)
    assert clone(net).tojson() == net.tojson()
    np.testing.assert_array_equal(clone(bind(net, {"x": X})).forward()[0], X)


def test_a_run_trains_reopens_and_exports(data):
    run = wb.Run(Gated(), data, epochs=30, optimizer="adam", lr=0.003).fit()
    assert run.history[-1]["val_accuracy"] > 0.9
    steps = run._controller.learner.compiled_step(run.data.train, 2)
    assert [type(call) for call in steps._program._calls] == [Replay]
    x = data.val.arrays()[0]
    expected, reopened = run.predict(x), wb.Run.open(run.dir)
    np.testing.assert_array_equal(reopened.predict(x), expected)
    for format in ("mxnet", "safetensors", "onnx"):
        paths = reopened.export(f"{format}/net", format)
        (path,) = (p for p in paths if p.suffix in (".params", ".safetensors", ".onnx"))
        assert_close(wb.model.load(path).predict(x), expected)
    scale = json.loads(paths[-1].read_bytes())["scaling"]["scale"]
    assert_close(run_onnx(path, x=x * scale)[0], expected)
