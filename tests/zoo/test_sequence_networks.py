import numpy as np
import onnx
import pytest

import workbench as wb
from support.gradients import bind, random_arguments
from support.models import assert_close, run_onnx
from workbench.backend.reference import attention, recurrent
from workbench.export.onnx_graph import encode_onnx
from workbench.graph.symbol import heads_of
from workbench.trained.heads import head_arrays, with_outputs
from workbench.zoo import Sample

TOKENS, STEPS = 11, 8
LANGUAGE, TEXT = Sample((STEPS,), TOKENS, (STEPS,)), Sample((STEPS,), TOKENS)
NETWORKS = [wb.zoo.gpt, wb.zoo.lstm]


def scorer(symbol):
    """A function from ids to scores, with the same random parameters in each call."""
    arrays = {name: a / 3 for name, a in random_arguments(symbol, data=(1, STEPS)).items()}
    return lambda ids: bind(symbol, arrays | {"data": ids}, np.float32).forward()[0].asnumpy()


def influence(network):
    """At [i, j], whether the scores at step j change by a single bit with the token at step i."""
    scores, ids = scorer(network(TOKENS, LANGUAGE, width=8)), np.arange(1, STEPS + 1)
    changed = np.where(np.eye(STEPS), 0, ids)
    return (scores(changed) != scores(np.tile(ids, (STEPS, 1)))).any(axis=2)


@pytest.mark.parametrize("network", NETWORKS)
def test_each_position_sees_all_earlier_ones_and_no_later_one(network):
    np.testing.assert_array_equal(influence(network), np.triu(np.ones((STEPS, STEPS), bool)))


@pytest.mark.parametrize("network", NETWORKS)
def test_that_check_catches_a_network_that_looks_ahead(network, monkeypatch):
    softmax, in_order = attention.softmax, recurrent.Sweep.in_order
    monkeypatch.setattr(attention, "softmax", lambda *args: softmax(*args[:3], False, *args[4:]))
    monkeypatch.setattr(recurrent.Sweep, "in_order", lambda *args: in_order(*args)[::-1])
    assert np.tril(influence(network), -1).any()


@pytest.mark.parametrize("network", NETWORKS)
def test_padding_does_not_change_the_scores_of_a_text(network):
    scores = scorer(network(3, TEXT, width=8))
    padded = scores(np.array([[4, 2, 9, 0, 0, 0, 0, 0], [0] * STEPS, range(1, 9)]))
    assert padded.shape == (3, 3)
    assert np.isfinite(padded).all()
    np.testing.assert_allclose(padded[:1], scores(np.array([[4, 2, 9]])), atol=1e-6)
    assert abs(padded[0] - scores(np.array([[4, 2, 9, 1]]))).max() > 1e-3


def test_gpt_has_the_parameters_of_nanogpt_and_refuses_too_long_a_text():
    net = wb.zoo.gpt(65)
    shapes, (output,), _ = net.infer_shape(data=(12, 64))
    arrays = dict(zip(net.list_arguments(), shapes, strict=True))
    learned = sum(np.prod(s) for name, s in arrays.items() if name.endswith(("weight", "gamma")))
    assert output == (12, 64, 65)
    assert learned == 65 * 128 + 64 * 128 + 4 * (12 * 128**2 + 2 * 128) + 128
    with pytest.raises(ValueError, match="position: axis 1 may be at most 64 long, not 65"):
        net.infer_shape(data=(12, 65))


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("sample", [LANGUAGE, TEXT])
def test_a_new_head_may_have_another_size(network, sample):
    net = with_outputs(network(TOKENS, sample, width=8), 5)
    assert net.infer_shape(data=(2, STEPS))[1] == [(2, *sample.target_shape, 5)]
    is_tied = (network, sample) == (wb.zoo.gpt, LANGUAGE)
    assert ("embedding_weight" in head_arrays(net)) == is_tied


@pytest.mark.parametrize("network", NETWORKS)
@pytest.mark.parametrize("sample", [LANGUAGE, TEXT])
def test_onnx_takes_integers_in_batches_of_any_size(network, sample):
    net = network(TOKENS, sample, width=8)
    params = {name: np.float32(a / 3) for name, a in random_arguments(net, data=(1, STEPS)).items()}
    del params["data"]
    model = encode_onnx(heads_of(net), params, {"data": (STEPS,)}, {})
    assert (
        onnx.load_from_string(model).graph.input[0].type.tensor_type.elem_type
        == onnx.TensorProto.INT64
    )
    ids = np.tril(np.random.default_rng(0).integers(1, TOKENS, (5, STEPS)), 2)
    for batch in (ids[:1], ids):
        assert_close(run_onnx(model, data=batch)[0], scorer(net)(batch))


def test_gpt_refuses_numbers():
    with pytest.raises(ValueError, match="gpt reads texts"):
        wb.Run("gpt", "moons")


@pytest.mark.parametrize("shape", [(6,), (6, 2), (1, 6, 2), (3, 6, 2)])
def test_lstm_remembers_the_start_of_a_series(shape):
    x = np.random.default_rng(0).normal(size=(2000, *shape))
    labels = x.reshape(len(x), -1)[:, 0] > 0
    network = {"name": "lstm", "layers": 1, "width": 16}
    run = wb.Run(network, (x, labels), lr=0.01, clip_norm=1, epochs=4, batch_size=32).fit()
    assert run.history[-1]["val_accuracy"] > 0.85
