import importlib
import inspect
import pickle
import threading

import numpy as np
import pytest

import workbench as mx
from workbench import nd, sym
from workbench.ops.array_operator import ArrayOperator
from workbench.ops.operator import defines

X = sym.var("x")


@pytest.mark.parametrize(
    ("kind", "mistake"),
    [
        (ValueError, lambda: nd.zeros(1, mx.gpu(99))),
        (ValueError, lambda: nd.array([1]).as_in_context(mx.gpu(99))),
        (ValueError, lambda: nd.ones(2) + nd.ones(3)),
        (ValueError, lambda: nd.ones(2).reshape(3)),
        (ValueError, lambda: nd.sum(nd.ones(2), colour="red")),
        (ValueError, lambda: sym.Activation(X, act_type="other")),
        (TypeError, lambda: nd.dot(nd.ones(2))),
        (TypeError, lambda: sym.relu(nd.ones(2))),
        (TypeError, lambda: bool(X)),
        (ValueError, lambda: sym.dot(X, X).simple_bind(mx.cpu(), x=(2, 3))),
        (ValueError, lambda: X.bind(mx.cpu(), {})),
        (ValueError, lambda: X.simple_bind(mx.cpu(), x=(2,)).forward(x=[1, 2, 3])),
        (ValueError, lambda: nd.load_frombuffer(b"nothing")),
        (ValueError, lambda: nd.random.gamma(-1)),
        (ValueError, lambda: nd.sample_poisson(nd.array([1, -1]))),
    ],
)
def test_an_error_is_mxnets_and_of_its_usual_kind(kind, mistake):
    with pytest.raises(mx.base.MXNetError) as caught:
        mistake()
    assert isinstance(caught.value, kind)


def test_a_device_is_the_default_within_its_block_and_on_its_thread():
    elsewhere = []
    with mx.Context("cpu", 1):
        with mx.cpu(2):
            assert nd.random_normal(shape=2).context == mx.cpu(2)
        assert {nd.empty(1).context, nd.array([1]).context, X.eval(x=nd.ones(1))[0].context} == {
            mx.cpu(1)
        }
        thread = threading.Thread(target=lambda: elsewhere.append(mx.current_context()))
        thread.start()
        thread.join()
    assert [*elsewhere, mx.context.current_context(), mx.cpu_pinned()] == [mx.cpu()] * 3
    assert pickle.loads(pickle.dumps(mx.gpu(1))) == mx.Context(mx.gpu(1))


def test_an_operator_appears_in_its_family_whenever_it_is_registered():
    @defines("_linalg_halved")
    class Halved(ArrayOperator):
        """x/2."""

        def forward(self, data):
            return data / 2

        def backward(self, d_out, out, data):
            return d_out / 2

    assert (
        nd.linalg.halved(nd.ones(1)).item() == nd._internal._linalg_halved(nd.ones(1)).item() == 0.5
    )
    assert "halved" in dir(sym.linalg)
    with mx.name.NameManager():
        assert sym.linalg.halved(X).name == "halved0"
    assert importlib.import_module("workbench.contrib.symbol") is sym.contrib
    with pytest.raises(AttributeError, match=r"nd\.contrib has no 'halved'"):
        _ = nd.contrib.halved


def test_every_operator_shows_all_its_arguments():
    for name, entry in mx.catalog("operator").items():
        function = nd.op.__getattr__(name)
        parameters = inspect.signature(function).parameters
        assert entry.settings.keys() <= parameters.keys(), name
        assert all(f"{key}: " in function.__doc__ for key in parameters), name
    assert list(inspect.signature(sym.Convolution).parameters)[:4] == [
        "data",
        "weight",
        "bias",
        "kernel",
    ]
    assert next(iter(inspect.signature(nd.ones(1).sum).parameters)) == "axis"


@pytest.mark.parametrize(
    ("use", "words"),
    [
        (lambda: nd.zeros(2, stype="csr"), "Sparse arrays"),
        (lambda: nd.ones(2).tostype("row_sparse"), "dense arrays hold"),
        (lambda: sym.var("w", stype="row_sparse"), "Sparse arrays"),
        (lambda: nd.sparse.csr_matrix, "no sparse arrays"),
        (lambda: importlib.import_module("workbench.numpy").ones, "Use mx.nd"),
        (lambda: mx.npx.set_np, "mx.npx.set_np is not available"),
        (lambda: mx.profiler.set_state, "cProfile"),
        (lambda: mx.base._LIB, "no C API"),
    ],
)
def test_what_is_lacking_gives_the_way_round(use, words):
    with pytest.raises(NotImplementedError, match=words):
        use()


def test_what_is_lacking_stays_out_of_the_way():
    assert "np" not in mx.__all__
    assert not hasattr(mx.np, "ones")
    assert not isinstance(nd.ones(1), nd.sparse.CSRNDArray)


def test_inplace_gives_views():
    a = nd.zeros((2, 1, 2))
    views, copy = [a.flatten(True), a.squeeze(inplace=True), a.expand_dims(0, True)], a.flatten()
    a += 7
    a %= 4
    assert [view.sum().item() for view in (*views, copy)] == [12, 12, 12, 0]


def test_memory_is_shared_with_numpy_and_through_dlpack():
    values = np.zeros(2, np.int32)
    a = nd.from_numpy(values)
    b = nd.from_dlpack(a.to_dlpack_for_read())
    a[1] = 5
    assert values.tolist() == b.tolist() == [0, 5]
    assert b.dtype == np.int32


def test_a_recorded_array_pickles_as_its_values():
    (x := nd.ones(2)).attach_grad()
    with mx.autograd.record():
        y = x * 2
    assert pickle.loads(pickle.dumps(y)).tolist() == [2, 2]


@pytest.mark.parametrize("draw", [nd.random.uniform, nd.random_uniform, mx.random.gamma])
def test_out_gives_a_draw_its_shape_and_the_seed_repeats_it(draw):
    first, second = nd.zeros((2, 3)), nd.zeros((2, 3))
    for out in (first, second):
        mx.random.seed(-1, ctx=mx.cpu())
        assert draw(1, 2, out=out) is out
    assert first.tolist() == second.tolist()
    assert len(np.unique(first.asnumpy())) == 6


def test_a_hybridized_block_draws_anew_in_each_pass():
    class Noisy(mx.gluon.HybridBlock):
        def hybrid_forward(self, F, x):
            return x + F.random.normal(shape=(2, 3)) + F.ones((2, 3))

    (block := Noisy()).hybridize()
    assert block(nd.zeros((2, 3))).tolist() != block(nd.zeros((2, 3))).tolist()


def test_a_numpy_array_may_be_a_setting_but_no_input():
    shape = np.array([2, 3])
    assert nd.ones(1).broadcast_to(shape).shape == nd.random_normal(shape=shape).shape == (2, 3)
    for mistake in (lambda: nd.dot(nd.ones(2), shape), lambda: nd.relu(data=shape)):
        with pytest.raises(TypeError, match="must be of type NDArray, not ndarray"):
            mistake()


def test_the_classes_are_at_the_paths_that_mxnet_prints():
    assert importlib.import_module("workbench.ndarray.ndarray").NDArray is nd.NDArray
    assert mx.symbol.symbol.Symbol is sym.Symbol
