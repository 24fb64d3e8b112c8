"""Samples with named fields: several inputs, weights, and indices."""

import contextlib
import io

import numpy as np
import pandas
import pytest

import workbench as wb
from support.blocks import Doctor, Taste, UntracedDoctor
from support.models import run_onnx
from support.runs import assert_identical, assert_same_params
from workbench.gluon import nn

COUNT = 120
GENERATOR = np.random.default_rng(0)
PHOTOS = GENERATOR.integers(0, 256, (COUNT, 1, 8, 8), np.uint8)
AGES = GENERATOR.normal(size=COUNT)
ILL = (AGES + (PHOTOS.mean(axis=(1, 2, 3)) - 127) / 9 > 0).astype(int)
TRUST = GENERATOR.uniform(0.5, 2, COUNT)
FIELDS = {"photo": PHOTOS, "age": AGES, "ill": ILL, "trust": TRUST}
SOME = {"photo": PHOTOS[:5], "age": AGES[:5]}


def load(fields=FIELDS, **how):
    return wb.datasets.load(fields, **{"label": "ill", "weight": "trust"} | how)


def symbol():
    """It uses the fields in another order than the dict has them."""
    look = wb.sym.FullyConnected(wb.sym.var("photo"), num_hidden=4, name="look")
    both = wb.sym.concat(wb.sym.var("age"), look.tanh(), dim=1)
    return wb.sym.FullyConnected(both, num_hidden=2, name="decide")


def new_run(model, data=None, **settings):
    settings = {"lr": 0.02, "batch_size": 20, "epochs": 3} | settings
    return wb.Run(model, data or load(), **settings)


def test_a_dataset_knows_its_fields():
    data = load()
    assert (data.inputs, data.shape) == ({"photo": (1, 8, 8), "age": (1,)}, (1, 8, 8))
    assert "photo (1, 8, 8), age (1,), 2 classes" in repr(data)
    x, y = data.val.arrays()
    rows = [np.flatnonzero(AGES.astype(np.float32) == age)[0] for age in x["age"][:, 0]]
    np.testing.assert_array_equal(x["photo"], PHOTOS[rows])
    np.testing.assert_array_equal(y, ILL[rows])
    np.testing.assert_allclose(data.val.weights, TRUST[rows], rtol=1e-6)


@pytest.mark.long_after(2)
@pytest.mark.parametrize("make", [Doctor, UntracedDoctor, symbol])
@pytest.mark.parametrize("settings", [{}, {"sub_batches": 2, "loader": {"rand_mirror": True}}])
def test_it_trains_resumes_forks_and_replays(make, settings):
    whole = new_run(make(), **settings).fit(progress=False)
    assert whole.history[-1]["train_loss"] < 0.9 * whole.history[0]["train_loss"]
    halted = new_run(make(), **settings).fit(steps=7, progress=False)
    halted.stop()
    again = {"model": make()} if make is UntracedDoctor else {}
    assert_identical(wb.Run.open(halted.dir, data=FIELDS, **again).fit(progress=False), whole)
    assert_identical(whole.fork(at=1).fit(progress=False), whole)
    names = {"data": load(), **again}
    with contextlib.redirect_stdout(io.StringIO()):
        exec(whole.to_code(), names)
    assert_identical(names["run"], whole)


def test_each_input_reaches_its_argument():
    run = new_run(block := Doctor()).fit(progress=False)
    block.load_dict(run.params)
    scores = block(wb.nd.array(PHOTOS[:5] / 255), wb.nd.array(AGES[:5, None]))
    np.testing.assert_allclose(run.predict(SOME), scores.softmax().asnumpy(), atol=1e-6)
    reordered = {"other": None, "age": pandas.Series(AGES[:5]), "photo": PHOTOS[:5, 0]}
    np.testing.assert_array_equal(run.predict(reordered), run.predict(SOME))
    one = run.predict({"photo": PHOTOS[0], "age": AGES[0]})
    np.testing.assert_allclose(one, run.predict(SOME)[:1], atol=1e-6)


