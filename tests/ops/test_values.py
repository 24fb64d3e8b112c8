"""Forward results, against figures worked by hand."""

import math

import numpy as np
import pytest

import workbench as wb
from golden import operators, store
from support.gradients import bind

IMAGE = np.arange(1, 10).reshape(1, 1, 3, 3)

NEAREST, BILINEAR = ({"scale": 2, "sample_type": kind} for kind in ("nearest", "bilinear"))
TO_FIVE = {"kernel": 2, "num_filter": 1, "target_shape": 5}


def test_convolution_does_not_flip_its_filter():
    weight, bias = wb.nd.array([[[[1, 0], [0, 10]]]]), wb.nd.array([0.5])
    out = wb.nd.Convolution(wb.nd.array(IMAGE), weight, bias, kernel=(2, 2), num_filter=1)
    assert out.asnumpy().tolist() == [[[[51.5, 62.5], [84.5, 95.5]]]]


def test_dense_flattens_channels_first():
    x = wb.nd.array(np.arange(8).reshape(1, 2, 2, 2))
    out = wb.nd.FullyConnected(x, wb.nd.array(np.eye(8)[[1, 4]]), num_hidden=2, no_bias=True)
    assert out.asnumpy().tolist() == [[1, 4]]


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ({}, [[5, 6], [8, 9]]),
        ({"stride": (2, 2)}, [[5]]),
        (
            {"stride": (2, 2), "pooling_convention": "full", "pool_type": "avg"},
            [[3, 4.5], [7.5, 9]],
        ),
        ({"stride": (2, 2), "pad": (1, 1), "pool_type": "avg"}, [[0.25, 1.25], [2.75, 7]]),
        (
            {"stride": (2, 2), "pad": (1, 1), "pool_type": "avg", "count_include_pad": False},
            [[1, 2.5], [5.5, 7]],
        ),
        ({"global_pool": True, "pool_type": "sum"}, [[45]]),
    ],
)
def test_pooling(attributes, expected):
    out = wb.nd.Pooling(wb.nd.array(IMAGE), kernel=(2, 2), **attributes)
    assert out.asnumpy()[0, 0].tolist() == expected


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_max_pooling_ignores_padding_and_credits_the_first_maximum(dtype):
    symbol = wb.sym.Pooling(wb.sym.var("x"), kernel=(3, 3), stride=(3, 3), pad=(1, 1))
    executor = bind(symbol, {"x": np.full((1, 1, 2, 2), -4)}, dtype)
    assert executor.forward(True)[0].asscalar() == -4
    executor.backward(wb.nd.ones((1, 1, 1, 1)))
    assert executor.grad_dict["x"].asnumpy().ravel().tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("name", "attributes", "message"),
    [
        ("Convolution", {"kernel": (3, 3), "num_filter": 4, "num_group": 0}, "num_group must be"),
        (
            "Convolution",
            {"kernel": (3, 3, 3, 3), "num_filter": 4},
            r"kernel must be \(height, width\)",
        ),
        ("Convolution", {"kernel": (3, 3)}, "needs the setting 'num_filter'"),
        ("FullyConnected", {"num_hidden": 3, "hidden": 1}, "no setting 'hidden'"),
        ("FullyConnected", {"num_hidden": 0}, "num_hidden must be at least 1"),
        ("Pooling", {"kernel": (2, 2), "pool_type": "lp"}, "needs a p_value"),
        ("Activation", {"act_type": "swish"}, "'relu', 'sigmoid'"),
        ("SoftmaxOutput", {"out_grad": True}, "out_grad=True is not supported"),
        ("Pooling", {"kernel": 2, "pad": 1, "pooling_convention": "same"}, "without a pad"),
        ("Dropout", {"p": 1}, "p must be at least 0 and below 1"),
        (
            "Convolution",
            {"kernel": 3, "stride": (1, 1), "num_filter": 4},
            r"stride must be \(width",
        ),
        ("Convolution", {"kernel": 3, "layout": "NCHW", "num_filter": 4}, "kernel must be"),
        ("Deconvolution", {"kernel": 3, "adj": 1, "num_filter": 4}, "must be below the stride"),
        ("UpSampling", {"scale": 0, "sample_type": "nearest"}, "scale must be at least 1"),
        ("GroupNorm", {"num_groups": 0}, "num_groups must be at least 1"),
        ("SequenceMask", {"axis": 2}, "axis=2 is not supported"),
        ("tile", {"reps": (2, 0)}, "reps must be at least 1"),
        ("topk", {"ret_typ": "values"}, "'indices', 'value'"),
        ("_random_normal_like", {"scale": -1}, "scale must be at least 0"),
        ("LRN", {"nsize": 4}, "nsize must be odd"),
        ("log_softmax", {"use_length": True}, "use_length=True is not supported"),
    ],
)
def test_bad_attributes_are_named(name, attributes, message):
    with pytest.raises(ValueError, match=message):
        getattr(wb.sym, name)(wb.sym.var("x"), **attributes)


