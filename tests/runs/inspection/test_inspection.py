"""Mistakes, insides, hints and the range test. None of them touches the run."""

import numpy as np
import pandas
import pytest

import workbench as wb
from support.runs import assert_identical, blobs

SMALL = {"name": "custom", "layers": ["conv 4", "batchnorm", "relu", "maxpool", "dropout 0.1"]}


def rms(values):
    return np.sqrt(np.square(values, dtype=np.float64).mean())


def test_looking_into_a_running_run_changes_no_result(data):
    settings = {"batch_size": 16, "epochs": 2, "loader": {"rand_mirror": True}}
    run, x, looks = wb.Run(SMALL, data, **settings), data.val.arrays()[0], []

    def look(event):
        copy = run.inspect()
        copy.mistakes("train"), copy.layers(), copy.units(), copy.filters(), copy.feature_maps(x[0])
        run.predict(x), run.find_lr(steps=14), run.hints(), run.layer_history(), run.to_code()
        looks.append(copy.step)

    run.subscribe(look, every=9)
    run.start()
    while not run.wait(0):
        run.find_lr(steps=14)
    assert looks == [9, 18]
    assert_identical(run, wb.Run(SMALL, data, **settings).fit())


def test_mistakes_agree_with_a_count_by_hand(fashion):
    run = wb.Run("mlp", fashion, epochs=1, metrics=["f1"]).fit()
    mistakes, (x, y) = run.inspect().mistakes(), fashion.val.arrays()
    answers, scores = run.predict(x).argmax(axis=1), run.history[-1]
    expected = [[np.sum((y == i) & (answers == j)) for j in range(10)] for i in range(10)]
    assert mistakes.confusion.tolist() == expected
    table = mistakes.per_class()
    assert table.f1.mean() == pytest.approx(scores["val_f1"])
    assert table.precision["Shirt"] == np.mean(y[answers == 6] == 6)
    assert table.recall["Shirt"] == np.mean(answers[y == 6] == 6)
    assert mistakes.losses.mean() == pytest.approx(scores["val_loss"], rel=1e-5)
    assert mistakes.worst(3).index.tolist() == np.argsort(-mistakes.losses)[:3].tolist()
    cell = mistakes.worst(999, label="Shirt", answer="Coat")
    assert sorted(cell.index) == np.flatnonzero((y == 6) & (answers == 4)).tolist()
    assert set(cell.answer) == {"Coat"}
    assert run.inspect(at=0).mistakes().confusion.trace() < mistakes.confusion.trace() / 2
    with pytest.raises(ValueError, match="no class 'Hat'"):
        mistakes.worst(label="Hat")


def test_residuals_and_the_worst_rows_of_a_table():
    size = np.arange(200.0) % 100
    table = pandas.DataFrame({"size": size, "town": ["a", "b"] * 100, "price": 3 * size + 0.5})
    table.loc[77, "price"] = 2000
    run = wb.Run("mlp", wb.datasets.load(table, label="price", val=0), epochs=30).fit()
    mistakes = run.inspect().mistakes()
    np.testing.assert_allclose(
        mistakes.residuals.ravel(), table.price - run.predict(table).ravel(), atol=1e-3
    )
    assert mistakes.worst(1)[["label", "size", "town"]].to_numpy().tolist() == [[2000, "77", "b"]]
    assert [(c.name, c.categories) for c in run.columns] == [("size", ()), ("town", ("a", "b"))]
    with pytest.raises(ValueError, match="no classes to confuse"):
        mistakes.per_class()
    with pytest.raises(ValueError, match="no validation split"):
        run.inspect().mistakes("val")


def test_layer_sizes_are_those_of_the_next_step(data):
    run = wb.Run("lenet", data, optimizer="sgd", lr=0.1, frozen=["conv1"], batch_size=32, epochs=2)
    layers, before = run.fit(steps=6).inspect().layers().set_index("layer"), run.params
    run.step()
    for layer in ("conv2", "fc1", "fc2"):
        moved = rms(run.params[f"{layer}_w"] - before[f"{layer}_w"])
        sizes = layers.loc[layer, ["weights", "updates", "gradients"]].tolist()
        assert sizes == pytest.approx([rms(before[f"{layer}_w"]), moved, moved / 0.1], rel=1e-4)
    assert np.isnan(layers.gradients["conv1"])
    assert layers.updates["conv1"] == 0
    history = run.fit().layer_history()
    assert history.step.unique().tolist() == [0, 6, 7, 14]
    assert history[history.step == 6].set_index("layer").equals(layers)