@pytest.mark.parametrize("format", ["mxnet", "safetensors", "onnx", "run"])
def test_an_export_takes_the_same_fields(format):
    run = new_run(Doctor()).fit(progress=False)
    model = wb.model.load(path := run.pack("net", format))
    assert model.inputs == run.inputs == {"photo": (1, 8, 8), "age": (1,)}
    np.testing.assert_array_equal(model.predict(SOME), run.predict(SOME))
    assert model.predict_table(SOME).equals(run.predict_table(SOME))
    assert model.evaluate(FIELDS)["accuracy"] == run.evaluate(FIELDS)["accuracy"]
    tuned = wb.Run(model, load(), lr=0)
    np.testing.assert_allclose(tuned.predict(SOME), run.predict(SOME), atol=1e-6)
    if format == "onnx":
        (found,) = run_onnx(path, photo=PHOTOS[:5] / 255, age=AGES[:5, None])
        np.testing.assert_allclose(found, run.predict(SOME), atol=1e-6)


@pytest.mark.parametrize(
    ("label", "loss"),
    [(ILL, None), (AGES, None), (AGES, lambda output, label: (output.reshape(-1) - label).abs())],
    ids=["classes", "targets", "function"],
)
def test_a_whole_weight_is_like_so_many_copies(label, loss):
    times = np.arange(COUNT) % 3

    def trained(fields, **how):
        data = wb.datasets.load(fields, label="y", val=fields, **how)
        how = {"optimizer": "sgd", "lr": 1e-3, "reduction": "sum", "batch_size": 1000}
        return wb.Run({"name": "mlp", "hidden": [3]}, data, loss=loss, epochs=2, **how).fit()

    weighted = trained({"x": PHOTOS, "y": label, "w": times}, weight="w")
    copied = trained({"x": PHOTOS.repeat(times, 0), "y": label.repeat(times)})
    for name, values in weighted.params.items():
        np.testing.assert_allclose(values, copied.params[name], atol=1e-6)
    for name in ("train_loss", "val_loss"):  # the weights average 1
        assert weighted.history[1][name] == pytest.approx(copied.history[1][name], rel=1e-5)


def test_a_tables_column_can_be_the_weight():
    frame = pandas.DataFrame({"age": AGES, "trust": TRUST, "ill": ILL})
    frame.to_csv("people.csv", index=False)
    data = load("people.csv")
    assert data.columns == {"age": "number", "trust": "weight", "ill": "label"}
    run = wb.Run("mlp", data, epochs=1, class_weights={0: 3}).fit(progress=False)
    result = run.inspect().mistakes()
    weights = data.val.weights * np.where(data.val.labels, 1, 3)
    assert run.history[0]["val_loss"] == pytest.approx(np.mean(result.losses * weights))
    assert len(run.predict(frame[["age"]])) == COUNT
    assert len(wb.Run.open(run.dir).fit(2, progress=False).history) == 2
    frame.loc[4, "trust"] = -1
    with pytest.raises(ValueError, match="a weight must be a number of at least 0"):
        load(frame)


def test_the_insides_of_several_inputs():
    run = new_run(Doctor()).fit(progress=False)
    copy = run.inspect()
    assert list(copy.mistakes().worst(3).columns) == ["label", "answer", "loss", "age"]
    maps = copy.feature_maps({name: x[:1] for name, x in SOME.items()})
    np.testing.assert_allclose(maps["age"], AGES[:1], rtol=1e-6)
    assert (len(copy.layers()), len(copy.units()), copy.filters().shape) == (2, 1, (4, 1, 8, 8))
    assert [layer.name for layer in wb.summary(Doctor(), load())[:2]] == ["photo", "age"]
    assert run.find_lr(steps=20).suggestion > 0