def test_tuning_hints_and_text_attributes_are_accepted():
    net = wb.sym.Convolution(wb.sym.var("x"), kernel="(3L, 3L)", num_filter="2", workspace=512)
    assert net.infer_shape(x=(1, 1, 5, 5))[1] == [(1, 2, 3, 3)]


@pytest.mark.parametrize(
    ("name", "shapes", "attributes", "message"),
    [
        (
            "Convolution",
            [(1, 3, 5, 5)],
            {"kernel": (1, 1), "num_filter": 4, "num_group": 2},
            "divide",
        ),
        ("Concat", [(2, 3), (3, 3)], {}, r"cannot join shapes \(2, 3\) and \(3, 3\)"),
        ("elemwise_add", [(2, 3), (1, 3)], {}, "need one shape"),
        ("broadcast_mul", [(2, 3), (2,)], {}, "do not broadcast"),
        ("dot", [(2, 3), (2, 3)], {}, "cannot multiply"),
        ("Reshape", [(2, 3)], {"shape": (4, -1)}, "cannot reshape"),
        ("Reshape", [(2, 3)], {"shape": (0, 0, 0)}, "cannot reshape"),
        ("slice_axis", [(2, 3)], {"axis": 1, "begin": 3}, "selects nothing"),
        ("Convolution", [(1, 3, 5, 5)], {"kernel": 3, "num_filter": 4}, "needs sequences"),
        ("Pooling", [(1, 3, 2)], {"kernel": 3}, r"width of at least 3, but gets \(1, 3, 2\)"),
        ("Pooling", [(1, 3, 2)], {"global_pool": True, "layout": "NCHW"}, "needs images"),
        ("Deconvolution", [(1, 3, 1)], {"kernel": 2, "pad": 1, "num_filter": 1}, "leaves nothing"),
        ("Deconvolution", [(1, 3, 2)], TO_FIVE, r"cannot turn sides \(2,\) into \(5,\)"),
        ("UpSampling", [(1, 3, 2, 2)], BILINEAR, "num_filter must be the number of channels"),
        ("UpSampling", [(1, 1, 2, 2), (1, 1, 3, 3)], NEAREST, "no whole scale turns"),
        ("LayerNorm", [(2, 3), (2,)], {}, r"gamma has shape \(2,\).* needs \(3,\)"),
        ("GroupNorm", [(2, 3, 4)], {"num_groups": 2}, "must divide the channels"),
        ("InstanceNorm", [(2, 3)], {}, "batch, channels, positions"),
        ("SequenceLast", [(5, 3), (5,)], {"use_sequence_length": True}, r"length .* needs \(3,\)"),
        ("topk", [(2, 3)], {"k": 4}, "k=4 exceeds the 3 values"),
        ("argsort", [(257,)], {"dtype": "uint8"}, "cannot hold each of 257 positions"),
        ("broadcast_to", [(2, 3)], {"shape": (4, 3)}, "cannot broadcast"),
        ("broadcast_like", [(1, 3), (3,)], {}, "cannot broadcast"),
        ("_npi_matmul", [(2, 2, 3), (3, 3, 2)], {}, "cannot multiply"),
        ("sum", [(2, 3)], {"axis": 2}, "has no axis 2"),
        ("SoftmaxOutput", [(2, 3, 4)], {}, "multi_output or preserve_shape"),
    ],
)
def test_bad_shapes_are_explained(name, shapes, attributes, message):
    inputs = [wb.sym.var(f"x{i}", shape=shape) for i, shape in enumerate(shapes)]
    with pytest.raises(ValueError, match=f"{name} op: .*{message}"):
        getattr(wb.sym, name)(*inputs, name="op", **attributes).infer_shape()


