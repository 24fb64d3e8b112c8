import numpy as np
import pytest

import workbench as wb
from golden.scripts import random
from workbench import autograd, gluon, nd
from workbench.gluon import contrib, nn, rnn

X = nd.array(random(0, 4, 3))


def ready(block):
    block.initialize()
    return block


def test_functions_are_layers():
    net = nn.Sequential()
    net.add(nn.Lambda("relu"), nn.HybridLambda(lambda F, x: F.sqrt(x)), nn.Lambda(abs))
    np.testing.assert_array_equal(net(X), X.relu().sqrt())
    assert "Lambda(relu)" in repr(net)
    with pytest.raises(ValueError, match="not 'rellu'"):
        nn.Lambda("rellu")


@pytest.mark.parametrize("kind", [contrib.nn.Concurrent, contrib.nn.HybridConcurrent])
def test_a_slice_of_branches_keeps_their_axis(kind):
    net = kind(axis=0)
    net.add(*(contrib.nn.Identity() for _ in range(3)))
    assert (net(X).shape, net[1:](X).shape) == ((12, 3), (8, 3))


@pytest.mark.parametrize("kind", [nn.Conv2D, nn.Conv2DTranspose])
def test_channels_may_come_last(kind):
    first, last, x = (
        ready(kind(4, (2, 3))),
        ready(kind(4, (2, 3), layout="NHWC")),
        random(0, 2, 5, 4, 6),
    )
    expected = first(nd.array(x)).transpose(0, 2, 3, 1)
    last.weight.set_data(first.weight.data().transpose(0, 2, 3, 1))
    np.testing.assert_allclose(last(nd.array(x.transpose(0, 2, 3, 1))), expected, atol=1e-6)


def test_a_transposed_convolution_of_volumes_is_the_gradient_of_one():
    there = ready(nn.Conv3D(2, 2, (1, 2, 1), use_bias=False))
    back = nn.Conv3DTranspose(3, 2, (1, 2, 1), use_bias=False, params=there.params)
    (x := nd.array(random(0, 1, 3, 3, 4, 2))).attach_grad()
    with autograd.record():
        y = there(x)
    y.backward(y)
    np.testing.assert_allclose(back(y), x.grad, atol=1e-6)


def test_statistics_are_not_quietly_left_unshared():
    layer = contrib.nn.SyncBatchNorm(num_devices=2)
    layer.initialize(ctx=[wb.cpu(0), wb.cpu(1)])
    assert layer(X).shape == X.shape
    with autograd.record(), pytest.raises(wb.base.MXNetError, match="cannot share statistics"):
        layer(X)


def test_zoneout_keeps_some_values_of_the_step_before():
    wb.random.seed(0)
    cell, x = ready(rnn.ZoneoutCell(rnn.RNNCell(50), 0.3, 0.6)), nd.array(random(0, 40, 2, 3))
    np.testing.assert_array_equal(cell.unroll(2, x)[1][0], cell.base_cell.unroll(2, x)[1][0])
    with autograd.train_mode():
        (first, second), _ = cell.unroll(2, x)
        _, (state,) = cell.unroll(1, x[:, :1])
    assert (first == 0).mean().item() == pytest.approx(0.3, abs=0.04)
    assert (first == second).mean().item() == pytest.approx(0.3, abs=0.04)
    assert (state == 0).mean().item() == pytest.approx(0.6, abs=0.04)
    assert list(cell._by_path()) == [f"base_cell.{name}" for name in cell.base_cell._by_path()]


@pytest.mark.parametrize("states", [0, 0.5])
def test_variational_dropout_draws_once_for_each_sequence(states):
    wb.random.seed(0)
    cell = ready(contrib.rnn.VariationalDropoutCell(rnn.LSTMCell(20), 0, states, 0.5))
    with autograd.train_mode():
        (a, b), (c, _) = (cell.unroll(2, nd.ones((3, 2, 4)))[0] for _ in range(2))
    np.testing.assert_array_equal(a == 0, b == 0)
    assert ((a == 0) != (c == 0)).sum() > 10


def test_only_sample_weights_are_lined_up_with_the_samples():
    class Shifted(gluon.loss.Loss):
        def hybrid_forward(self, F, pred, label, shift, sample_weight=None):
            terms = (pred - label).sum(axis=1) + shift
            return gluon.loss._apply_weighting(F, terms, self._weight, sample_weight)

    assert Shifted(2)(X, X, nd.arange(4), nd.arange(4)).tolist() == [0, 2, 8, 18]


def test_a_count_of_zero_has_a_finite_likelihood():
    loss = gluon.loss.PoissonNLLLoss(compute_full=True)
    assert loss(nd.zeros(2), nd.zeros(2)).item() == 1
