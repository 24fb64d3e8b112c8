"""Attention and recurrent layers, beyond the numbers that the golden files hold."""

import numpy as np
import pytest

import workbench as wb
from golden import operators, sequences, store
from support.gradients import bind, check_gradients
from support.models import assert_close, run_onnx
from workbench import nd, sym
from workbench.gluon import nn, rnn
from workbench.graph.for_mxnet import in_mxnets_operators

LENGTHS = [5, 2, 0]


def drawn(*shape):
    return nd.array(np.random.default_rng(shape).normal(size=shape))


def ready(block, is_hybrid=False):
    wb.random.seed(0)
    block.initialize(wb.init.Normal(0.5))
    block.hybridize(is_hybrid)
    return block


@pytest.mark.parametrize("is_hybrid", [False, True])
def test_attention_is_its_formula(is_hybrid):
    layer, x, memory = ready(nn.MultiHeadAttention(6, 2), is_hybrid), drawn(3, 4, 7), drawn(3, 5, 2)
    for _ in range(2):  # the first call only settles the shapes
        found = layer(x, memory, None, nd.array(LENGTHS))
    query, key, value = (
        part(source).asnumpy().reshape(3, -1, 2, 3)
        for part, source in ((layer.query, x), (layer.key, memory), (layer.value, memory))
    )
    powers = np.exp(np.einsum("nqhd,nkhd->nhqk", query, key) / 3**0.5)
    powers *= np.arange(5) < np.reshape(LENGTHS, (3, 1, 1, 1))
    weights = powers / np.maximum(powers.sum(axis=3, keepdims=True), 1e-30)
    sums = nd.array(np.einsum("nhqk,nkhd->nqhd", weights, value).reshape(3, 4, 6))
    np.testing.assert_allclose(found, layer.output(sums), atol=1e-5)
    shown = layer.attention_weights(x, memory, valid_length=nd.array(LENGTHS, dtype="int32"))
    np.testing.assert_allclose(shown, weights, atol=1e-6)


@pytest.mark.parametrize(
    "symbol",
    [
        sym.Attention(*map(sym.var, "xyz"), num_heads=2, p=0.4),
        sym.Recurrent(sym.var("x"), state_size=2, num_layers=2, mode="gru", p=0.4),
    ],
    ids=["attention", "recurrent"],
)
def test_dropout_acts_only_in_training_and_has_its_gradient(symbol, monkeypatch):
    given = dict.fromkeys(set("xyz") & set(symbol.list_arguments()), (2, 3, 4))
    shapes, generator = symbol.infer_shape(**given)[0], np.random.default_rng(0)
    values = {
        n: generator.normal(size=s) for n, s in zip(symbol.list_arguments(), shapes, strict=True)
    }
    executor = bind(symbol, values)
    outputs = [executor.forward(mode)[0].asnumpy() for mode in (False, False, True, True)]
    assert [np.array_equal(outputs[i], outputs[i + 1]) for i in range(3)] == [True, False, False]
    monkeypatch.setattr("workbench.graph.executor.draw_seed", lambda generator: 7)
    check_gradients(symbol, values)


@pytest.mark.parametrize("is_hybrid", [False, True])
@pytest.mark.parametrize("kind", [rnn.RNN, rnn.LSTM, rnn.GRU])
def test_a_padded_sample_gives_what_it_gives_alone(kind, is_hybrid):
    layer = ready(kind(3, 2, layout="NTC", bidirectional=True, input_size=2), is_hybrid)
    x, first = drawn(3, 5, 2), layer.begin_state(3, nd.random.normal)
    x[1, 2:] = np.nan
    output, last = layer(x, first, sequence_length=nd.array(LENGTHS))
    alone, its_last = layer(x[1:2, :2], [state[:, 1:2] for state in first])
    np.testing.assert_allclose(output[1:2, :2], alone, atol=1e-5)
    assert not output[1:, 2:].asnumpy().any()
    for before, after, own in zip(first, last, its_last, strict=True):
        np.testing.assert_allclose(after[:, 1:2], own, atol=1e-5)
        np.testing.assert_array_equal(after[:, 2], before[:, 2])


def test_a_block_that_passes_states_on_is_traced():
    class Stepper(nn.HybridBlock):
        kinds = set()  # noqa: RUF012

        def __init__(self):
            super().__init__()
            self.lstm = rnn.LSTM(3, input_size=2)

        def hybrid_forward(self, F, x, states):
            self.kinds.add(F)
            return self.lstm(x, states)

    net, x = ready(Stepper(), is_hybrid=True), drawn(4, 1, 2)
    states = net.lstm.begin_state(1)
    for t in range(4):
        output, states = net(x[t : t + 1], states)
    assert net.kinds == {sym}
    np.testing.assert_allclose(output, net.lstm(x)[3:], atol=1e-6)