def passes(net, shape, is_train=True, sign=1):
    executor = net.simple_bind(wb.cpu(), x=shape)
    output = executor.forward(is_train, x=sign * wb.nd.ones(shape))[0].asnumpy()
    executor.backward(wb.nd.ones(shape))
    return output, executor.grad_dict["x"].asnumpy()


def test_dropout_is_unbiased_fresh_and_repeatable():
    x = wb.sym.var("x")
    net = wb.sym.Dropout(x, p=0.25)
    wb.random.seed(1)
    output, gradient = passes(net, (300, 400))
    assert set(np.unique(output)) == {0, np.float32(4 / 3)}
    assert (output == 0).mean() == pytest.approx(0.25, abs=0.005)
    assert abs(np.corrcoef(output[:, 1:].ravel(), output[:, :-1].ravel())[0, 1]) < 0.01
    np.testing.assert_array_equal(gradient, output)
    assert (passes(net, (300, 400))[0] == output).mean() == pytest.approx(0.625, abs=0.005)
    wb.random.seed(1)
    np.testing.assert_array_equal(passes(net, (300, 400))[0], output)
    twice = passes(wb.sym.Dropout(wb.sym.Dropout(x)), (300, 400))[0]
    assert (twice == 0).mean() == pytest.approx(0.75, abs=0.005)  # each layer has its own mask


def test_dropout_modes_and_shared_axes():
    x = wb.sym.var("x")
    assert passes(wb.sym.Dropout(x), (9, 9), is_train=False)[0].all()
    output, _ = passes(wb.sym.Dropout(x, mode="always", axes=(2, 3)), (8, 9, 3, 3), is_train=False)
    assert (output == output[:, :, :1, :1]).all()
    assert 0 < output.mean() < 2


def test_rrelu_draws_its_slopes_only_in_training():
    net = wb.sym.LeakyReLU(wb.sym.var("x"), act_type="rrelu", lower_bound=0.1, upper_bound=0.3)
    output, slopes = passes(net, (100, 100), sign=-1)
    np.testing.assert_array_equal(output, -slopes)
    assert (slopes.min(), slopes.mean(), slopes.max()) == pytest.approx((0.1, 0.2, 0.3), abs=0.003)
    assert (passes(net, (9, 9))[1] == 1).all()
    np.testing.assert_allclose(passes(net, (9, 9), is_train=False, sign=-1)[0], -0.2)


@pytest.mark.long_after(51)
@pytest.mark.parametrize("case", operators.CASES, ids=str)
def test_arrays_and_reloaded_graphs_compute_as_symbols_do(case):
    symbol = case.symbol(wb)
    assert wb.sym.load_json(symbol.tojson()).tojson() == symbol.tojson()
    arrays = {name: wb.nd.array(values) for name, values in case.values(symbol).items()}
    for array in arrays.values():
        array.attach_grad()
    with wb.autograd.record(case.is_train):
        output = getattr(wb.nd, case.operator)(*arrays.values(), **case.attributes)
        output = operators.joined(wb.nd, output) if isinstance(output, list) else output
    output.backward(
        wb.nd.array(np.random.RandomState(1).normal(size=output.shape), dtype=output.dtype)
    )
    found = {"output": output} | arrays | {f"gradient of {k}": a.grad for k, a in arrays.items()}
    expected = operators.results(wb, case)
    store.assert_agree({key: found[key].asnumpy() for key in expected}, expected)


@pytest.mark.parametrize(("dtype", "error"), [("float32", 2e-6), ("float64", 1e-12)])
def test_gelu_is_exact_far_into_its_tail(dtype, error):
    x = wb.nd.array(np.linspace(-9, 9, 1001), dtype=dtype)
    expected = [v * math.erfc(-v / math.sqrt(2)) / 2 for v in x.tolist()]
    executor = wb.sym.LeakyReLU(wb.sym.var("x"), act_type="gelu").bind(wb.cpu(), [x])
    for found in (wb.nd.LeakyReLU(x, act_type="gelu"), executor.forward()[0]):
        np.testing.assert_allclose(found, expected, rtol=2 * error)