@pytest.mark.parametrize(
    ("change", "how", "message"),
    [
        ({"age": AGES[1:]}, {}, "field 'age': There are 119 samples but 120 labels"),
        ({"age": np.full(COUNT, "old")}, {}, "field 'age': Samples must be a dense array"),
        ({"age": AGES * np.nan}, {}, "field 'age': Sample 0 holds NaN"),
        ({"trust": -TRUST}, {}, "field 'trust': Weights must be finite and at least 0"),
        ({"trust": 0 * TRUST}, {}, "All weights are 0"),
        ({"trust": PHOTOS}, {}, "one number for each of 120 samples"),
        ({}, {"label": "sick"}, "no field 'sick' for the label; there are: photo, age"),
        ({}, {"label": None}, "Say which field is the label"),
        ({}, {"weight": "ill"}, "both the label and the weight"),
        ({}, {"weight": TRUST}, "by its name, not by its values. Give a dict"),
        ({}, {"group_by": "age"}, "group_by is for reading tables"),
        ({}, {"val": {"photo": PHOTOS, "ill": ILL}}, "val: There is no field 'age' as an input"),
    ],
)
def test_bad_fields_are_named(change, how, message):
    with pytest.raises(ValueError, match=message):
        load(FIELDS | change, **how)


def test_a_network_must_take_every_input():
    for model, data, message in [
        ("mlp", load(), "mlp takes one input, but the data has photo, age"),
        (nn.Dense(2), load(), r"Dense cannot take the data's inputs \(photo, age\)"),
        (Doctor(), load(drop="age"), "Doctor cannot take the data's inputs"),
        (symbol(), load(weight=None), "no variable for the field 'trust'"),
        (symbol(), load(drop="age"), r"has the data variables \['age', 'photo'\]"),
    ]:
        with pytest.raises(ValueError, match=message):
            wb.Run(model, data)
    run = new_run(Doctor())
    for x, message in [
        (PHOTOS, "a dict with the fields photo, age"),
        ({"photo": PHOTOS}, "'age' is not given"),
        ({"photo": PHOTOS[:5], "age": AGES[:4]}, "photo has 5, age has 4"),
        ({"photo": PHOTOS[:5, :, :3], "age": AGES[:5]}, "field 'photo': Each sample must"),
    ]:
        with pytest.raises(ValueError, match=message):
            run.predict(x)
    with pytest.raises(wb.RunError, match="has changed"):
        wb.Run.open(run.dir, data=FIELDS | {"trust": TRUST[::-1]})


USERS, ITEMS = GENERATOR.integers(0, 10, COUNT), GENERATOR.integers(0, 6, COUNT)
RATINGS = {"user": USERS[:, None], "item": ITEMS[:, None], "y": USERS / 7 + ITEMS % 2}


@pytest.mark.parametrize("dtype", [np.int64, np.uint8, np.float64])
def test_indices_reach_an_embedding_unscaled(dtype):
    fields = RATINGS | {"user": RATINGS["user"].astype(dtype)}
    run = wb.Run(Taste(), fields, lr=0.1, epochs=30, batch_size=16).fit(progress=False)
    assert run.history[-1]["val_mae"] < 0.01
    standardized = wb.Run(Taste(), fields, loader={"standardize": "always"})
    assert np.ptp(standardized.predict({"user": [1, 2], "item": [0, 0]})) > 0
    (found,) = run_onnx(run.pack("net", "onnx"), user=np.array([[7]]), item=np.array([[1]]))
    assert found.item() == pytest.approx(2, abs=0.02)


def test_an_index_is_exact_where_float32_is_not():
    odd = 2**24 + 1
    fields = {"user": np.full((4, 1), odd), "item": np.zeros((4, 1), int), "y": np.full(4, 0.5)}
    settings = {"optimizer": "sgd", "initializer": "zeros", "epochs": 1, "checkpoint_bytes": 0}
    with pytest.warns(UserWarning, match="nothing to learn"):
        run = wb.Run(Taste(odd + 1), wb.datasets.load(fields, val=0), **settings).fit()
    assert np.flatnonzero(run.params["users.weight"]).tolist() == [odd]


