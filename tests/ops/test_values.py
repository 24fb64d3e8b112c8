"""Forward results, against figures worked by hand."""

import numpy as np
import pytest

import workbench as wb
from support.gradients import bind

IMAGE = np.arange(1, 10).reshape(1, 1, 3, 3)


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
        ("Convolution", {"kernel": (3, 3), "num_filter": 4, "num_group": 2}, "num_group=2"),
        ("Convolution", {"kernel": (3,), "num_filter": 4}, r"kernel must be \(height, width\)"),
        ("Convolution", {"kernel": (3, 3)}, "needs the setting 'num_filter'"),
        ("FullyConnected", {"num_hidden": 3, "hidden": 1}, "no setting 'hidden'"),
        ("FullyConnected", {"num_hidden": 0}, "num_hidden must be at least 1"),
        ("Pooling", {"kernel": (2, 2), "pool_type": "lp"}, "pool_type='lp'"),
        ("Activation", {"act_type": "swish"}, "'relu', 'sigmoid'"),
        ("SoftmaxOutput", {"multi_output": True}, "multi_output"),
    ],
)
def test_bad_attributes_are_named(name, attributes, message):
    with pytest.raises(ValueError, match=message):
        getattr(wb.sym, name)(wb.sym.var("x"), **attributes)


def test_tuning_hints_and_text_attributes_are_accepted():
    net = wb.sym.Convolution(wb.sym.var("x"), kernel="(3L, 3L)", num_filter="2", workspace=512)
    assert net.infer_shape(x=(1, 1, 5, 5))[1] == [(1, 2, 3, 3)]