def test_layer_norm_keeps_its_precision_far_from_zero_and_in_float16():
    for values, dtype in ((1e6 + np.array([-1, 1]), "float32"), ([-3000, 3000], "float16")):
        x, one = wb.nd.array([values], dtype=dtype), wb.nd.ones(2, dtype=dtype)
        np.testing.assert_allclose(wb.nd.LayerNorm(x, one, 0 * one), [[-1, 1]], rtol=1e-4)


def test_lengths_are_limited_to_the_steps_and_padding_may_hold_anything():
    x, lengths = (
        wb.nd.array([[np.nan, 1, 2], [np.nan, 3, 4]]),
        wb.nd.array([0, 9, 1], dtype="int64"),
    )
    assert wb.nd.SequenceMask(x, lengths, True).tolist() == [[0, 1, 2], [0, 3, 0]]
    assert wb.nd.SequenceLast(x, lengths, True).tolist() == [0, 3, 2]
    assert wb.nd.SequenceReverse(x, lengths, True)[:, 1:].tolist() == [[3, 2], [1, 4]]


def test_sorting_keeps_ties_in_order_and_nan_in_sight():
    x = wb.nd.array([1, 0, 1, 0], dtype="uint8")
    assert (x.topk(k=3).tolist(), x.argsort().tolist()) == ([0, 2, 1], [1, 3, 0, 2])
    assert (x.sort().dtype, x.topk().dtype) == (np.uint8, np.float32)
    assert wb.nd.array([1, np.nan, 2]).topk().item() == 1
    both = wb.sym.var("x", dtype="int64").topk(ret_typ="both")
    assert both.infer_type()[1] == [np.int64, np.float32]


def test_take_can_refuse_an_index():
    x = wb.nd.arange(3)
    assert x.take(wb.nd.array([-1, 0]), mode="raise").tolist() == [2, 0]
    with pytest.raises(ValueError, match=r"take: axis 0 of shape \(3,\) has no index 3"):
        x.take(wb.nd.array([0, 3]), mode="raise")


@pytest.mark.parametrize("scale", [2, 3])
def test_bilinear_upsampling_starts_as_an_interpolation(scale):
    how = BILINEAR | {"scale": scale, "num_filter": 1, "name": "upsampling"}
    larger = wb.sym.UpSampling(wb.sym.var("data"), **how)
    run = wb.Run(wb.sym.FullyConnected(larger, num_hidden=2), (np.ones((8, 2, 2)), [0, 1] * 4))
    weight = wb.nd.zeros(run.params["upsampling_weight"].shape)
    wb.init.Xavier()("upsampling_weight", weight)
    np.testing.assert_array_equal(weight, run.params["upsampling_weight"])
    ramp = wb.nd.arange(4).tile((1, 1, 4, 1))
    inner = wb.nd.UpSampling(ramp, weight, **how)[0, 0, scale, scale:-scale]
    expected = (np.arange(scale, 3 * scale) + 0.5) / scale - 0.5
    np.testing.assert_allclose(inner, expected, rtol=1e-6)


def test_none_is_a_setting_by_name_and_by_position():
    x = wb.nd.array([[1, 4], [3, 2]])
    assert x.topk(None, 1).tolist() == x.topk(axis=None).tolist() == [1]
    assert x.sum(None, True).tolist() == [[10]]


def test_only_an_activation_that_loses_nothing_stays_in_float16():
    x = wb.sym.var("x", dtype="float16")
    assert wb.sym.Group([x.relu(), x.tanh()]).infer_type()[1] == [np.float16, np.float32]


def test_the_shapes_of_states_and_lengths_follow_from_the_data():
    sizes = {"state_size": 4, "num_layers": 2, "projection_size": 3}
    steps = wb.sym.RNN(wb.sym.var("x"), mode="lstm", name="rnn", **sizes)
    net = wb.sym.SequenceLast(steps, wb.sym.var("lengths"), use_sequence_length=True)
    arguments, outputs, _ = net.infer_shape(x=(7, 5, 6))
    assert (arguments[2:], outputs) == ([(2, 5, 3), (2, 5, 4), (5,)], [(5, 3)])
