"""Each value of a graph has its own dtype."""

import json

import numpy as np
import pytest

import workbench as wb
from support.gradients import bind, random_arguments
from support.models import run_onnx
from workbench import autograd, nd, sym
from workbench.export.onnx_graph import translate
from workbench.gluon import nn
from workbench.graph.shapes import infer
from workbench.graph.symbol import heads_of

LARGE = 2**24 + 1  # the first integer that float32 lacks
IDS = np.array([[LARGE, 3], [-4, LARGE + 2]])
DENSE = sym.FullyConnected(sym.var("data"), num_hidden=2, name="fc")


def outputs(symbol, **values):
    arrays = {name: nd.array(array, dtype=array.dtype) for name, array in values.items()}
    return [output.asnumpy() for output in symbol.bind(wb.cpu(), arrays).forward()]


@pytest.mark.parametrize(
    ("type_dict", "arguments", "output"),
    [
        ({}, "float32 float32 float32", "float32"),
        ({"data": "float16"}, "float16 float32 float32", "float32"),
        ({"data": "uint8"}, "uint8 float32 float32", "float32"),
        ({"data": np.int32}, "int32 float32 float32", "float32"),
        ({"data": "float64"}, "float64 float64 float64", "float64"),
        ({"data": "float32", "fc_bias": "float64"}, "float32 float64 float64", "float64"),
        ({"fc_weight": "float16"}, "float32 float16 float32", "float32"),
    ],
)
def test_type_dict_is_honoured_for_each_variable(type_dict, arguments, output):
    dtypes = [np.dtype(name).type for name in arguments.split()]
    assert DENSE.infer_type(**type_dict) == (dtypes, [np.dtype(output).type], [])
    executor = DENSE.simple_bind(wb.cpu(), type_dict=type_dict, data=(1, 2))
    assert [array.dtype for array in executor.arg_arrays] == dtypes
    (result,) = executor.forward(True, data=[[200, 100]], fc_weight=[[1, 2], [3, 4]])
    assert (result.dtype, result.asnumpy().tolist()) == (np.dtype(output), [[400, 1000]])
    executor.grad_dict["data"][:] = 9
    executor.backward(nd.ones((1, 2)))
    assert executor.grad_dict["fc_weight"].asnumpy().tolist() == [[200, 100]] * 2
    expected = [4, 6] if "float" in arguments.split()[0] else [0, 0]
    assert executor.grad_dict["data"].asnumpy().tolist() == [expected]


def test_a_declared_dtype_is_stored_as_mxnet_does_and_yields_to_binding():
    net = sym.load_json(sym.var("x", dtype="int64").reshape(-1).tojson())
    assert json.loads(net.tojson())["nodes"][0]["attrs"] == {"__dtype__": "6"}
    assert net.simple_bind(wb.cpu(), x=(2, 2)).outputs[0].dtype == np.int64
    assert net.infer_type("int8") == ([np.int8], [np.int8], [])


def test_a_mix_of_float32_and_float64_computes_in_float64():
    net = sym.BatchNorm(DENSE, fix_gamma=False, name="norm")
    values = {name: np.float32(v) for name, v in random_arguments(net, data=(5, 3)).items()}
    values |= {"norm_moving_mean": np.zeros(2), "norm_moving_var": np.ones(2)}
    wide, narrow = bind(net, values), bind(net, values, np.float32)
    data = {"data": wide.arg_dict["data"]}
    mixed = net.bind(
        wb.cpu(), narrow.arg_dict | data, {"fc_weight": nd.zeros((2, 3))}, "write", narrow.aux_dict
    )
    for executor in (wide, mixed):
        executor.forward(is_train=True)
        executor.backward(nd.arange(10).reshape(5, 2))
    np.testing.assert_array_equal(mixed.outputs[0], wide.outputs[0], strict=True)
    np.testing.assert_array_equal(
        mixed.grad_dict["fc_weight"], wide.grad_dict["fc_weight"].astype("float32")
    )
    np.testing.assert_allclose(mixed.aux_arrays[0], wide.aux_arrays[0], rtol=1e-6)


