"""Arrays and DataFrames as notebooks have them are read rightly, or questioned by name."""

import warnings

import numpy as np
import pandas as pd
import pytest

import workbench as wb
from support.notes import load, samples, told

X = np.random.default_rng(0).normal(size=(60, 2))
FRAME, SIGNS = pd.DataFrame(X, columns=["a", "b"]), pd.Series(np.where(X[:, 0] > 0, "up", "down"))
SHUFFLED = SIGNS.sample(frac=1, random_state=0)
IMAGES = np.random.default_rng(0).integers(0, 256, (20, 8, 10, 3), np.uint8)


@pytest.mark.parametrize(
    "pair",
    [
        lambda y: (FRAME, y),
        lambda y: (FRAME, y.to_frame()),
        lambda y: (FRAME.a, y),
        lambda y: (FRAME[10:], y),
        lambda y: {"a": FRAME.a, "y": y},
    ],
)
def test_indexes_align(pair):
    data, said = load(pair(SHUFFLED))
    assert [label for _, label in samples(data)] == [
        "up" if x[0] > 0 else "down" for x, _ in samples(data)
    ]
    assert "paired by index" in said


def test_rows_pair_by_position_on_request_or_where_the_indexes_have_nothing_in_common():
    for y, how, message in (
        (SHUFFLED.reset_index(drop=True), {}, ""),
        (SHUFFLED, {"as_is": True}, ""),
        (SHUFFLED.rename(str), {}, "by position"),
    ):
        data, said = load((FRAME, y), **how)
        assert [label for _, label in samples(data)] == SHUFFLED.tolist()
        assert message in said if message else not said


@pytest.mark.long_after(6)
@pytest.mark.parametrize("pair", [(3, 8), (False, True), (-1.0, 1.0), ("3", "8"), ("no", "yes")])
@pytest.mark.parametrize("form", ["frame", "arrays"])
def test_answers_have_the_index_of_the_rows_and_the_type_of_the_labels(pair, form):
    y = np.where(X[:, 0] > 0, *pair)
    run = wb.Run("logistic", FRAME.assign(y=y) if form == "frame" else (X, y), lr=0.1).fit(
        progress=False
    )
    run.export("net", "safetensors")
    rows = FRAME.assign(y=y).sample(30, random_state=0)
    for model in wb.Run.open(run.dir), wb.model.load("net.safetensors"):
        labels = model.predict_table(rows[["a", "b"]]).label
        assert (labels.dtype, (labels == rows.y).mean() > 0.8) == (rows.y.dtype, True)


def test_one_row_of_a_frame_goes_by_its_names():
    run = wb.Run("mlp", FRAME.assign(y=SIGNS))
    answer = run.predict_table(FRAME.loc[7, ["b", "a"]])
    pd.testing.assert_frame_equal(answer, run.predict_table(FRAME.loc[[7]]))
    np.testing.assert_array_equal(run.predict(FRAME.to_dict("records")), run.predict(FRAME))


def test_channels_come_first():
    y, first = np.arange(20) % 2, IMAGES.transpose(0, 3, 1, 2)
    data, said = load((IMAGES, y), val=(IMAGES, y))
    assert "moved to the front" in said
    for split in data.train, data.val:
        np.testing.assert_array_equal(split.arrays()[0], first)
    run = wb.Run("mlp", data)
    np.testing.assert_array_equal(run.predict(IMAGES), run.predict(first))
    np.testing.assert_array_equal(run.predict(IMAGES[0]), run.predict(first[:1]))
    kept = wb.Run("mlp", load((IMAGES, y), as_is=True)[0])
    assert (kept.sample_shape, kept.predict(IMAGES).shape) == ((8, 10, 3), (20, 2))


@pytest.mark.parametrize(
    ("shape", "is_told"), [((16, 16, 4), True), ((8, 100, 1), True), ((4, 50, 1), False)]
)
def test_what_may_be_no_picture_keeps_its_axes(shape, is_told):
    data, said = load((np.zeros((4, *shape)), [0, 1] * 2))
    assert (data.shape, "channels must come first" in said) == (shape, is_told)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            (X, (9000 + 3000 * X[:, 0]).astype(int)),
            "taken for classes. For quantities give regression",
        ),
        ((X, ["well"] * 60), "every training sample has 'well'"),
        ((X, [0.5] * 60), "every training sample has 0.5"),
        ((X, np.array(["a", "b", np.nan] * 20)), "'nan', as in row 2, is a class"),
        (
            (X, ["cat"] * 30 + ["dog"] * 29 + ["dgo"]),
            "one sample alone, which may be a slip: 1 ('dgo')",
        ),
        ((X + 1.7e9, SIGNS), "Check the samples: values near 1,700,000,000"),
        ((X, X[:, 0] + 1.7e9), "Check the targets: values near 1,700,000,000"),
        ((FRAME, FRAME.a), "Check 'a': the labels have its name"),
        (FRAME.assign(y=X[:, 0] + 1.7e9), "Check the targets"),
    ],
)
def test_doubts_are_warnings(source, message):
    assert message in load(source)[1]


