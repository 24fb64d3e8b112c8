"""Random operators. Each bound is about five standard errors, and the seeds are fixed."""

import math

import numpy as np
import pytest

import workbench as wb
from support.models import run_onnx
from workbench import nd, sym
from workbench.export.onnx_graph import encode_onnx
from workbench.graph.symbol import heads_of

COUNT = 40_000


def eagerly(function, x):
    result = function(nd, nd.array(x))
    return [array.asnumpy() for array in (result if isinstance(result, list) else [result])]


def in_an_executor(function, x):
    symbol = sym.load_json(function(sym, sym.var("x")).tojson())
    return [array.asnumpy() for array in symbol.bind(wb.cpu(), [nd.array(x)]).forward()]


def in_onnx(function, x):
    pytest.importorskip("onnxruntime").set_seed(0)
    model = encode_onnx(heads_of(function(sym, sym.var("x"))), {}, {"x": x.shape[1:]}, {})
    return run_onnx(model, x=x)


@pytest.fixture(params=[eagerly, in_an_executor, in_onnx])
def draw(request):
    wb.random.seed(0)
    return request.param


def distance(values, cdf):
    """Kolmogorov's, scaled so that above 2 it has a chance of 1 in 1,500."""
    expected = np.vectorize(cdf)(np.sort(values, axis=None).astype(float))
    return abs(expected - (np.arange(values.size) + 0.5) / values.size).max() * values.size**0.5


def test_normal_like(draw):
    (x,) = draw(lambda F, x: F.random.normal_like(x, 3, 2), np.ones((COUNT // 8, 2, 2, 2)))
    assert (x.shape, x.dtype) == ((COUNT // 8, 2, 2, 2), np.float32)
    assert distance(x, lambda v: math.erfc((3 - v) / 2 / 2**0.5) / 2) < 2
    assert abs(np.corrcoef(x.reshape(-1, 8).T) - np.eye(8)).max() < 0.07


def test_uniform_like(draw):
    (x,) = draw(lambda F, x: F.random.uniform_like(x, -1, 3), np.ones((COUNT // 2, 2)))
    assert -1 <= x.min() < x.max() <= 3
    assert distance(x, lambda v: (v + 1) / 4) < 2


def test_two_draws_are_independent(draw):
    def twice(F, x):
        return F.stack(F.random.normal_like(x), F.random.normal_like(x), axis=1)

    (x,) = draw(twice, np.ones(COUNT))
    assert abs(np.corrcoef(x.T)[0, 1]) < 0.025


def test_multinomial(draw):
    p = np.array([[0.1, 0, 0.6, 0.3], [0, 0.5, 0.5, 0]])
    draws, logarithms = draw(lambda F, x: F.random.multinomial(x, COUNT, get_prob=True), p)
    assert (draws.shape, draws.dtype) == ((2, COUNT), np.int32)
    shares = np.array([np.bincount(row, minlength=4) for row in draws]) / COUNT
    assert (abs(shares - p) <= 5 * np.sqrt(p * (1 - p) / COUNT)).all()
    np.testing.assert_allclose(logarithms, np.log(np.take_along_axis(p, draws, 1)), rtol=1e-5)


def test_multinomial_draws_anew_for_each_row_and_takes_any_total(draw):
    (draws,) = draw(lambda F, x: F.sample_multinomial(x), np.tile([1.0, 3.0], (COUNT, 1)))
    assert draws.shape == (COUNT,)
    assert abs(draws.mean() - 0.75) < 0.011


def test_the_gradient_of_a_drawn_probability_is_that_of_its_logarithm():
    p = nd.array([[0.25, 0.75], [0.5, 0.5]])
    p.attach_grad()
    with wb.autograd.record():
        draws, logarithms = nd.random.multinomial(p, 9, get_prob=True)
    logarithms.backward()
    np.testing.assert_allclose(p.grad, draws.one_hot(2).sum(1) / p, rtol=1e-6)


@pytest.mark.parametrize("p", [[2, -1], [0, 0], [np.nan, 1], [np.inf, 1]])
def test_multinomial_refuses_what_are_no_probabilities(p):
    with pytest.raises(ValueError, match=r"multinomial needs finite probabilities.*softmax"):
        nd.random.multinomial(nd.array([[1, 0], p]))


def test_shuffle_keeps_rows_whole(draw):
    x = np.arange(COUNT * 2).reshape(-1, 2)
    (rows,) = draw(lambda F, x: F.random.shuffle(x), x)
    np.testing.assert_array_equal(rows[rows[:, 0].argsort()], x)
    assert abs(np.corrcoef(rows[:, 0], x[:, 0])[0, 1]) < 0.025
    assert abs((np.diff(rows[:, 0]) > 0).mean() - 0.5) < 0.01


def test_a_gradient_follows_its_shuffled_row():
    x = nd.arange(20).reshape(10, 2)
    x.attach_grad()
    with wb.autograd.record():
        y = nd.shuffle(x)
    y.backward(y.detach())
    np.testing.assert_array_equal(x.grad, x)


def test_randint_and_randn():
    wb.random.seed(0)
    x = nd.random.randint(-1, 3, COUNT).asnumpy()
    assert x.dtype == np.int32
    np.testing.assert_allclose(np.bincount(x + 1) / COUNT, [0.25] * 4, atol=0.011)
    assert nd.random.randint(2**40, 2**40 + 1, dtype="int64").item() == 2**40
    x = nd.random.randn(COUNT // 2, 2, loc=1).asnumpy()
    assert x.shape == (COUNT // 2, 2)
    assert distance(x, lambda v: math.erfc((1 - v) / 2**0.5) / 2) < 2
    with pytest.raises(ValueError, match="randint needs low below high, both within int32"):
        nd.random.randint(0, 2**40)


def test_each_pass_draws_anew_and_the_seed_repeats_them():
    executor = sym.random.normal_like(sym.var("x")).simple_bind(wb.cpu(), x=(5,))

    def passes():
        wb.random.seed(1)
        return [executor.forward()[0].tolist() for _ in range(2)]

    first, second = passes()
    assert first != second
    assert passes() == [first, second]