EXACT = {
    "moved": lambda F, x: F.concat(*list(x.transpose().split(2))[::-1]),
    "reshaped": lambda F, x: F.stack(x, x).reshape(-1).slice_axis(0, 1, 7),
    "arithmetic": lambda F, x: abs(-x * 3 + x - 1),
    "compared": lambda F, x: F.where(x == LARGE, x, F.zeros_like(x)),
    "reduced": lambda F, x: x.clip(0, LARGE).sum(axis=0) + x.max(),
    "picked": lambda F, x: x.pick(x.min(axis=1)),
    "widened": lambda F, x: x.astype("int64") + x.astype("int32"),
    "one hot": lambda F, x: x.one_hot(4, dtype="int32"),
}


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
@pytest.mark.parametrize("name", EXACT)
def test_integers_stay_exact_when_bound_hybridized_or_exported(name, dtype, recwarn):
    class Block(nn.HybridBlock):
        def hybrid_forward(self, F, x):
            return EXACT[name](F, x)

    x, block, symbol = IDS.astype(dtype), Block(), EXACT[name](sym, sym.var("x", dtype=dtype))
    expected = block(nd.array(x, dtype=dtype)).asnumpy()
    block.hybridize()
    model = translate(heads_of(symbol), {}, infer(heads_of(symbol), {"x": x.shape}))
    for found in (
        outputs(symbol, x=x)[0],
        block(nd.array(x, dtype=dtype)).asnumpy(),
        run_onnx(model.SerializeToString(), x=x)[0],
    ):
        np.testing.assert_array_equal(found, expected, strict=True)
    assert not recwarn


@pytest.mark.parametrize(
    ("dtype", "compute", "expected"),
    [
        ("uint8", lambda x: (x - 128) / 128, [-0.5, 0.5]),
        ("uint8", lambda x: x + x, [128, 384]),
        ("int32", lambda x: x / 256, [0.25, 0.75]),
        ("int64", lambda x: x * 2**-8, [0.25, 0.75]),
        ("int64", lambda x: x.relu(), [64, 192]),
        ("float16", lambda x: x * 1024, [65536, 196608]),
        ("bool", lambda x: x + x, [2, 2]),
    ],
)
def test_what_would_wrap_or_truncate_is_computed_in_float32(dtype, compute, expected):
    symbol, x = compute(sym.var("x")), np.array([64, 192], dtype)
    model = translate(heads_of(symbol), {}, infer(heads_of(symbol), {"x": (2,)}), {"x": dtype})
    for (found,) in (outputs(symbol, x=x), run_onnx(model.SerializeToString(), x=x)):
        np.testing.assert_array_equal(found, np.float32(expected), strict=True)


def test_a_cast_decides_the_precision_of_what_follows():
    wide = sym.var("x").relu().astype("float64") + 1e-12
    found = outputs(sym.Group([wide, wide.astype("float32").relu()]), x=np.float32([1]))
    assert [(a.dtype, a.tolist()) for a in found] == [(np.float64, [1 + 1e-12]), (np.float32, [1])]


def test_the_gradient_passes_straight_through_a_cast():
    def compute(x):
        return x * x.astype("int32").astype("float32")

    both = sym.Group([compute(sym.var("x")), sym.var("x").astype("int8")])
    executor, x = bind(both, {"x": [2.5]}, np.float32), nd.array([2.5])
    assert [output.dtype for output in executor.forward(True)] == [np.float32, np.int8]
    executor.backward(nd.ones(1))
    x.attach_grad()
    with autograd.record():
        y = compute(x)
    y.backward()
    assert executor.grad_dict["x"].asscalar() == x.grad.asscalar() == 2 + 2.5


def test_integer_labels_train_as_float_ones_do():
    net, gradients = sym.SoftmaxOutput(DENSE, name="out"), []
    for dtype in ("float32", "int64"):
        executor = net.simple_bind(wb.cpu(), type_dict={"out_label": dtype}, data=(2, 1))
        executor.forward(True, data=[[1], [3]], out_label=[0, 1])
        executor.backward()
        gradients.append(executor.grad_dict["fc_weight"].asnumpy().tolist())
    assert gradients == [[[1], [-1]]] * 2


def test_misuse_is_explained():
    with pytest.warns(UserWarning, match="'date', which is no variable"):
        DENSE.simple_bind(wb.cpu(), type_dict={"date": "float32"}, data=(2, 3))
    with pytest.raises(ValueError, match="no variable 'date'; there are: data, fc_weight"):
        DENSE.infer_type(date="float32")
    with pytest.raises(ValueError, match="data must hold floats, integers or bools, not 'real'"):
        DENSE.simple_bind(wb.cpu(), type_dict={"data": "real"}, data=(2, 3))
    with pytest.raises(ValueError, match="x must hold floats, integers or bools"):
        sym.var("x", dtype=complex)


@pytest.mark.parametrize("value", [300, 1.5, -1])
def test_an_input_that_its_integer_dtype_cannot_hold_is_questioned(value, recwarn):
    executor = (sym.var("x") / 255).simple_bind(wb.cpu(), type_dict={"x": "uint8"}, x=(2,))
    executor.forward(x=np.array([1.0, 255.0]))
    assert not recwarn
    with pytest.warns(UserWarning, match=f"x is bound as uint8, which cannot hold {value}"):
        executor.forward(x=np.array([1, value]))