class Unrolled(nn.HybridBlock):
    def __init__(self, cell):
        super().__init__()
        self.cell = cell

    def hybrid_forward(self, F, x):
        return self.cell.unroll(5, x, merge_outputs=True)[0]


READERS = {
    "lstm": lambda: rnn.LSTM(8, 2, "NTC", 0.1, bidirectional=True),
    "gru": lambda: rnn.GRU(8, layout="NTC"),
    "cells": lambda: Unrolled(rnn.BidirectionalCell(rnn.LSTMCell(8), rnn.RNNCell(4))),
    "attention": lambda: nn.MultiHeadAttention(8, 2, dropout=0.1, causal=True),
}


@pytest.mark.long_after(2)
@pytest.mark.parametrize("reader", READERS)
def test_a_run_traces_trains_and_exports_it(reader):
    x = np.random.default_rng(0).normal(size=(400, 5, 2)).astype(np.float32)
    net = nn.HybridSequential()
    net.add(READERS[reader](), nn.Dense(2))
    run = wb.Run(net, (x, x[:, 0, 0] > 0), lr=0.03, epochs=8, batch_size=32).fit()
    assert run.history[-1]["val_accuracy"] > 0.85
    expected = run.predict(x[:7])
    for format in (
        "mxnet",
        "safetensors",
        "onnx",
    ):  # none of which takes a block that is not traced
        path = run.export(format, format)[0]
        assert_close(wb.model.load(path).predict(x[:7]), expected)
    batch = wb.model.load(path)._card.scaling.scale * x[:7]
    assert_close(run_onnx(path, x=batch[:, None])[0], expected)


def test_an_lstm_that_mxnet_exported_predicts():
    found = sequences.stored()["exported"]
    for name in ("net-symbol.json", "net-0000.params"):
        found[name].tofile(name)
    model = wb.model.load("net-0000.params", shape=(5, 2), scale=1)
    assert_close(model.predict(found["x"]), found["scores"])


OURS = [case for case in sequences.CASES if case.operator in ("Attention", "Recurrent")]


@pytest.mark.long_after(9)
@pytest.mark.parametrize("case", OURS, ids=str)
def test_it_is_the_same_from_json_and_in_mxnets_operators(case):
    class Respelled(sequences.AllOutputs):
        def symbol(self, mx):
            symbol = sym.load_json(case.symbol(mx).tojson())
            return sym.load_json(in_mxnets_operators(symbol, {}).tojson())

        def values(self, symbol):
            return case.values(case.symbol(wb))

    assert f'"op": "{case.operator}"' in case.symbol(wb).tojson()
    assert f'"op": "{case.operator}"' not in Respelled(*case).symbol(wb).tojson()
    store.assert_agree(operators.results(wb, Respelled(*case)), sequences.stored()[str(case)])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.MultiHeadAttention(10, 4), "4 heads cannot share 10 units"),
        (lambda: ready(nn.MultiHeadAttention(4, 2))(drawn(3, 4)), r"\(batch, steps, width\)"),
        (
            lambda: ready(nn.MultiHeadAttention(4, 2))(drawn(3, 5, 4), mask=drawn(5, 5)),
            r"mask must have shape \(3, 5\) or \(3, 5, 5\), not \(5, 5\)",
        ),
        (
            lambda: ready(nn.MultiHeadAttention(4, 2))(drawn(3, 5, 4), valid_length=drawn(5)),
            r"valid_length has shape \(5,\)",
        ),
        (lambda: rnn.LSTM(4, layout="NCT"), "layout"),
        (lambda: ready(rnn.LSTM(4))(drawn(3, 5)), r"takes \(steps, batch, features\)"),
        (lambda: ready(rnn.LSTM(4))(drawn(5, 3, 2), drawn(1, 3, 4)), "takes 2 states, not 1"),
        (lambda: ready(rnn.GRU(4))(drawn(5, 3, 2), drawn(1, 5, 4)), r"needs \(1, 3, 4\)"),
        (lambda: ready(rnn.GRU(4, use_sequence_length=True))(drawn(5, 3, 2)), "sequence_length"),
        (lambda: rnn.GRU(4).begin_state(), "needs a batch_size"),
        (lambda: ready(rnn.GRUCell(4))(drawn(3, 2), drawn(1, 4)), r"\(3, 4\) and \(1, 4\)"),
        (lambda: ready(rnn.GRUCell(4)).unroll(2, drawn(3, 4, 2)), "4 steps, but a length of 2"),
        (
            lambda: sym.RNN(
                sym.var("x"), state_size=4, num_layers=1, mode="gru", projection_size=2
            ),
            "for an LSTM, not gru",
        ),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
