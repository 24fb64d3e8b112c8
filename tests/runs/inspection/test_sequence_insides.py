"""Attention maps and embeddings, and the other insides of networks for sequences."""

import numpy as np
import pytest

import workbench as wb
from support.runs import assert_identical
from support.tasks import CASES, PROSE
from workbench.gluon import nn, rnn

GPT = {"name": "gpt", "layers": 2, "heads": 2, "width": 16}
SERIES = np.random.default_rng(0).normal(size=(40, 6, 2))


def on_series(*layers):
    net = nn.HybridSequential()
    net.add(*layers, nn.Dense(2))
    return wb.Run(net, (SERIES, SERIES[:, 0, 0] > 0)).inspect()


def test_a_language_models_attention_is_that_of_its_queries_and_keys():
    run, twin = (wb.Run(GPT, CASES["language"].load("language"), lr=0.02, epochs=8) for _ in "ab")
    copy = run.fit(steps=4).inspect()
    maps, layers = copy.attention("the cat"), copy.feature_maps("the cat")
    assert list(maps) == ["block1.attention", "block2.attention"]
    own = maps["block2.attention"]
    assert own.queries == own.keys == list("the cat")
    query, key = (layers[f"block2.{part}"][:7].reshape(7, 2, 8) for part in ("query", "key"))
    powers = np.tril(np.exp(np.einsum("qhd,khd->hqk", query, key) / 8**0.5))
    np.testing.assert_allclose(own.weights, powers / powers.sum(2, keepdims=True), atol=1e-5)
    assert copy.attention(PROSE[:40])["block1.attention"].keys == list(PROSE[24:40])
    assert_identical(run.fit(), twin.fit())


def test_a_texts_attention_has_its_words_and_no_padding():
    copy = wb.Run(GPT, CASES["text"].load("text")).inspect()
    own = copy.attention("A splendid film")["block1.attention"]
    assert own.keys == ["a", "<?>", "film"]
    np.testing.assert_allclose(own.weights.sum(axis=2), np.ones((2, 3)), rtol=1e-5)
    with pytest.raises(ValueError, match="one sample, not of 2"):
        copy.attention(["good", "bad"])


def test_steps_without_tokens_are_numbered():
    (own,) = on_series(nn.MultiHeadAttention(6, 3)).attention(SERIES[:1]).values()
    assert (own.weights.shape, own.queries) == ((3, 6, 6), list("012345"))


def test_words_of_one_mood_lie_together():
    model = {"name": "custom", "layers": "embedding 8"}
    run = wb.Run(model, CASES["text"].load("text"), lr=0.05, epochs=30).fit()
    own = run.inspect().embeddings()["embedding1"]
    assert own.tokens == list(run.vocabulary.tokens)
    np.testing.assert_array_equal(own.vectors, run.params["embedding1_weight"])
    side = dict(zip(own.tokens, np.sign(own.points[:, 0]), strict=True))
    assert side["good"] == side["great"] == side["lovely"] == -side["bad"] == -side["awful"]


@pytest.mark.parametrize("method", ["attention", "embeddings"])
def test_a_network_without_such_a_layer_says_so(method):
    with pytest.raises(ValueError, match=f"has no {method.rstrip('s')}"):
        getattr(on_series(), method)(*[SERIES[:1]] * (method == "attention"))


class TimeFirst(nn.HybridBlock):
    def __init__(self):
        super().__init__()
        self.gru, self.relu = rnn.GRU(5, prefix="gru_"), nn.Activation("relu", prefix="relu_")

    def hybrid_forward(self, F, x):
        return self.relu(self.gru(x.swapaxes(0, 1))).swapaxes(0, 1)


def test_feature_maps_have_every_step_wherever_the_batch_is():
    assert on_series(TimeFirst()).feature_maps(SERIES[:1])["gru_fwd"].shape == (6, 5)


@pytest.mark.parametrize("layers", ["dense 5", "conv1d 5", "lstm 5", "conv1d 5, maxpool1d"])
def test_the_units_of_a_sequence_are_its_features(layers):
    model = {"name": "custom", "layers": f"gru 3, {layers}, relu"}
    assert wb.Run(model, (SERIES, SERIES[:, 0, 0] > 0)).inspect().units()["units"].tolist() == [5]


def test_dead_units_are_counted_over_all_steps():
    biases = wb.init.Constant(np.array([-99, 0, 0, -99, 0]))
    assert on_series(TimeFirst()).units()["units"].tolist() == [5]
    for layer in (nn.Dense(5, "relu", flatten=False), nn.Conv1D(5, 1, activation="relu")):
        layer.bias.init = biases
        assert on_series(layer).units()[["units", "dead"]].values.tolist() == [[5, 2]]
