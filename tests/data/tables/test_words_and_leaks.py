import numpy as np
import pandas as pd
import pytest

import workbench as wb
from support.notes import load
from support.tasks import customers, numbers, reviews

TEXTS, MOODS = reviews(100)
FRAME = pd.DataFrame({"review": TEXTS, "stars": numbers(100)[:, 0], "mood": MOODS})


def test_free_text_is_left_out_unless_asked_for_or_alone():
    data, warned = load(FRAME)
    assert (data.shape, "give free_text=True" in warned) == ((1,), True)
    asked = [
        load(FRAME, free_text=True),
        load(FRAME, types={"review": "text"}),
        load(data, free_text=True, val=None),
    ]
    for own, warned in asked:
        assert (own.columns["review"], warned) == ("text", "")
        np.testing.assert_array_equal(own.train.arrays()[0], asked[0][0].train.arrays()[0])
    assert load(FRAME[["review", "mood"]])[0].columns["review"] == "text"
    assert load(FRAME, free_text=True, drop=["review"])[0].shape == (1,)


def test_a_text_gives_a_flag_for_each_word_that_training_rows_share():
    frame = pd.DataFrame(
        {"t": ["Red fox", "red, red", "a FOX!", None, "fox secret", "secret"], "y": [0, 1] * 3}
    )
    data = wb.datasets.load(
        frame.assign(n=range(6)), types={"t": "text"}, drop=["n"], order_by="n", val=0.34
    )
    assert wb.Run("mlp", data).columns[0].features == ["t: fox", "t: red"]
    assert data.train.arrays()[0].tolist() == [[1, 1], [0, 1], [1, 0], [0, 0]]


def test_codes_are_no_prose():
    codes = [f"AB-{n}-{n * 7}" for n in range(100)]
    assert load(FRAME.assign(review=codes), free_text=True)[0].columns["review"] == "left out"


@pytest.mark.parametrize(
    "leak",
    [
        lambda f: f.churn.map({"yes": "left", "no": "active"}),
        lambda f: np.where(f.churn == "yes", f.calls + 100, f.calls - 100),
        lambda f: f.calls.where(f.churn == "yes"),
        lambda f: pd.Series(pd.date_range("2020", periods=len(f))).where(f.churn == "yes"),
    ],
    ids=["category", "number", "missing number", "missing date"],
)
def test_a_column_that_gives_the_class_away_is_named(leak):
    frame = customers().assign(status=leak)
    assert "Check 'status': it alone all but gives the label away" in load(frame, label="churn")[1]
    assert "gives the label" not in load(frame, label="churn", drop=["status"])[1]


def test_a_copy_of_a_quantity_is_named_but_a_good_predictor_is_not():
    x = numbers(400).astype(float)
    frame = pd.DataFrame(
        {"size": x[:, 0], "price": np.exp(x[:, 0] + 0.2 * x[:, 1]), "noise": x[:, 2]}
    )
    assert load(frame.sort_values("price"), label="price")[1] == ""
    assert "Check 'gross'" in load(frame.assign(gross=1.19 * frame.price), label="price")[1]


def test_a_rare_class_or_a_sorted_file_raises_no_doubt():
    frame = customers(2000).assign(churn=np.arange(2000) < 25)
    assert load(frame, label="churn")[1] == ""