def test_dead_and_saturated_units_are_counted(data):
    biases = {"dense1_bias": [-99] * 3 + [1] * 5, "dense3_bias": [99, -99, 0, 0]}
    weights = {"dense3_weight": np.zeros((4, 8)), "dense1_weight": np.full((8, 256), 0.01)}
    layers = ["dense 8", "relu", "dense 4", "tanh"]
    run = wb.Run({"name": "custom", "layers": layers}, data, params=biases | weights)
    assert run.inspect().units().to_numpy().tolist() == [["relu", 8, 3, 0], ["tanh", 4, 0, 2]]


def test_channels_that_come_last_are_still_the_units(data):
    pixels = wb.sym.var("data").transpose(0, 2, 3, 1)
    maps = wb.sym.Convolution(pixels, kernel=(3, 2), num_filter=5, layout="NHWC").relu()
    copy = wb.Run(wb.sym.FullyConnected(maps, num_hidden=3), data).inspect()
    assert (copy.units()["units"].tolist(), copy.filters().shape) == ([5], (5, 1, 3, 2))


def test_feature_maps_are_unfused_and_filters_have_a_samples_shape(data):
    run, sample = wb.Run("lenet", data), data.train.arrays([5])[0]
    maps, params = run.inspect().feature_maps(sample), run.params
    np.testing.assert_allclose(maps["data"], sample[0] / 255, rtol=1e-6)
    windows = np.lib.stride_tricks.sliding_window_view(maps["data"][0], (5, 5))
    expected = np.einsum("hwij,fij->fhw", windows, params["conv1_w"][:, 0])
    np.testing.assert_allclose(maps["conv1"], expected, atol=1e-5)
    np.testing.assert_allclose(maps["tanh1"], np.tanh(expected), atol=1e-5)
    assert maps["fc2"].argmax() == run.predict(sample).argmax()
    assert (run.inspect().filters() == params["conv1_w"]).all()
    dense = wb.Run("mlp", data).inspect()
    assert dense.filters().shape == (128, 1, 16, 16)
    assert dense.feature_maps(sample)["fc0"].min() < 0 == dense.feature_maps(sample)["relu0"].min()
    with pytest.raises(ValueError, match="of one sample, not of 200"):
        dense.feature_maps(data.train.arrays()[0])


@pytest.mark.parametrize("name", ["spirals", "moons", "circles"])
def test_the_plane_is_learnt_with_the_defaults_and_its_boundary_drawn(name):
    run = wb.Run("mlp", name).fit()
    assert run.history[-1]["val_accuracy"] > 0.95
    assert run.hints() == []
    boundary = run.inspect().boundary(side=20)
    point = [[boundary.x[3], boundary.y[12]]]
    np.testing.assert_allclose(boundary.predictions[12, 3], run.predict(point)[0], atol=1e-5)
    assert (
        boundary.x[0] < boundary.points[:, 0].min() < boundary.points[:, 0].max() < boundary.x[-1]
    )


def test_a_boundary_needs_two_features(data):
    with pytest.raises(ValueError, match="samples of two numbers"):
        wb.Run("mlp", data).inspect().boundary()


@pytest.mark.parametrize(("optimizer", "poor"), [("sgd", 1e-5), ("adam", 1e-7)])
def test_the_suggested_rate_learns(fashion, optimizer, poor):
    run = wb.Run("mlp", fashion, optimizer=optimizer, lr=poor, epochs=2, schedule="cosine")
    test = run.find_lr()
    assert (run.events, run.state, run.checkpoints) == ([], "ready", [])
    assert test.smoothed.min() < 0.8 * test.losses[0]
    run.set(lr=test.suggestion)
    assert run.fit().history[-1]["val_accuracy"] > 0.65
    with pytest.raises(ValueError, match="start lower"):
        run.find_lr(1e30, 1e35)


def kinds(run):
    return [hint.kind for hint in run.fit().hints()]


def test_hints_name_measured_symptoms(data):
    x, y = blobs()
    noise = np.random.default_rng(0).permutation(y)
    assert kinds(wb.Run("mlp", data, batch_size=10, epochs=3)) == []
    assert kinds(wb.Run("mlp", (x, noise), batch_size=10, epochs=40)) == ["overfitting"]
    assert kinds(wb.Run("mlp", data, params={"b2": [0, 50, 0]}, lr=0, epochs=1)) == ["one class"]
    guessing = wb.Run("mlp", (x - 128.0, noise), lr=0, epochs=1, loader={"divide_by": 255})
    assert kinds(guessing) == ["stuck"]
    assert kinds(wb.Run("mlp", (x, y + 0.5), lr=0, epochs=1)) == ["stuck"]
    linear = {"name": "custom", "layers": []}
    assert kinds(wb.Run(linear, (x, noise), optimizer="sgd", lr=50, batch_size=20)) == ["diverging"]
