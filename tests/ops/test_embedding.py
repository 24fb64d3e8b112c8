import numpy as np
import pytest

import workbench as wb
from support.models import assert_close, run_onnx
from workbench import autograd, nd, sym
from workbench.backend.cpu.native.team import Replay
from workbench.backend.reference import movement
from workbench.export.onnx_graph import translate
from workbench.gluon import nn
from workbench.graph.inference import index_inputs
from workbench.graph.passes import ForwardPass
from workbench.graph.shapes import infer
from workbench.graph.symbol import heads_of
from workbench.graph.trace import Trace
from workbench.ops.plan import Mode


def embed(indices, rows):
    return sym.Embedding(indices, input_dim=rows, output_dim=2)


@pytest.mark.parametrize("is_hybridized", [False, True])
@pytest.mark.parametrize("dtype", ["int32", "int64", "uint8", "float32", "float64"])
def test_the_layer_looks_up_rows_and_adds_their_gradients(dtype, is_hybridized):
    layer = nn.Embedding(4, 3)
    layer.initialize()
    layer.hybridize(is_hybridized)
    with autograd.record():
        found = layer(nd.array([[2, 0], [2, 9]], dtype=dtype))
    found.backward()
    expected = layer.weight.data().asnumpy()[[[2, 0], [2, 3]]]
    np.testing.assert_array_equal(found, expected, strict=True)
    assert layer.weight.grad().asnumpy().tolist() == [[n] * 3 for n in (1, 0, 2, 1)]


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_ids_that_float32_lacks_find_their_own_rows(dtype):
    large = 2**24 + 1
    weight, ids = nd.zeros((large + 2, 1)), nd.array([large, large - 1], dtype=dtype)
    weight[large] = 5
    sizes = {"input_dim": large + 2, "output_dim": 1}
    net = sym.Embedding(sym.var("ids").reshape(-1), sym.var("weight"), **sizes)
    executor = net.bind(wb.cpu(), [ids, weight], {"weight": nd.zeros(weight.shape)})
    for found in (nd.Embedding(ids, weight, **sizes), executor.forward(True)[0]):
        assert found.asnumpy().tolist() == [[5], [0]]
    executor.backward(nd.array([[2], [3]]))
    assert executor.grad_dict["weight"][-3:].asnumpy().tolist() == [[3], [2], [0]]


def test_the_weight_has_the_dtype_of_the_attribute():
    net = sym.Embedding(sym.var("ids"), input_dim=3, output_dim=2, dtype="float64")
    assert net.infer_type("int32") == ([np.int32, np.float64], [np.float64], [])
    assert embed(sym.var("ids"), 3).infer_type("float64")[1] == [np.float32]


def test_index_inputs_are_those_with_no_other_use():
    a, b, c, d, e = map(sym.var, "abcde")
    left, right = a.reshape(0, -1).astype("int32").split(2)
    net = sym.Group([
        embed(left, 5),
        embed(sym.concat(right, b.transpose().slice_axis(1, 0, 1)), 9),
        embed(c, 3) * sym.var("c").sum(),
        embed(d + 1, 3),
        embed(e, 3),
        e,
    ])  # fmt: skip
    assert index_inputs(heads_of(net)) == {"a": 9, "b": 9}
    first, second = a.split(2)
    assert index_inputs(heads_of(embed(first, 4))) == {"a": 4}
    assert index_inputs(heads_of(sym.Group([embed(first, 4), second.relu()]))) == {}


def test_a_step_from_int64_samples_never_returns_to_python():
    first, second = sym.var("ids").reshape(0, -1).split(2)
    table, sizes = sym.var("table"), {"input_dim": 8, "output_dim": 2}
    net = sym.MakeLoss(sym.Embedding(first, table, **sizes) + sym.Embedding(second, table, **sizes))
    trace, gradient = Trace(wb.cpu(), np.float32, Mode(True)), np.empty((8, 2), np.float32)
    ids = trace.empty((3, 2, 1), np.int64)
    trace.launch(movement.take, ids, np.arange(8).reshape(4, 2), np.array([3, 0, 3]))
    forward = ForwardPass(trace, heads_of(net), {"ids": ids, "table": np.ones_like(gradient)})
    forward.backward({"table": gradient}, [None])
    (program,) = trace.build()
    program.run()
    assert [type(call) for call in program._calls] == [Replay]
    assert gradient[:, 0].tolist() == [1, 1, 0, 0, 0, 0, 2, 2]


@pytest.mark.parametrize("dtype", ["int32", "int64", "uint8", "float32"])
def test_onnx_takes_indices_in_their_dtype(dtype):
    heads = heads_of(sym.Embedding(sym.var("ids"), sym.var("w"), input_dim=3, output_dim=2))
    weight = np.arange(6, dtype=np.float32).reshape(3, 2)
    model = translate(heads, {"w": weight}, infer(heads, {"ids": (3,)}), {"ids": dtype})
    (found,) = run_onnx(model.SerializeToString(), ids=np.array([1, 0, 200], dtype))
    np.testing.assert_array_equal(found, weight[[1, 0, 2]])


def test_a_block_exports_and_loads():
    net, ids = nn.HybridSequential(), nd.array([[1, 4], [0, 2]], dtype="int64")
    net.add(nn.Embedding(5, 3), nn.Dense(2))
    net.initialize()
    expected = net(ids).asnumpy()
    net.export("net")
    symbol, arrays, _ = wb.model.load_checkpoint("net", 0)
    assert_close(symbol.bind(wb.cpu(), arrays | {"data": ids}).forward()[0].asnumpy(), expected)


def test_misuse_is_explained():
    with pytest.raises(ValueError, match="input_dim"):
        nn.Embedding(0, 3)
    with pytest.raises(ValueError, match="sparse_grad"):
        nn.Embedding(4, 3, sparse_grad=True)
    with pytest.raises(ValueError, match=r"weight has shape \(3, 2\), but .* needs \(4, 2\)"):
        nd.Embedding(nd.ones(2), nd.ones((3, 2)), input_dim=4, output_dim=2)