def test_an_index_out_of_range_is_refused():
    with pytest.raises(ValueError, match=r"'user' goes to an embedding.* from 0 to 4, but sample"):
        wb.Run(Taste(5), RATINGS)
    run = wb.Run(Taste(), RATINGS)
    for model in (run, wb.model.load(run.pack("net", "safetensors"))):
        for item in (6, -1, 0.5):
            with pytest.raises(ValueError, match=f"sample 1 has {item}"):
                model.predict({"user": [0, 0], "item": [0, item]})


def test_a_network_with_several_inputs_gets_a_tables_columns():
    frame = pandas.DataFrame({name: np.ravel(values) for name, values in RATINGS.items()})
    frame.to_csv("ratings.csv", index=False)
    expected = wb.Run(Taste(), RATINGS, epochs=2).fit(progress=False)
    for source in (frame, frame.to_dict("list"), "ratings.csv"):
        run = wb.Run(Taste(), wb.datasets.load(source, label="y"), epochs=1).fit(progress=False)
        run = wb.Run.open(run.dir, data=source).fit(2, progress=False)
        assert_same_params(run.params, expected.params)
        np.testing.assert_array_equal(run.predict(source), expected.predict(RATINGS))
        assert run.evaluate(source) == expected.evaluate(wb.datasets.load(RATINGS, val=0))
    frame.rename(columns=str.upper).to_csv("capitals.csv", index=False)
    assert run.evaluate("capitals.csv") == run.evaluate(frame)
    np.testing.assert_array_equal(run.predict("capitals.csv"), run.predict(frame))
    table = wb.datasets.load(frame, label="y")
    assert run.evaluate(table.val) == run.evaluate(run.data.val)
    with pytest.raises(ValueError, match="field 'user': Samples must be a dense array of numbers"):
        run.predict(frame.astype(str))


def test_fine_tuning_reads_a_source_as_the_models_data_was_read():
    frame = pandas.DataFrame({"user": USERS, "item": ITEMS, "stars": ITEMS, "trust": TRUST})
    data = wb.datasets.load(frame, label="stars", regression=True, weight="trust")
    fields = FIELDS | {"y": 1 - ILL}
    for run, source in [
        (wb.Run("mlp", data), frame),
        (wb.Run(symbol_of_ids(), data), frame),
        (wb.Run(Doctor(), load(fields, drop="y")), fields),
    ]:
        model = wb.model.load(run.pack("net", "safetensors"))
        tuned = wb.Run(model, source)
        assert (tuned.task, tuned.inputs) == (run.task, run.inputs)
        np.testing.assert_array_equal(tuned.data.train.labels, run.data.train.labels)
        np.testing.assert_array_equal(tuned.data.train.weights, run.data.train.weights)
        unweighted = {name: own for name, own in source.items() if name != "trust"}
        assert wb.Run(model, unweighted).data.train.weights is None


def test_a_model_of_one_named_input_is_fine_tuned_on_any_source():
    run = wb.Run("mlp", {"point": np.c_[AGES, TRUST], "y": ILL})
    tuned = wb.Run(wb.model.load(run.pack("net", "safetensors")), "moons")
    np.testing.assert_array_equal(tuned.predict([[1, 2]]), run.predict({"point": [[1, 2]]}))


def symbol_of_ids():
    both = wb.sym.concat(wb.sym.var("user"), wb.sym.var("item"), dim=1)
    return wb.sym.FullyConnected(both, num_hidden=1, name="out")


def test_fields_in_another_order_than_the_blocks_arguments_are_questioned():
    swapped = {"item": ITEMS[:, None], "user": ITEMS[:, None], "y": AGES}
    with pytest.warns(UserWarning, match="takes user, item, but gets item, user"):
        wb.Run(Taste(), swapped)


def test_an_npz_file_holds_fields_once_its_label_is_named():
    np.savez("people.npz", x=PHOTOS, age=AGES, y=ILL)
    assert list(wb.datasets.load("people.npz", label="y").inputs) == ["x", "age"]
    with pytest.warns(UserWarning, match="Only two of the arrays x, age, y are used"):
        wb.datasets.load("people.npz")
