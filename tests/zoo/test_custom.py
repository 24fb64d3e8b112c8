"""The network "custom", for texts, series and masks."""

import numpy as np
import pytest

import workbench as wb
from support.gradients import bind, random_arguments
from support.models import assert_close
from support.tasks import CASES, reviews
from workbench.zoo import Sample

SERIES = np.random.default_rng(0).normal(size=(600, 6, 2))
CAUSAL = "embedding 8, positions, attention 2, conv1d 8 3, layernorm, gelu, lstm 8, gru 8, rnn 8"
SHORTER = (
    "conv1d 8 1, batchnorm, relu, groupnorm 2, maxpool1d, instancenorm, avgpool1d 1, attention 1"
)


def load(task):
    if task == "series":
        return wb.datasets.load((SERIES, SERIES[:, 3, 0] > 0))
    return CASES[task].load(task)


def custom(layers):
    return {"name": "custom", "layers": layers}


@pytest.mark.long_after(1)
@pytest.mark.parametrize(
    ("task", "layers", "least"),
    [
        ("language", CAUSAL, 0.6),
        ("language", "dense 64, relu", 0.45),
        ("text", "", 0.9),
        ("text", f"embedding 8, {SHORTER}", 0.9),
        ("text", "gru 8, globalpool, dense 8, relu", 0.9),
        ("series", "lstm 16", 0.9),
        ("series", "conv1d 4, relu", 0.9),
        ("segmentation", "conv 8, groupnorm, relu, maxpool, deconv 8, layernorm, dense 8", 0.9),
        ("segmentation", "avgpool, upsample, conv 8, instancenorm, gelu", 0.9),
    ],
)
def test_it_learns_and_exports(task, layers, least):
    data = load(task)
    run = wb.Run(custom(layers), data, lr=0.02, batch_size=16, epochs=30 - 24 * (task == "series"))
    assert run.fit().history[-1]["val_accuracy"] > least
    x, _ = data.val.arrays([0, 1])
    assert_close(wb.model.load(run.export("net.onnx")[0]).predict(x), run.predict(x))


def test_each_layer_ends_in_an_operator_of_its_name():
    shapes = {x.name: x.shape for x in wb.summary(custom(f"{SHORTER}, rnn 5"), load("series"))}
    names = [f"{layer.split()[0]}{n}" for n, layer in enumerate(SHORTER.split(","), 1)]
    assert [shapes[name] for name in names] == [(6, 8)] * 4 + [(3, 8)] * 4
    assert (shapes["rnn9"], shapes["last"]) == ((3, 5), (5,))


@pytest.mark.parametrize("layer", CAUSAL.split(",")[1:])
def test_no_layer_lets_a_language_model_look_ahead(layer):
    net = wb.zoo.custom(9, ["embedding 8", layer], Sample((6,), 9, (6,)))
    ids = np.array([[1, 2, 3, 4, 5, 6], [1, 2, 3, 8, 5, 6]])
    scores = bind(net, random_arguments(net, data=(2, 6)) | {"data": ids}).forward()[0].asnumpy()
    np.testing.assert_allclose(scores[0, :3], scores[1, :3], rtol=1e-12)
    assert (scores[0, 3] != scores[1, 3]).all()


def test_padding_is_hidden_from_attention_and_from_the_mean():
    run = wb.Run(custom("conv1d, attention, lstm"), wb.datasets.load(reviews(), task="text"))
    changed = run.params["embedding0_weight"].copy()
    changed[0] += 5
    other = wb.Run(
        custom("conv1d, attention, lstm"),
        run.data,
        params=run.params | {"embedding0_weight": changed},
    )
    np.testing.assert_array_equal(other.predict(["a dull film"]), run.predict(["a dull film"]))


@pytest.mark.parametrize(
    ("task", "layers", "message"),
    [
        *(
            ("language", layer, "would let a language model see")
            for layer in ("batchnorm", "groupnorm", "instancenorm", "maxpool1d", "globalpool")
        ),
        ("text", "relu, embedding", "Layer 2, 'embedding': it must be the first layer"),
        ("series", "embedding", "the data must be texts"),
        ("text", "conv", "needs images"),
        ("text", "attention 5", "5 heads cannot share a width of 32"),
        ("segmentation", "lstm", "each pixel needs its own answer"),
        ("segmentation", "maxpool", r"shape \(3, 12, 12\), but the network gives \(3, 6, 6\)"),
    ],
)
def test_a_layer_that_does_not_suit_the_data_is_named(task, layers, message):
    with pytest.raises(ValueError, match=message):
        wb.summary(custom(layers), load(task))