@pytest.mark.parametrize("y", [np.arange(60) % 12, SIGNS, X[:, 0], X[:, 0] > 0])
def test_ordinary_arrays_raise_no_doubt(y):
    assert told(wb.Run, "mlp", (X, y))[1] == ""


def test_a_warning_points_at_the_users_line():
    with warnings.catch_warnings(record=True, action="always") as caught:
        wb.Run("mlp", (X, ["well"] * 60))
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("gap", [float("nan"), None, pd.NA])
def test_a_gap_among_texts_is_refused(gap):
    with pytest.raises(ValueError, match="not missing, but row 2 has"):
        load((X, ["a", "b", gap] * 20))


def test_another_librarys_tensors_that_record_gradients():
    class Tensor:
        requires_grad = True

        def __init__(self, values):
            self._values = values

        def __array__(self, dtype=None, copy=None):
            raise RuntimeError("detach first")

        def detach(self):
            return self._values

    data, _ = load((Tensor(X), Tensor(X[:, 0])))
    assert samples(data) == samples(load((X, X[:, 0]))[0])
    run = wb.Run("mlp", data)
    np.testing.assert_array_equal(run.predict(Tensor(X)), run.predict(X))


@pytest.mark.parametrize("source", [(FRAME, FRAME), ((FRAME, SIGNS), (FRAME, SIGNS))])
def test_a_second_source_in_the_place_of_the_labels(source):
    with pytest.raises(ValueError, match=r"datasets.load\(first, val=second\)"):
        wb.Run("mlp", source)


def test_a_probability_of_the_networks_own_making_is_questioned():
    score = wb.sym.FullyConnected(wb.sym.var("data"), num_hidden=1)
    for net in wb.sym.clip(wb.sym.sigmoid(score), 0.01, 0.99), 1 / (1 + wb.sym.exp(-score)):
        assert "whose output is taken for scores" in told(wb.Run, net, (X, SIGNS))[1]
    assert told(wb.Run, score, (X, SIGNS))[1] == ""


def test_masked_values_are_refused():
    with pytest.raises(ValueError, match="Sample 6 has masked values"):
        load((np.ma.masked_less(X, -2), SIGNS))
    with pytest.raises(ValueError, match="not masked, but row 1"):
        load((X, np.ma.masked_equal(np.arange(60) % 3, 1)))


@pytest.mark.parametrize(
    ("x", "loader", "is_told"),
    [
        (IMAGES[:, 0, :2, 0], None, True),
        (IMAGES[..., 0] // 255, None, True),
        (IMAGES[:, 0, :2, 0], {"divide_by": 1}, False),
        (IMAGES[..., 0], None, False),
        (IMAGES[:, :, :8].reshape(20, -1), None, False),
    ],
)
def test_bytes_that_are_no_pixels(x, loader, is_told):
    assert ("divided by 255" in told(wb.Run, "mlp", (x, [0, 1] * 10), loader=loader)[1]) == is_told


def test_inputs_on_another_scale_than_the_training_samples():
    x, y = IMAGES[..., 0], [0, 1] * 10
    for own, other in (x, x / 255), (x / 255, x):
        run = wb.Run("mlp", (own, y))
        assert told(run.predict, own)[1] == told(run.evaluate, (own, y))[1] == ""
        assert "Check the scale" in told(run.predict, other)[1]
        assert "Check the scale" in told(run.evaluate, (other, y))[1]


def test_scoring_a_part_is_told():
    data = wb.datasets.load((X, SIGNS))
    run = wb.Run("mlp", data, epochs=1).fit(progress=False)
    for model in run, wb.model.load(run.dir):
        scores, said = told(model.evaluate, data)
        assert "Only the validation split of arrays counts: 12 of 60 samples" in said
        assert told(model.evaluate, data.val) == (scores, "")
    assert "12 of 60" in load((X, SIGNS), val=data)[1]


def test_a_split_of_another_dataset_keeps_its_classes():
    run = wb.Run("logistic", (X, SIGNS), lr=0.1).fit(progress=False)
    ups = X[SIGNS == "up"], SIGNS[SIGNS == "up"]
    assert run.evaluate(load(ups)[0].train) == run.evaluate(ups)


@pytest.mark.parametrize("classes", [[30, 80], ["no", "yes"]])
def test_labels_that_are_taken_for_positions_are_told(classes):
    run = wb.Run("mlp", (X, classes * 30))
    assert (
        f"taken as positions in {list(map(str, classes))}"
        in told(run.evaluate, (X, [0, 1] * 30))[1]
    )


def test_a_test_table_that_was_loaded_with_another_label_is_told():
    frame = FRAME.assign(c=X[:, 0] + 1)
    run = wb.Run("mlp", frame)
    other, _ = load(frame[["c", "a", "b"]])
    assert "it is 'b', where training had 'c'" in told(run.evaluate, other)[1]
